"""One camera's images, under the ids that they would have in pairs."""

import logging
from pathlib import Path

from rgbt_jax.cameras import naming
from rgbt_jax.datasets.folders.pairing import images_by_camera
from rgbt_jax.errors import InputError


def single_paths(path: Path, *, rgb: bool) -> list[tuple[str, Path]]:
    """The id and file of an image, or of each image in a folder that its name gives to no other camera."""
    if not path.is_dir():
        return [(_stem(path), path)]
    cameras = images_by_camera(naming.list_files(path), path)
    second = cameras["thermal"] or cameras["depth"]
    own, other = (cameras["rgb"], second) if rgb else (second, cameras["rgb"])
    # Where both cameras are named, an unnamed image is neither's. Beside only T or D marks, it is RGB.
    files = own if other and (own or not rgb) else own | cameras[""]
    others = [file for found in cameras.values() for file in found if file not in files]
    if not files:
        raise InputError(
            f"{path} holds no image from the {'RGB' if rgb else 'second'} camera. "
            f"Found: {naming.some(others, 4) or 'none'}."
        )
    if others:
        logging.getLogger(__name__).warning(
            "Skipping images that are not named as this camera's: %s", naming.some(others)
        )
    named: dict[str, Path] = {}
    for file, place in files.items():
        name = "/".join(filter(None, (place.split, *place.scene, _stem(file))))
        if named.setdefault(name, file) != file:
            raise InputError(f"{named[name]}, {file} are one camera's frame of the same name. Keep one.")
    return sorted(named.items(), key=lambda item: naming.natural_order(item[0]))


def _stem(path: Path) -> str:
    return naming.without_camera(naming.composed(path.stem))[0]
