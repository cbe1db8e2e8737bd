"""Where the second camera's pixels lie in the RGB image."""

import dataclasses
import json
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from jaxtyping import Float

from rgbt_jax.cameras.images import Pixels, Size, show_size
from rgbt_jax.errors import InputError

RIG_VERSION = 1
# Wide enough for sizes that were rounded when scaled; 4:3 and 5:4 differ by 6.7%.
_ASPECT_TOLERANCE = 0.02


def same_shape(first: Size, second: Size) -> bool:
    return abs(first[0] * second[1] / (first[1] * second[0]) - 1) <= _ASPECT_TOLERANCE


def resizing(source: Size, target: Size) -> Float[np.ndarray, "3 3"]:
    return np.diag([target[1] / source[1], target[0] / source[0], 1.0])


def map_points(
    matrix: Float[np.ndarray, "3 3"], xy: Float[np.ndarray, "points 2"]
) -> Float[np.ndarray, "points 2"]:
    mapped = xy @ matrix[:, :2].T + matrix[:, 2]
    return mapped[:, :2] / mapped[:, 2:]


def map_boxes(
    matrix: Float[np.ndarray, "3 3"], xyxy: Float[np.ndarray, "boxes 4"]
) -> Float[np.ndarray, "boxes 4"]:
    """The upright boxes around the mapped corners."""
    corners = map_points(matrix, xyxy[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 2)).reshape(-1, 4, 2)
    return np.concatenate([corners.min(axis=1), corners.max(axis=1)], axis=1)


def on_pixel_centres(matrix: Float[np.ndarray, "3 3"], offset: float = 0.5) -> Float[np.ndarray, "3 3"]:
    """The same mapping for OpenCV, whose whole numbers are pixel centres. An offset of -0.5 converts back."""
    shift = np.array([[1, 0, offset], [0, 1, offset], [0, 0, 1]])
    return np.linalg.inv(shift) @ matrix @ shift


def warp(pixels: Pixels, matrix: Float[np.ndarray, "3 3"], size: Size, *, depth: bool = False) -> Pixels:
    """What the camera did not see is black, or a hole in depth. Depth is never blended across an edge."""
    return cv2.warpPerspective(
        pixels,
        on_pixel_centres(matrix),
        size[::-1],
        flags=cv2.INTER_NEAREST if depth else cv2.INTER_LINEAR,
        borderValue=(255.0 if depth else 0.0,) * 3,
    )


@dataclasses.dataclass(frozen=True)
class Rig:
    """A homography from the second camera's continuous pixels to the RGB camera's, at the given sizes."""

    homography: tuple[tuple[float, ...], ...]
    rgb_size: Size
    aux_size: Size

    @classmethod
    def of(cls, matrix: Float[np.ndarray, "3 3"], rgb_size: Size, aux_size: Size) -> "Rig":
        return cls(tuple(map(tuple, matrix.tolist())), rgb_size, aux_size)

    def to_json(self) -> dict[str, Any]:
        return {
            "version": RIG_VERSION,
            "aux_to_rgb": [list(row) for row in self.homography],
            "rgb": {"height": self.rgb_size[0], "width": self.rgb_size[1]},
            "aux": {"height": self.aux_size[0], "width": self.aux_size[1]},
        }

    @classmethod
    def from_json(cls, stored: Any, name: str = "The stored rig") -> "Rig":
        try:
            version = int(stored["version"])
            if version <= RIG_VERSION:
                matrix = np.array(stored["aux_to_rgb"], np.float64).reshape(3, 3)
                rgb, aux = ((int(stored[key]["height"]), int(stored[key]["width"])) for key in ("rgb", "aux"))
                if not np.isfinite(matrix).all() or np.linalg.matrix_rank(matrix) < 3 or min(*rgb, *aux) < 1:
                    raise ValueError("its homography or sizes are impossible")
                return cls.of(matrix, rgb, aux)
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise InputError(f"{name} is not a rig: {cause}. Make one with `rgbt align`.") from None
        raise InputError(f"{name} has format {version}, newer than this release reads. Upgrade rgbt-jax.")

    @classmethod
    def load(cls, path: str | Path) -> "Rig":
        try:
            stored = json.loads(Path(path).expanduser().read_bytes())
        except (OSError, ValueError, RecursionError) as error:
            raise InputError(f"Cannot read the rig {path}: {error}. Make one with `rgbt align`.") from None
        return cls.from_json(stored, str(path))


def aux_to_rgb(rig: Rig | None, rgb_size: Size, aux_size: Size, pair: str) -> Float[np.ndarray, "3 3"]:
    """The mapping for one pair of frames. A rig also holds for its cameras at other resolutions."""
    sizes = f"{pair} are {show_size(rgb_size)} and {show_size(aux_size)}"
    if rig is None:
        if not same_shape(rgb_size, aux_size):
            raise InputError(
                f"{sizes}: with different aspect ratios they cannot show the same view. "
                "Fit a rig with `rgbt align` and pass its file as the rig."
            )
        return resizing(aux_size, rgb_size)
    if not (same_shape(rgb_size, rig.rgb_size) and same_shape(aux_size, rig.aux_size)):
        raise InputError(
            f"{sizes}, but the rig is for {show_size(rig.rgb_size)} and {show_size(rig.aux_size)}. "
            "Fit one for these cameras with `rgbt align`."
        )
    return resizing(rig.rgb_size, rgb_size) @ np.array(rig.homography) @ resizing(aux_size, rig.aux_size)
