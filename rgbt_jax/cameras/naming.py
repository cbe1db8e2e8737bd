"""What the names of folders and files say: the camera, the split and the recording."""

import dataclasses
import functools
import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path, PurePath

_CAMERAS = {
    **dict.fromkeys(("rgb", "visible", "vis", "vi", "color", "colour"), "rgb"),
    **dict.fromkeys(("thermal", "infrared", "ir", "lwir", "fir", "tir", "aux"), "thermal"),
    "depth": "depth",
}
# Too short to trust inside a longer folder name or at the start of a file name.
_CAMERA_LETTERS = {"v": "rgb", "t": "thermal", "d": "depth"}
_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_FILLERS = re.compile(r"(jpeg)?images?|imgs?|frames|labels?|annotations?|gt|data|set|obj|20\d\d")
_SUFFIX = re.compile(r"(.+)[_\-. ]([^_\-. ]+)")
_PREFIX = re.compile(r"([^_\-. ]+)[_\-. ](.+)")


@dataclasses.dataclass(frozen=True)
class Place:
    """What a path's folders say. `scene` has those that name no camera, split or kind of file."""

    camera: str = ""  # "rgb", "thermal" or "depth"
    split: str = ""
    scene: tuple[str, ...] = ()


@functools.lru_cache(maxsize=4096)
def place_of(folders: tuple[str, ...]) -> Place:
    camera, split, scene = "", "", []
    for folder in folders:
        words = re.split(r"[_\- ]+|(?<=[a-z])(?=20\d\d$)", folder.lower())
        cameras = [_CAMERAS[word] for word in words if word in _CAMERAS]
        splits = [_SPLITS[word] for word in words if word in _SPLITS]
        rest = [word for word in words if word not in _CAMERAS and word not in _SPLITS]
        if folder.lower() in _CAMERA_LETTERS:
            camera = _CAMERA_LETTERS[folder.lower()]
        elif all(_FILLERS.fullmatch(word) for word in rest) and not folder.isdigit():
            camera, split = (cameras or [camera])[0], (splits or [split])[0]
        elif len(cameras) == 1:  # as in yard_rgb beside yard_thermal
            camera, split = cameras[0], (splits or [split])[0]
            scene.append(composed("_".join(rest)))
        else:
            scene.append(composed(folder))
    return Place(camera, split, tuple(scene))


def split_in(stem: str) -> str:
    """The split that a label file such as instances_train2017.json is for."""
    return next((_SPLITS[word] for word in re.findall(r"[a-z]+", stem.lower()) if word in _SPLITS), "")


def without_camera(stem: str) -> tuple[str, str]:
    """A file's stem without a mark such as `_RGB`, `_T` or `ir_`, and the camera that the mark names."""
    if (match := _SUFFIX.fullmatch(stem)) and (camera := _CAMERAS.get(match[2].lower())):
        return match[1], camera
    if (prefix := _PREFIX.fullmatch(stem)) and (camera := _CAMERAS.get(prefix[1].lower())):
        return prefix[2], camera
    if match and (camera := _CAMERA_LETTERS.get(match[2].lower())):
        return match[1], camera
    return stem, ""


def composed(name: str) -> str:
    """macOS stores an accent apart from its letter, and label files mostly do not."""
    return unicodedata.normalize("NFC", name)


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts frame2 before frame10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", name))]


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def list_files(root: Path) -> list[Path]:
    """Every file under `root` that is not hidden, in a fixed order. Links are followed, not in circles."""
    files = []
    for folder, subfolders, names in os.walk(root, followlinks=True):
        here = Path(folder)
        above = {parent.resolve() for parent in (here, *here.parents)} if subfolders else set()
        subfolders[:] = sorted(
            n for n in subfolders if not is_hidden(n) and (here / n).resolve() not in above
        )
        files += [here / name for name in sorted(names) if not is_hidden(name)]
    return files


def folders_of(path: PurePath, root: PurePath) -> tuple[str, ...]:
    return path.parts[len(root.parts) : -1]


def some(names: Iterable[object], most: int = 10) -> str:
    """The first few of a list, for a message."""
    shown = [str(name) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")
