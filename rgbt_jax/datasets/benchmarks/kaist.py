"""KAIST (Hwang et al., 2015): one set of images, and several releases of labels that are found by name."""

import collections
import dataclasses
import re
from pathlib import Path

from rgbt_jax.cameras.rig import aux_to_rgb
from rgbt_jax.datasets.benchmarks import benchmark
from rgbt_jax.datasets.holdout import hold_out_validation
from rgbt_jax.datasets.label_placing import box_labels, with_boxes
from rgbt_jax.datasets.survey import Entry, Survey
from rgbt_jax.errors import InputError
from rgbt_jax.examples import BoxLabels
from rgbt_jax.labels import kaist_files, marks
from rgbt_jax.labels.xml_files import read_xml_labels

OFFICIAL_SIZES = {"train": 7601, "test": 2252}
IMPROVED_TEST_BOXES = 4254
_FRAME = r"set(\d\d)([/_])V(\d{3})[/_](?:(visible|lwir)[/_])?I(\d{5})(?:_(visible|lwir))?"
_FILE = _FRAME + r"\.(jpg|png|txt|xml)"
_TEST_JSON = r"KAIST_annotation[^/]*\.json"
_LISTS = {"test": r"test-all-20\.txt", "step 2": r"train-all-02\.txt", "train": r"[^/]*7601[^/]*\.txt"}
_CAMERAS = ("visible", "lwir")
# The best first.
_RELEASES = {
    "train": ("paired", "sanitized", "sanitized XML", "original", "XML"),
    "test": ("improved", "sanitized XML", "original", "XML"),
}
_WHERE_LABELS_BELONG = {"train": "sanitized_annotations", "test": "annotations_KAIST_test_set"}


@dataclasses.dataclass
class _Copy:
    """The files of one download, by frame names such as set06/V000/I00019."""

    images: dict[tuple[str, str], Path]  # by frame and camera
    labels: dict[str, dict[str, dict[str, Path]]]  # by release, frame and camera ("" for both)
    lists: dict[str, list[str]]
    test_json: dict[str, BoxLabels]

    def release_for(self, frame: str) -> str | None:
        if frame in self.test_json:
            return "improved"
        # Scores on a mix of releases would mean nothing.
        if _split_of(frame) == "test" and (self.test_json or self.labels["improved"]):
            return "improved" if frame in self.labels["improved"] else None
        return next((name for name in _RELEASES[_split_of(frame)] if frame in self.labels[name]), None)

    def boxes(self, frame: str, release: str) -> tuple[BoxLabels, BoxLabels | None]:
        if frame in self.test_json:
            return self.test_json[frame], None
        boxes = {camera: _read_boxes(path) for camera, path in self.labels[release][frame].items()}
        return (
            (boxes["visible"], boxes["lwir"]) if boxes.keys() >= {*_CAMERAS} else (boxes.popitem()[1], None)
        )

    def every_nth(self, step: int, split: str) -> list[str]:
        frames = {frame for frame, _ in self.images if _split_of(frame) == split}
        return sorted(frame for frame in frames if int(frame[-5:]) % step == step - 1)


def _read(files: benchmark.Files, survey: Survey) -> None:
    copy = _index(files)
    train = copy.lists.get("train") or sorted(copy.labels["sanitized"])
    only_with_people = not train
    if only_with_people:
        train = copy.lists.get("step 2") or copy.every_nth(2, "train")
        survey.warnings.append(
            "Without the sanitized labels or a list of the paper's 7601 frames, training takes every second "
            "frame that holds a person."
        )
    test = copy.lists.get("test") or list(copy.test_json) or sorted(copy.labels["improved"])
    missing, used = [], collections.Counter[tuple[str, str]]()
    for frame in (*train, *(test or copy.every_nth(20, "test"))):
        split, release, (video, name) = _split_of(frame), copy.release_for(frame), frame.rsplit("/", 1)
        lacking = [
            f"{video}/{camera}/{name}.jpg" for camera in _CAMERAS if (frame, camera) not in copy.images
        ]
        if release is None:
            lacking.append(f"{_WHERE_LABELS_BELONG[split]}/{frame.replace('/', '_')}.txt")
        missing += lacking
        if lacking or release is None:
            continue
        with survey.collecting():
            boxes, aux_boxes = copy.boxes(frame, release)
            if split == "train" and only_with_people and boxes.ignore.all():
                continue
            rgb, thermal = (copy.images[frame, camera] for camera in _CAMERAS)
            entry = Entry.unlabelled(frame, rgb, thermal, kaist_files.lighting_of(frame), video)
            aux_to_rgb(None, entry.rgb_header.size, entry.aux_header.size, f"{rgb} and {thermal}")
            survey.add(split, with_boxes(entry, boxes, aux_boxes))
            used[split, release] += 1
    _describe_labels(used, survey)
    benchmark.note_missing(survey, missing)
    benchmark.compare_sizes(survey, benchmark.labelled_sizes(survey), OFFICIAL_SIZES)
    hold_out_validation(survey, benchmark.VALIDATION_SHARE)


