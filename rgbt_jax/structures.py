"""What moves between the host and the device.

Images are NHWC in RGB order. Points are (x, y) and boxes (x1, y1, x2, y2), in continuous pixels: pixel
(0, 0) covers [0, 1) x [0, 1). A list is a fixed-size array with a `valid` mask.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
from flax import struct
from jaxtyping import Array, Bool, Float, PyTree, Real, UInt32

if TYPE_CHECKING:
    type AnyArray = Any
else:
    # A batch is built from NumPy arrays on the host, and holds JAX arrays on the device.
    AnyArray = Array | np.ndarray

type Params = dict[str, Any]
type FeatureMap = Float[Array, "batch height width channels"]
type PixelMask = Bool[Array, "batch height width"]
type Scalar = Float[Array, ""]

# The training step names its device axis, so that a loss can sum over the global batch.
BATCH_AXIS = "batch"


class Pair(struct.PyTreeNode):
    """Aligned images on a scale of 0 to 255, padded at the bottom and right to a multiple of 16."""

    rgb: Real[AnyArray, "batch height width 3"]
    aux: Real[AnyArray, "batch height width 3"]
    valid: Bool[AnyArray, "batch height width"]


class Batch(struct.PyTreeNode):
    """One device's share of a step's examples."""

    pair: Pair
    targets: PyTree
    # One raw random key for each example, so that sampling does not depend on the number of devices.
    keys: UInt32[AnyArray, "batch 2"]


class Points(struct.PyTreeNode):
    xy: Float[AnyArray, "*batch points 2"]
    valid: Bool[AnyArray, "*batch points"]


class Boxes(struct.PyTreeNode):
    xyxy: Float[AnyArray, "*batch boxes 4"]
    ignore: Bool[AnyArray, "*batch boxes"]
    valid: Bool[AnyArray, "*batch boxes"]


class Detections(struct.PyTreeNode):
    boxes: Float[Array, "*batch detections 4"]
    scores: Float[Array, "*batch detections"]
    valid: Bool[Array, "*batch detections"]
