"""CVC-14 (González et al., 2016): pedestrians in grey visible and far-infrared frames, labelled apart."""

import dataclasses
import datetime
import re
from pathlib import Path

import numpy as np

from rgbt_jax.cameras import naming
from rgbt_jax.cameras.rig import resizing
from rgbt_jax.datasets.benchmarks import benchmark
from rgbt_jax.datasets.holdout import hold_out_validation
from rgbt_jax.datasets.label_placing import moved, with_boxes
from rgbt_jax.datasets.survey import Entry, Survey
from rgbt_jax.examples import BoxLabels
from rgbt_jax.labels import marks

OFFICIAL_SIZES = {"train": 3618, "test": 1417}  # of FramesPos, in both cameras
_FOLDER = r"(Day|Night)/(Visible|FIR)/(Train|NewTest)"
_FRAME = _FOLDER + r"/(FramesPos|FramesNeg)/([^/]+)\.tiff?"
_LABELS = _FOLDER + r"/Annotations/([^/]+)\.txt"
# The cameras ran at ten frames a second, so a longer pause separates two stretches of road.
_PAUSE = datetime.timedelta(seconds=10)
_HOMEPAGE = "http://adas.cvc.uab.es/elektra/enigma-portfolio/cvc-14-visible-fir-day-night-pedestrian-sequence-dataset/"


def _read(files: benchmark.Files, survey: Survey) -> None:
    frames, labels = benchmark.by_groups(files, _FRAME), benchmark.by_groups(files, _LABELS)
    sizes, missing, alone = {"train": 0, "test": 0}, [], []
    for (lighting, camera, part, kind, stem), path in sorted(frames.items()):
        other = frames.get((lighting, "fir" if camera == "visible" else "visible", part, kind, stem))
        if other is None:
            alone.append(path)
        if other is None or camera != "visible":
            continue
        split = "train" if part == "train" else "test"
        visible, infrared = (labels.get((lighting, side, part, stem)) for side in ("visible", "fir"))
        if kind == "framespos" and visible is None:
            missing.append(f"{path.parent.parent.as_posix()}/Annotations/{path.stem}.txt")
            continue
        with survey.collecting():
            entry = Entry.unlabelled("/".join((*path.parts[-5:-1], path.stem)), path, other, lighting)
            if kind == "framespos" and visible:
                survey.add(split, _labelled(entry, visible, infrared, use_flags=split == "train"))
                sizes[split] += 1
            elif split == "train":
                survey.add(split, with_boxes(entry, BoxLabels.of_people(np.zeros((0, 4)))))
    benchmark.note_missing(survey, missing)
    benchmark.compare_sizes(survey, sizes, OFFICIAL_SIZES)
    if alone:  # The whole download has some.
        say = survey.warnings if survey.partial else survey.notes
        say.append(f"Left out, as only one camera has them: {naming.some(alone, len(alone))}.")
    survey.splits["train"] = _with_recordings(survey.splits.get("train", []))
    hold_out_validation(survey, benchmark.VALIDATION_SHARE)


def _labelled(entry: Entry, visible: Path, infrared: Path | None, *, use_flags: bool) -> Entry:
    """The published test figures count every box, so the `mandatory` flag holds only in training."""
    to_visible = resizing(entry.aux_header.size, entry.rgb_header.size)
    aux_boxes = moved(read_cvc_boxes(infrared, use_flags), to_visible) if infrared else None
    return with_boxes(entry, read_cvc_boxes(visible, use_flags), aux_boxes)


def read_cvc_boxes(path: Path, use_flags: bool) -> BoxLabels:
    """Lines of centre x, centre y (from 1), width, height and a flag. Corners are truncated, as published."""
    rows = []
    for number, line in enumerate(marks.read_text(path).splitlines(), 1):
        if line.strip():
            with marks.expecting("centre x, centre y, width, height and a flag", f"{path}, line {number}"):
                x, y, width, height, mandatory = map(marks.number, line.split()[:5])
                box = marks.from_corner(int(x - 1 - width / 2), int(y - 1 - height / 2), width, height)
                rows.append((*box, use_flags and not mandatory))
    table = np.array(rows, np.float32).reshape(-1, 5)
    return BoxLabels(table[:, :4], table[:, 4] > 0, np.zeros(len(table), np.int8))


def _with_recordings(entries: list[Entry]) -> list[Entry]:
    """Names are times of day. Frames with other names share one recording."""
    timed = {}
    for entry in entries:
        if match := re.match(r"\d{4}_\d\d_(\d\d)_(\d\d)_(\d\d)_(\d\d)", entry.rgb.stem):
            days, hours, minutes, seconds = map(int, match.groups())
            timed[entry.rgb] = datetime.timedelta(days, hours=hours, minutes=minutes, seconds=seconds)
    recordings, start, last = {}, "", None
    for path, time in sorted(timed.items(), key=lambda item: item[1]):
        start = path.stem if last is None or time - last > _PAUSE else start
        recordings[path], last = start, time
    return [dataclasses.replace(entry, recording=recordings.get(entry.rgb, "")) for entry in entries]


CVC14 = benchmark.Benchmark(
    name="cvc14",
    title="CVC-14",
    pattern=re.compile(f"({_FRAME}|{_LABELS})$", re.IGNORECASE),
    signatures=(r"\.tiff?$",),
    read=_read,
    has_boxes=True,
    instructions=f"Download CVC-14 from {_HOMEPAGE}. It holds Day/ and Night/, each with Visible/ and FIR/, "
    "each with Train/ and NewTest/.",
    homepage=_HOMEPAGE,
    sizes_may_differ=True,
)
