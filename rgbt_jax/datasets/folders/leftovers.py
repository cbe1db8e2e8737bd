"""Names the files that look like images, labels or archives, but that nothing has read."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from rgbt_jax.cameras import naming
from rgbt_jax.datasets import archives
from rgbt_jax.datasets.folders.layout import Layout
from rgbt_jax.datasets.survey import Survey
from rgbt_jax.errors import InputError


def _suffixes(words: str) -> frozenset[str]:
    return frozenset(f".{word}" for word in words.split())


_IMAGES = _suffixes("heic heif avif gif jp2 jxl mpo pgm ppm pnm pfm exr hdr dng raw cr2 cr3 nef arw fff is2")
_VIDEOS = _suffixes("mp4 mov avi mkv webm m4v wmv mpg seq csq")
_ARCHIVES = archives.ARCHIVE_SUFFIXES | _suffixes("rar 7z zst")
_LABELS = _suffixes(
    "json jsonl ndjson geojson odgt manifest xml csv tsv txt mat npy npz h5 hdf5 pkl pickle xls xlsx ods "
    "parquet tfrecord record vbb idl pts roi"
)
_PROSE = ("readme", "licen", "terms", "copyright", "citation", "requirements")


def name_other_media(files: Sequence[Path], layout: Layout, survey: Survey) -> None:
    """Images and videos in formats that a dataset cannot have, and archives inside the folder."""
    if images := [path for path in files if path.suffix.lower() in _IMAGES]:
        kinds = naming.some(sorted({path.suffix[1:].upper() for path in images}))
        cameras = {layout.place(path).camera or naming.without_camera(path.stem)[1] for path in images}
        absent = {"rgb": {"thermal", "depth"}, "aux": {"rgb"}}.get(survey.only, set())
        # Otherwise a whole camera would drop out, and the run would go on without it.
        (survey.errors if cameras & absent else survey.warnings).append(
            f"{kinds} images are not read: {naming.some(images, 3)}. Convert them to JPEG, PNG or TIFF."
        )
    if videos := [path for path in files if path.suffix.lower() in _VIDEOS]:
        survey.notes.append(f"Videos are left out: {naming.some(videos, 3)}. A dataset is made of images.")
    packed = [path for path in files if path.suffix.lower() in _ARCHIVES]
    present = {path.name for path in files} if packed else set()
    for path in packed:
        try:
            names = archives.peek(path) if path.suffix.lower() in archives.ARCHIVE_SUFFIXES else []
        except InputError as error:
            survey.say(survey.warnings, "damaged archive", str(error))
            continue
        inside = {item.name for item in map(PurePosixPath, names) if item.suffix and item.name[0] != "."}
        if inside and inside <= present:
            survey.say(survey.notes, "unpacked", f"{path} is left packed, as its files lie in the folder.")
        else:
            remedy = "Unpack it, or give a zip or tar archive itself in place of the folder."
            survey.say(survey.warnings, "packed", f"{path} is an archive, and is not read. {remedy}")


def name_unread_labels(files: Sequence[Path], survey: Survey, *, all_labelled: bool) -> None:
    """`files` gave no labels. That is a problem only while some image lacks them."""
    for path in files:
        suffix = path.suffix.lower()
        if suffix in _LABELS and not path.name.lower().startswith(_PROSE):
            survey.say(
                survey.notes if all_labelled else survey.warnings,
                ("unread", suffix),
                f"{path} gives no labels: {_cause(suffix)}.",
            )


def _cause(suffix: str) -> str:
    if suffix in (".csv", ".tsv"):
        return "it has no rows under the headings x and y, or xmin, ymin, xmax and ymax"
    if suffix in (".txt", ".npy"):
        return "no image has its name"
    if suffix == ".mat":
        return "it is not a list of points that is named after an image"
    return "its format is not one that is read. Export labels as COCO, VOC, YOLO, CVAT, LabelMe or CSV"
