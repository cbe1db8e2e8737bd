"""A benchmark's pairs as TFDS examples, and its labels as plain data. Changing either needs a new VERSION."""

import base64
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tensorflow_datasets as tfds
from jaxtyping import Float

from rgbt_jax.cameras.images import Header, read_pixels
from rgbt_jax.datasets.benchmarks.benchmark import Benchmark
from rgbt_jax.datasets.survey import Entry
from rgbt_jax.errors import InputError
from rgbt_jax.examples import BoxLabels, Labels

VERSION = "1.0.0"
_BOX_FIELDS = {"boxes": "xyxy", "ignore": "ignore", "occlusion": "occlusion"}


def features(benchmark: Benchmark) -> tfds.features.FeaturesDict:
    def tensor(dtype: type, *shape: int | None) -> tfds.features.Tensor:
        return tfds.features.Tensor(shape=shape, dtype=dtype)

    depth = benchmark.cameras is not None and benchmark.cameras.scaling == "depth"
    fields = {
        "id": tfds.features.Text(),
        "lighting": tfds.features.Text(),
        "rgb": tfds.features.Image(),
        "aux": tfds.features.Image(shape=(None, None, 1), dtype=np.uint16)
        if depth
        else tfds.features.Image(),
    }
    if not benchmark.has_boxes:
        return tfds.features.FeaturesDict({**fields, "points": tensor(np.float32, None, 2)})
    for prefix in ("", "aux_"):
        fields[f"{prefix}boxes"] = tensor(np.float32, None, 4)
        fields[f"{prefix}ignore"] = tensor(np.bool_, None)
        fields[f"{prefix}occlusion"] = tensor(np.int8, None)
    return tfds.features.FeaturesDict({**fields, "has_aux_boxes": tensor(np.bool_)})


def example(entry: Entry) -> dict[str, Any]:
    labels = entry.labels
    fields: dict[str, Any] = {
        "id": labels.id,
        "lighting": labels.lighting,
        "rgb": _stored_image(entry.rgb, entry.rgb_header),
        "aux": _stored_image(entry.aux, entry.aux_header),
    }
    if labels.boxes is None:
        return {**fields, "points": labels.points}
    for prefix, boxes in (("", labels.boxes), ("aux_", labels.aux_boxes or labels.boxes)):
        fields |= {prefix + key: getattr(boxes, name) for key, name in _BOX_FIELDS.items()}
    return {**fields, "has_aux_boxes": labels.aux_boxes is not None}


def _stored_image(path: Path, header: Header) -> Path | bytes:
    """The file itself, or its pixels as a PNG where TFDS would not decode it upright, or at all."""
    pixels = read_pixels(path)  # A truncated file must fail now, while it still has a name.
    if header.format in ("JPEG", "PNG") and header.orientation == 1:
        return path
    if header.format == "MAT":  # millimetres, and 0 for a hole
        pixels = np.rint(np.where((pixels > 0) & (pixels < 65535), pixels, 0)).astype(np.uint16)
    if pixels.dtype not in (np.uint8, np.uint16):
        raise InputError(f"{path} holds {pixels.dtype} values, unlike the benchmark. Use the raw download.")
    return cv2.imencode(".png", pixels[..., ::-1] if pixels.ndim == 3 else pixels)[1].tobytes()


def labels_to_json(labels: Labels) -> dict[str, Any]:
    """Arrays are packed as text: as lists of numbers, a crowd's points would take ten times the memory."""

    def table(boxes: BoxLabels | None) -> str | None:
        return None if boxes is None else _pack(np.column_stack([boxes.xyxy, boxes.ignore, boxes.occlusion]))

    boxes = {"boxes": table(labels.boxes), "aux_boxes": table(labels.aux_boxes)}
    return {**vars(labels), "points": _pack(labels.points), **boxes}


def labels_from_json(stored: dict[str, Any]) -> Labels:
    def arrays(text: str | None) -> BoxLabels | None:
        if text is None:
            return None
        table = _unpack(text, 6)
        return BoxLabels(table[:, :4].copy(), table[:, 4].astype(bool), table[:, 5].astype(np.int8))

    points, (height, width) = _unpack(stored["points"], 2), stored["size"]
    boxes, aux_boxes = arrays(stored["boxes"]), arrays(stored["aux_boxes"])
    return Labels(stored["id"], (height, width), points, boxes, aux_boxes, stored["lighting"])


def _pack(table: Float[np.ndarray, "rows columns"]) -> str:
    return base64.b64encode(table.astype("<f4").tobytes()).decode()


def _unpack(text: str, columns: int) -> Float[np.ndarray, "rows columns"]:
    return np.frombuffer(base64.b64decode(text), "<f4").astype(np.float32).reshape(-1, columns)
