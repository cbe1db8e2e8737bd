"""Pairs the two cameras' files by name, never by position."""

import collections
import dataclasses
import logging
from collections.abc import Callable
from pathlib import Path

from rgbt_jax.cameras import four_channels, naming, tool_names
from rgbt_jax.datasets.folders.layout import Layout, Placed, images_by_camera
from rgbt_jax.errors import InputError

# Each of a DJI drone's cameras stamps the moment at which its own file was written.
_DJI_SECONDS = 3
# From the strictest to the loosest. Each is tried on the files that are still without a partner.
_SHARED_NAMES: tuple[Callable[[str], str], ...] = (
    lambda stem: stem,
    lambda stem: naming.without_camera(stem)[0],
    lambda stem: tool_names.without_r(tool_names.original(stem)[0]),
)


@dataclasses.dataclass(frozen=True)
class FilePair:
    """A lone frame has its file on both sides, as has a four-channel file that holds both cameras."""

    split: str
    scene: tuple[str, ...]
    stem: str
    rgb: Path
    aux: Path
    missing: str = ""  # as in Labels

    @property
    def id(self) -> str:
        return "/".join((*self.scene, self.stem))

    @property
    def full_id(self) -> str:
        return f"{self.split}/{self.id}" if self.split else self.id


@dataclasses.dataclass(frozen=True)
class Pairing:
    pairs: list[FilePair]  # in the natural order of their ids
    orphans: list[Path]
    clashes: list[str]  # messages about names that more than one file of a camera has


def match_names(rgb: Placed, aux: Placed) -> Pairing:
    """Pairs files of one split and scene whose stems are equal, then those equal but for marks and hashes."""
    pairs, clashes = [], []
    left = (dict(rgb), dict(aux))
    for shared_name in _SHARED_NAMES:
        named: dict[tuple, tuple[list[Path], list[Path]]] = collections.defaultdict(lambda: ([], []))
        for side, files in enumerate(left):
            for path, place in files.items():
                named[place.split, place.scene, shared_name(naming.composed(path.stem))][side].append(path)
        for (split, scene, stem), sides in named.items():
            if not all(sides):
                continue
            if twins := next((paths for paths in sides if len(paths) > 1), None):
                clashes.append(_clash(twins))
            else:
                pairs.append(FilePair(split, scene, stem, sides[0][0], sides[1][0]))
            for files, paths in zip(left, sides, strict=True):
                for path in paths:
                    del files[path]
    pairs += _take_dji_shots(*left)
    return Pairing(in_order(pairs), [*left[0], *left[1]], clashes)


def _take_dji_shots(rgb: Placed, aux: Placed) -> list[FilePair]:
    """Pairs, and removes, DJI files of one running number whose times are a moment apart."""
    waiting = collections.defaultdict(list)
    for path, place in aux.items():
        if shot := tool_names.dji_shot(tool_names.original(path.stem)[0]):
            waiting[place.split, place.scene, shot[0]].append((shot[1], path))
    pairs = []
    for path, place in list(rgb.items()) if waiting else ():
        stem = tool_names.original(path.stem)[0]
        if shot := tool_names.dji_shot(stem):
            others = waiting[place.split, place.scene, shot[0]]
            near = [other for time, other in others if abs((time - shot[1]).total_seconds()) <= _DJI_SECONDS]
            if len(near) == 1 and near[0] in aux:
                pairs.append(FilePair(place.split, place.scene, stem, path, near[0]))
                del rgb[path], aux[near[0]]
    return pairs


def lone_frames(files: Placed, missing: str) -> Pairing:
    """Frames of one file each, under the ids that they would have in pairs, unless two would share one."""
    short = {path: (place.split, place.scene, lone_stem(path)) for path, place in files.items()}
    uses = collections.Counter(short.values())
    named = collections.defaultdict(list)
    for path, key in short.items():
        named[key if uses[key] == 1 else (*key[:2], naming.composed(path.stem))].append(path)
    frames = [FilePair(*key, paths[0], paths[0], missing) for key, paths in named.items() if len(paths) == 1]
    return Pairing(in_order(frames), [], [_clash(paths) for paths in named.values() if len(paths) > 1])


def lone_stem(path: Path) -> str:
    stem, camera = tool_names.original(path.stem)
    return stem if camera else naming.composed(path.stem)


def in_order(pairs: list[FilePair]) -> list[FilePair]:
    return sorted(pairs, key=lambda pair: naming.natural_order(pair.id))


def _clash(twins: list[Path]) -> str:
    exported = any(".rf." in path.name for path in twins)
    remedy = "Export them from Roboflow without augmentation." if exported else "Keep one."
    return f"{naming.some(twins)} are one camera's frame of the same name. {remedy}"


def pair_paths(rgb: Path, aux: Path) -> list[tuple[str, Path, Path]]:
    """The id and both files of each pair in two files or two folders. Orphans are named in a warning.

    One path given twice holds both cameras: under their own names, or in four-channel files.
    """
    for path in (rgb, aux):
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
    if rgb.is_dir() != aux.is_dir():
        raise InputError(f"Only one of {rgb} and {aux} is a folder. Give two files or two folders.")
    if not rgb.is_dir():
        stem = naming.composed(rgb.stem) if rgb.stem == aux.stem else lone_stem(rgb)
        return [(stem, rgb, rgb if rgb.samefile(aux) else aux)]
    rgb_files, aux_files = (images_by_camera(naming.list_files(path), Layout(path)) for path in (rgb, aux))
    visible, second = rgb_files["rgb"] or rgb_files[""], aux_files["thermal"] or aux_files["depth"]
    if not rgb.samefile(aux):
        pairing = match_names(_every(rgb_files), _every(aux_files))
    elif not second and four_channels.hold_both(list(visible)):
        pairing = lone_frames(visible, "")
    else:
        pairing = match_names(visible, second)
    if pairing.clashes:
        raise InputError(pairing.clashes[0])
    if not pairing.pairs:
        raise InputError(
            f"No image in {rgb} has a partner in {aux}. The two files of a pair need the same name, apart "
            f"from the extension and a mark such as _RGB or _T. "
            f"Found: {naming.some(pairing.orphans, 4) or 'none'}."
        )
    if orphans := [*pairing.orphans, *(rgb_files["other"] | aux_files["other"])]:
        logging.getLogger(__name__).warning(
            "Skipping images that the other camera has no file for: %s", naming.some(orphans, 50)
        )
    return [(pair.full_id, pair.rgb, pair.aux) for pair in pairing.pairs]


def _every(cameras: dict[str, Placed]) -> Placed:
    return {
        path: place for name, files in cameras.items() if name != "other" for path, place in files.items()
    }