def _describe_labels(used: collections.Counter[tuple[str, str]], survey: Survey) -> None:
    survey.notes += [
        f"{count} {split} frames have the {name} labels." for (split, name), count in used.items()
    ]
    test = survey.splits.get("test", [])
    boxes = sum(len(entry.labels.boxes.xyxy) for entry in test if entry.labels.boxes)
    if len(test) > used["test", "improved"] or (
        len(test) == OFFICIAL_SIZES["test"] and boxes != IMPROVED_TEST_BOXES
    ):
        survey.partial = True
        survey.warnings.append(
            "The test labels are not the improved ones, so miss rates cannot be compared with published "
            "figures. Add KAIST_annotation.json or annotations_KAIST_test_set to the folder."
        )


def _index(files: benchmark.Files) -> _Copy:
    copy = _Copy({}, collections.defaultdict(dict), {}, {})
    for match, path in benchmark.matching(files, _FILE):
        frame, camera = _frame_of(match), (match[4] or match[6] or "").lower()
        if match[7].lower() in ("jpg", "png"):
            copy.images.setdefault((frame, camera), path)
        else:
            copy.labels[_release_of(match, camera)].setdefault(frame, {}).setdefault(camera, path)
    for name, pattern in _LISTS.items():
        for _, path in benchmark.matching(files, pattern):
            copy.lists.setdefault(name, _read_list(path))
    if "train_frames" in files:
        copy.lists["train"] = _read_list(files["train_frames"])
    if strays := [frame for frame in copy.lists.get("train", []) if _split_of(frame) == "test"]:
        raise InputError(
            f"The list of training frames has {strays[0]}, of a test set. Keep to sets 00 to 05."
        )
    for _, path in benchmark.matching(files, _TEST_JSON):
        copy.test_json = {item.id: item.boxes for item in kaist_files.read_test_labels(path) if item.boxes}
    return copy


def _release_of(match: re.Match[str], camera: str) -> str:
    sanitized = "sanitized" in match.string.lower()
    if match[7].lower() == "xml":
        return "sanitized XML" if sanitized else "XML"
    if camera:
        return "paired"
    if match[2] == "_" or sanitized:  # The original release has nested folders.
        return "sanitized" if _split_of(_frame_of(match)) == "train" else "improved"
    return "original"


def _frame_of(match: re.Match[str]) -> str:
    return f"set{match[1]}/V{match[3]}/I{match[5]}"


def _split_of(frame: str) -> str:
    return "train" if frame < "set06" else "test"


def _read_list(path: Path) -> list[str]:
    frames = []
    for number, line in enumerate(marks.read_text(path).splitlines(), 1):
        if match := re.search(_FRAME, line.replace("\\", "/")):
            frames.append(_frame_of(match))
        elif line.strip():
            raise InputError(
                f"{path}, line {number}: {line[:60]!r} is not a frame such as set00/V000/I01225."
            )
    return list(dict.fromkeys(frames))


def _read_boxes(path: Path) -> BoxLabels:
    if path.suffix.lower() == ".txt":
        return kaist_files.parse_bbgt(marks.read_text(path), str(path))
    with marks.expecting("an <annotation> of objects", path):
        found = read_xml_labels(path)[0].marks
    return box_labels([dataclasses.replace(mark, ignore=mark.name != "person") for mark in found])


KAIST = benchmark.Benchmark(
    name="kaist",
    title="KAIST Multispectral Pedestrian",
    pattern=re.compile(f"({'|'.join((_FILE, _TEST_JSON, *_LISTS.values()))})$", re.IGNORECASE),
    signatures=(r"lwir.*\.(jpg|png)$", r"\.(txt|xml|json)$"),
    read=_read,
    has_boxes=True,
    instructions="Download kaist-cvpr15 from https://github.com/SoonminHwang/rgbt-ped-detection. "
    "Beside it go the improved test labels (KAIST_annotation.json), the sanitized training labels "
    "(sanitized_annotations) and the paired ones (kaist-paired).",
    homepage="https://soonminhwang.github.io/rgbt-ped-detection/",
)
