"""Pairs the two cameras' files by name, never by position."""

import collections
import dataclasses
import logging
from collections.abc import Iterable
from pathlib import Path

from rgbt_jax.cameras import naming
from rgbt_jax.cameras.images import IMAGE_SUFFIXES
from rgbt_jax.errors import InputError


@dataclasses.dataclass(frozen=True)
class FilePair:
    split: str
    scene: tuple[str, ...]
    stem: str
    rgb: Path
    aux: Path

    @property
    def id(self) -> str:
        return "/".join((*self.scene, self.stem))


@dataclasses.dataclass(frozen=True)
class Pairing:
    pairs: list[FilePair]  # in the natural order of their ids
    orphans: list[Path]
    clashes: list[str]  # messages about names that more than one file of a camera has


def match_names(rgb: dict[Path, naming.Place], aux: dict[Path, naming.Place]) -> Pairing:
    """Pairs files of one split and scene whose stems are equal, then those equal but for a camera's mark."""
    pairs, clashes = [], []
    left = (dict(rgb), dict(aux))
    for drop_marks in (False, True):
        named: dict[tuple, tuple[list[Path], list[Path]]] = collections.defaultdict(lambda: ([], []))
        for side, files in enumerate(left):
            for path, place in files.items():
                stem = naming.composed(path.stem)
                stem = naming.without_camera(stem)[0] if drop_marks else stem
                named[place.split, place.scene, stem][side].append(path)
        for (split, scene, stem), sides in named.items():
            if not all(sides):
                continue
            if twins := next((paths for paths in sides if len(paths) > 1), None):
                clashes.append(f"{naming.some(twins)} are one camera's frame of the same name. Keep one.")
            else:
                pairs.append(FilePair(split, scene, stem, sides[0][0], sides[1][0]))
            for files, paths in zip(left, sides, strict=True):
                for path in paths:
                    del files[path]
    pairs.sort(key=lambda pair: naming.natural_order(pair.id))
    return Pairing(pairs, [*left[0], *left[1]], clashes)


def images_by_camera(files: Iterable[Path], root: Path) -> dict[str, dict[Path, naming.Place]]:
    """Sorts images by the camera that their folder or, failing that, their name gives ("" for neither)."""
    cameras: dict[str, dict[Path, naming.Place]] = {"rgb": {}, "thermal": {}, "depth": {}, "": {}}
    for path in files:
        if path.suffix.lower() in IMAGE_SUFFIXES:
            place = naming.place_of(naming.folders_of(path, root))
            cameras[place.camera or naming.without_camera(path.stem)[1]][path] = place
    return cameras


def pair_paths(rgb: Path, aux: Path) -> list[tuple[str, Path, Path]]:
    """The id and both files of each pair in two files or two folders. Orphans are named in a warning."""
    for path in (rgb, aux):
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
    if rgb.is_dir() != aux.is_dir():
        raise InputError(f"Only one of {rgb} and {aux} is a folder. Give two files or two folders.")
    if not rgb.is_dir():
        stem = naming.composed(rgb.stem)
        return [(stem if rgb.stem == aux.stem else naming.without_camera(stem)[0], rgb, aux)]
    rgb_files, aux_files = (images_by_camera(naming.list_files(folder), folder) for folder in (rgb, aux))
    if rgb.samefile(aux):
        pairing = match_names(rgb_files["rgb"] or rgb_files[""], aux_files["thermal"] or aux_files["depth"])
    else:
        pairing = match_names(_every(rgb_files), _every(aux_files))
    if pairing.clashes:
        raise InputError(pairing.clashes[0])
    if not pairing.pairs:
        raise InputError(
            f"No image in {rgb} has a partner in {aux}. The two files of a pair need the same name, apart "
            f"from the extension and a mark such as _RGB or _T. "
            f"Found: {naming.some(pairing.orphans, 4) or 'none'}."
        )
    if pairing.orphans:
        logging.getLogger(__name__).warning(
            "Skipping images that the other camera has no file for: %s", naming.some(pairing.orphans, 50)
        )
    return [
        (f"{pair.split}/{pair.id}" if pair.split else pair.id, pair.rgb, pair.aux) for pair in pairing.pairs
    ]


def _every(cameras: dict[str, dict[Path, naming.Place]]) -> dict[Path, naming.Place]:
    return {path: place for files in cameras.values() for path, place in files.items()}
