"""Scores `rgbt track` on MOT15 sequences: python -m studies.tracks DIR

Each folder in DIR holds a det.txt and a gt.txt.
"""

import contextlib
import io
import json
import sys
import tempfile
from pathlib import Path

import motmetrics
import numpy as np

from rgbt_jax.cli.main import main

FPS = 25
# Ten upright lines at even steps, and ten slanted ones.
TWENTY = [[[x, 0], [x, 480]] for x in range(50, 600, 60)] + [
    [[x + lean, 0], [x - lean, 480]] for x, lean in zip(range(80, 600, 54), [90, -90] * 5, strict=True)
]


def random_lines(count, seed):
    """From anywhere in the upper part of the frame to anywhere along its bottom."""
    rng = np.random.default_rng(seed)
    return rng.uniform([[20, 0], [20, 480]], [[620, 300], [620, 480]], (count, 2, 2)).tolist()


def read(path):
    return np.loadtxt(path, delimiter=",", ndmin=2)


def true_counts(truth, line):
    """Every step of a true track's feet over the line, as ins and outs."""
    (x1, y1), (x2, y2) = line
    counts = [0, 0]
    for person in np.unique(truth[:, 1]):
        _, _, left, top, width, height = truth[truth[:, 1] == person, :6].T
        x, y = left + width / 2 - x1, top + height - y1
        inside = x * (y2 - y1) > y * (x2 - x1)
        along = (x * (x2 - x1) + y * (y2 - y1)) / ((x2 - x1) ** 2 + (y2 - y1) ** 2)
        for step in np.flatnonzero(inside[1:] != inside[:-1]):
            counts[int(inside[step])] += 0 <= along[step] <= 1
    return counts


def run(sequence, lines, step=1, first=0):
    """The tracks, and each line's ins and outs, from every `step`th frame's detections."""
    found = read(sequence / "det.txt")
    with tempfile.TemporaryDirectory() as name, contextlib.redirect_stdout(io.StringIO()):
        folder = Path(name)
        np.savetxt(folder / "det.txt", found[(found[:, 0] - 1) % step == first], "%g", ",")
        (folder / "lines.json").write_text(json.dumps(dict(enumerate(lines))))
        flags = f"--lines={folder}/lines.json", f"--out={folder}/out", f"--fps={FPS}"
        assert main(["track", f"{folder}/det.txt", *flags]) == 0
        totals = json.loads((folder / "out/summary.json").read_text())["lines"].values()
        return read(folder / "out/tracks.txt"), np.array([[total["in"], total["out"]] for total in totals])


def mota(truth, tracks):
    """py-motmetrics' figure, at the benchmark's overlap of 0.5."""
    tally = motmetrics.MOTAccumulator()
    for frame in np.unique(truth[:, 0]):
        true, found = (rows[rows[:, 0] == frame] for rows in (truth, tracks))
        # Its own iou_matrix needs NumPy 1.
        distances = 1 - motmetrics.distances.boxiou(true[:, None, 2:6], found[None, :, 2:6])
        tally.update(true[:, 1], found[:, 1], np.where(distances > 0.5, np.nan, distances), int(frame))
    return motmetrics.metrics.create().compute(tally, metrics=["mota"])["mota"].item()


if __name__ == "__main__":
    for sequence in sorted(Path(sys.argv[1]).iterdir()):
        truth, lines = read(sequence / "gt.txt"), TWENTY + random_lines(100, seed=7)
        true = np.array([true_counts(truth, line) for line in lines])
        for step in (1, 5, 12, 25):
            runs = [run(sequence, lines, step, first) for first in range(min(step, 5))]
            counts = np.array([counted for _, counted in runs])
            score = f", MOTA {100 * mota(truth, runs[0][0]):.1f}" if step == 1 else ""
            print(f"{sequence.name} at {FPS / step:.0f} frames a second{score}")
            for name, part in (("20 lines", slice(20)), ("100 random lines", slice(20, None))):
                wrong = np.abs(counts[:, part] - true[part]).sum((1, 2)).mean() / true[part].sum()
                print(f"  {name}: {counts[:, part].sum((1, 2))} of {true[part].sum()}; each {wrong:.0%} off")
