"""ShanghaiTechRGBD (Lian et al., 2019): crowds in RGB and depth, with head points or head boxes."""

import io
import re
import zlib
from pathlib import Path

import numpy as np
import scipy.io
from jaxtyping import Float

from rgbt_jax.cameras.cameras import Cameras
from rgbt_jax.cameras.rig import aux_to_rgb
from rgbt_jax.datasets.benchmarks import benchmark
from rgbt_jax.datasets.holdout import hold_out_validation
from rgbt_jax.datasets.label_placing import keep_inside
from rgbt_jax.datasets.survey import Entry, Survey
from rgbt_jax.errors import InputError
from rgbt_jax.labels import marks
from rgbt_jax.labels.arrays import read_mat_labels

OFFICIAL_SIZES = {"train": 1193, "test": 1000}
FARTHEST_DEPTH = 20_000.0  # millimetres
_FILE = r"(train|test)_(img|depth|gt|bbox)(?:_anno)?/(?:IMG|DEPTH|GT|BBOX)_(\d{4})\.(?:png|mat)"
_NAMES = {
    "img": "img/IMG_{}.png",
    "depth": "depth/DEPTH_{}.mat",
    "gt": "gt/GT_{}.mat",
    "bbox": "bbox_anno/BBOX_{}.mat",
}


def _read(files: benchmark.Files, survey: Survey) -> None:
    found = benchmark.by_groups(files, _FILE)
    survey.depth = True
    missing = []
    for split, size in OFFICIAL_SIZES.items():
        kinds = ("img", "depth", "gt" if split == "train" else "bbox")
        for name in sorted({f"{i:04}" for i in range(size)} | {key[2] for key in found if key[0] == split}):
            lacking = [kind for kind in kinds if (split, kind, name) not in found]
            missing += [f"{split}_data/{split}_{_NAMES[kind].format(name)}" for kind in lacking]
            if lacking:
                continue
            rgb, depth, labels = (found[split, kind, name] for kind in kinds)
            with survey.collecting():
                entry = Entry.unlabelled(rgb.stem, rgb, depth)
                aux_to_rgb(None, entry.rgb_header.size, entry.aux_header.size, f"{rgb} and {depth}")
                heads = _points(labels) if split == "train" else _box_centres(labels)
                survey.add(split, entry.with_labels(points=keep_inside(heads, entry, labels, survey)))
    benchmark.note_missing(survey, missing)
    benchmark.compare_sizes(survey, benchmark.labelled_sizes(survey), OFFICIAL_SIZES)
    hold_out_validation(survey, benchmark.VALIDATION_SHARE)


def _points(path: Path) -> Float[np.ndarray, "heads 2"]:
    """Under `point`, or inside `image_info` as in the first ShanghaiTech."""
    if not (found := read_mat_labels(path)):
        raise InputError(f"{path} holds no points under `point` or `image_info`. Copy the file again.")
    return np.array([mark.coordinates for mark in found[0].marks], np.float64).reshape(-1, 2)


def _box_centres(path: Path) -> Float[np.ndarray, "heads 2"]:
    boxes = _read_boxes(path)
    return np.trunc((boxes[:, :2] + boxes[:, 2:]) / 2)


def _read_boxes(path: Path) -> Float[np.ndarray, "heads 4"]:
    key, columns = "bbox", 4
    content = marks.read_bytes(path, marks.MAX_TEXT_BYTES)
    try:
        rows, width = {name: shape for name, shape, _ in scipy.io.whosmat(io.BytesIO(content))}[key]
        if rows > marks.MAX_LABELS or (rows * width and width != columns):
            raise ValueError(f"it is {rows} by {width}")
        # As floats, since the corners of a box can overflow a small integer type when added.
        table = scipy.io.loadmat(io.BytesIO(content), variable_names=[key])[key].astype(np.float64)
        if not np.isfinite(table).all():
            raise ValueError("it holds values that are not finite")
    except (scipy.io.matlab.MatReadError, ValueError, TypeError, LookupError, OSError, zlib.error) as error:
        raise InputError(
            f"Cannot read `{key}`, with {columns} columns, from {path} ({error}). Copy the file again."
        ) from None
    return table.reshape(-1, columns)


SHANGHAITECH_RGBD = benchmark.Benchmark(
    name="shanghaitech_rgbd",
    title="ShanghaiTechRGBD",
    pattern=re.compile(f"{_FILE}$", re.IGNORECASE),
    signatures=(r"\.mat$",),
    read=_read,
    has_boxes=False,
    instructions="Download ShanghaiTechRGBD by way of https://github.com/svip-lab/RGBD-Counting. It holds "
    "train_data/ (train_img, train_depth, train_gt) and test_data/ (test_img, test_depth, test_bbox_anno).",
    homepage="https://github.com/svip-lab/RGBD-Counting",
    cameras=Cameras("depth", high=FARTHEST_DEPTH, false_colour=False),
)
