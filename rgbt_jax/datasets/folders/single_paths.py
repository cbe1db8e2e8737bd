"""One camera's images, under the ids that they would have in pairs."""

import logging
from collections.abc import Sequence
from pathlib import Path

from rgbt_jax.cameras import four_channels, naming
from rgbt_jax.datasets.folders.layout import Layout, images_by_camera
from rgbt_jax.datasets.folders.pairing import lone_frames, lone_stem, pair_paths
from rgbt_jax.errors import InputError


def frame_paths(rgb: Path | None, aux: Path | None) -> Sequence[tuple[str, Path | None, Path | None]]:
    """The id and files of each frame that --rgb and --aux name. A camera that is left out is None."""
    if rgb and aux:
        return pair_paths(rgb, aux)
    path = rgb or aux
    assert path is not None
    if holds_both_cameras(path):
        return pair_paths(path, path)
    return [(name, rgb and file, aux and file) for name, file in single_paths(path, rgb=rgb is not None)]


def single_paths(path: Path, *, rgb: bool) -> list[tuple[str, Path]]:
    """The id and file of an image, or of each image in a folder that its name gives to no other camera."""
    if not path.is_dir():
        return [(lone_stem(path), path)]
    cameras = images_by_camera(naming.list_files(path), Layout(path))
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
    frames = lone_frames(files, "aux" if rgb else "rgb")
    if frames.clashes:
        raise InputError(frames.clashes[0])
    named = [(frame.full_id, frame.rgb) for frame in frames.pairs]
    return sorted(named, key=lambda item: naming.natural_order(item[0]))


def holds_both_cameras(path: Path) -> bool:
    """Whether an image, or a folder's images, have the second camera in their fourth channel."""
    if not path.is_dir():
        return four_channels.hold_both([path])
    cameras = images_by_camera(naming.list_files(path), Layout(path))
    second = cameras["thermal"] or cameras["depth"]
    return not second and four_channels.hold_both(list(cameras["rgb"] or cameras[""]))
