"""What cameras, public datasets and labelling tools add to a file's name."""

import datetime
import re

from rgbt_jax.cameras import naming

# Roboflow turns a.jpg into a_jpg.rf.<hash>.jpg, and those dots into dashes if it is uploaded again.
_ROBOFLOW = re.compile(r"(?i)(?:(?:_(?:jpe?g|png|bmp|tiff?|webp))?[.-]rf[.-][0-9a-z]{20,32})+$")
# Label Studio puts eight hexadecimal digits first. A date or a padded number is not such a hash.
_LABEL_STUDIO = re.compile(r"^(?!00[0-9]{6}|(?:19|20)[0-9]{2}[01][0-9][0-3][0-9])[0-9a-f]{8}(?:-|__)(?=.)")
_DJI = re.compile(r"(?i)(DJI_(?:[0-9]{14}_)?[0-9]{4})_(V|W|WIDE|T|THRM|Z|ZOOM|S|SCRN)(_.+)?")
_DJI_TIME = re.compile(r"(?i)DJI_([0-9]{14})_([0-9]{4}.*)")
_DJI_CAMERAS = {"V": "rgb", "W": "rgb", "T": "thermal", "Z": "other", "S": "other"}
_FLIR = re.compile(r"(?i)(.+)_PreviewData")
_DRONE_RGBT = re.compile(r"([0-9]+)R")


def without_hash(stem: str) -> str:
    return _LABEL_STUDIO.sub("", _ROBOFLOW.sub("", stem))


def original(stem: str) -> tuple[str, str]:
    """The name that both cameras' files share, and the camera that this one names.

    The camera is "other" for DJI's zoom lens and screenshots, which do not show the thermal camera's view.
    """
    stem = without_hash(naming.composed(stem))
    if match := _DJI.fullmatch(stem):
        return match[1] + (match[3] or ""), _DJI_CAMERAS[match[2][0].upper()]
    if match := _FLIR.fullmatch(stem):
        return match[1], "thermal"
    return naming.without_camera(stem)


def without_r(stem: str) -> str:
    """DroneRGBT calls the partner of 1.jpg 1R.jpg."""
    return match[1] if (match := _DRONE_RGBT.fullmatch(stem)) else stem


def loosely(stem: str) -> str:
    """Both labelling tools replace spaces and punctuation in the names that they are given."""
    return re.sub(r"[\W_]+", "-", stem).strip("-")


def dji_shot(stem: str) -> tuple[str, datetime.datetime] | None:
    """The running number and the time in a DJI name that has lost its camera's mark."""
    try:
        match = _DJI_TIME.fullmatch(stem)
        return (match[2], datetime.datetime.strptime(match[1], "%Y%m%d%H%M%S")) if match else None
    except ValueError:
        return None
