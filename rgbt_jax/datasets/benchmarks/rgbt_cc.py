"""RGBT-CC (Liu et al., 2021): crowds in RGB and false-colour thermal, with a point on each person."""

import json
import re
from pathlib import Path

import numpy as np

from rgbt_jax.cameras.images import show_size
from rgbt_jax.cameras.rig import same_shape
from rgbt_jax.datasets.benchmarks import benchmark
from rgbt_jax.datasets.label_placing import keep_inside
from rgbt_jax.datasets.survey import Entry, Survey
from rgbt_jax.errors import InputError
from rgbt_jax.labels import marks
from rgbt_jax.labels.json_files import read_json_labels

OFFICIAL_SIZES = {"train": 1030, "val": 200, "test": 800}
_SAMPLE = r"(train|val|test)/(\d+)_(RGB\.jpg|T\.jpg|GT\.json|GT\.npy)"
_LIST = r"(bright|dark)_list\.json"
_PARTS = ("RGB.jpg", "T.jpg", "GT.json")


def _read(files: benchmark.Files, survey: Survey) -> None:
    found = benchmark.by_groups(files, _SAMPLE)
    converted = [path for (*_, part), path in found.items() if part == "gt.npy"]
    if converted and not any(part == "gt.json" for *_, part in found):
        raise InputError(
            f"{converted[0]} belongs to a preprocessed copy, whose red and blue may be swapped. "
            "Use the raw download, RGBT-CC-CVPR2021.zip, which has _GT.json files."
        )
    lighting = _read_lighting(files, survey)
    samples = sorted({key[:2] for key in found}, key=lambda sample: int(sample[1]))
    missing = []
    for split, name in samples:
        lacking = [part for part in _PARTS if (split, name, part.lower()) not in found]
        missing += [f"{split}/{name}_{part}" for part in lacking]
        if not lacking:
            rgb, thermal, labels = (found[split, name, part.lower()] for part in _PARTS)
            with survey.collecting():
                _add(survey, split, Entry.unlabelled(name, rgb, thermal, lighting.get(name, "")), labels)
    listed_only = sorted(lighting.keys() - {name for _, name in samples})
    benchmark.note_missing(survey, missing + [f"{name}_{part}" for name in listed_only for part in _PARTS])
    benchmark.compare_sizes(survey, benchmark.labelled_sizes(survey), OFFICIAL_SIZES)


def _add(survey: Survey, split: str, entry: Entry, labels: Path) -> None:
    rgb_size, thermal_size = entry.rgb_header.size, entry.aux_header.size
    if rgb_size == thermal_size[::-1] and not same_shape(rgb_size, thermal_size):
        survey.say(
            survey.warnings,
            "not upright",
            f"{entry.rgb} is {show_size(rgb_size)} beside a {show_size(thermal_size)} thermal image, and is "
            "left out: it has lost the EXIF tag that turns it upright. Use the raw download.",
        )
        return
    if rgb_size != thermal_size:
        raise InputError(
            f"{entry.rgb} is {show_size(rgb_size)}, but {entry.aux} is {show_size(thermal_size)}. "
            "RGBT-CC's pairs have one size: use the raw download."
        )
    with marks.expecting("`points` as a list of [x, y]", labels):
        points = np.array([mark.coordinates for mark in read_json_labels(labels)[0].marks]).reshape(-1, 2)
    survey.add(split, entry.with_labels(points=keep_inside(points, entry, labels, survey)))


def _read_lighting(files: benchmark.Files, survey: Survey) -> dict[str, str]:
    lighting: dict[str, str] = {}
    for (kind,), path in benchmark.by_groups(files, _LIST).items():
        with marks.expecting("a list of names such as 2887_GT.json", path):
            lighting |= {Path(name).name.split("_")[0]: kind for name in json.loads(marks.read_bytes(path))}
    if not lighting:
        survey.notes.append("Without bright_list.json and dark_list.json, there are no scores by lighting.")
    return lighting


RGBT_CC = benchmark.Benchmark(
    name="rgbt_cc",
    title="RGBT-CC",
    pattern=re.compile(f"({_SAMPLE}|{_LIST})$", re.IGNORECASE),
    signatures=(r"_GT\.", r"_RGB\."),
    read=_read,
    has_boxes=False,
    instructions="Download RGBT-CC-CVPR2021.zip from https://github.com/chen-judge/RGBTCrowdCounting. "
    "It holds train/, val/ and test/, with files such as 1162_RGB.jpg, 1162_T.jpg and 1162_GT.json.",
    homepage="https://github.com/chen-judge/RGBTCrowdCounting",
)
