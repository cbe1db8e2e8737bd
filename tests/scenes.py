"""Generated detections of people who walk, and `rgbt track` on them."""

import csv
import json

import numpy as np

from rgbt_jax.cli.main import main

WIDTH, HEIGHT = 640, 480
DOOR = {"door": [[320, 100], [320, 400]]}


def walker(*stops, hidden=(0, 0), tall=100):
    """Feet that go from one (time, x, y) to the next. Gives the box at a time, or None."""
    times, xs, ys = np.transpose(stops)

    def box(time):
        if not times[0] <= time <= times[-1] or hidden[0] <= time < hidden[1]:
            return None
        x, y = np.interp(time, times, xs), np.interp(time, times, ys)
        return [x - 0.2 * tall, y - tall, x + 0.2 * tall, y]

    return box


def rows(people, seconds, fps=25, points=False):
    """As a detector sees them: shaken by 2 pixels, cut at the frame's edge, and only while half is inside."""
    rng = np.random.default_rng(0)
    for frame in range(round(seconds * fps)):
        whole = np.reshape([box for person in people if (box := person(frame / fps))], (-1, 4))
        whole = whole + rng.normal(0, 2, whole.shape)
        boxes = np.clip(whole, 0, [WIDTH, HEIGHT] * 2)
        boxes = boxes[(boxes[:, 2:] - boxes[:, :2]).prod(1) > 0.5 * (whole[:, 2:] - whole[:, :2]).prod(1)]
        found = (
            {"points": ((boxes[:, :2] + boxes[:, 2:]) / 2).tolist()} if points else {"boxes": boxes.tolist()}
        )
        yield {"frame": frame, "time": frame / fps, "size": [WIDTH, HEIGHT], "count": len(boxes)} | found


def track(folder, found, *flags, **shapes):
    """`found` is rows or a file, and `shapes` are the lines or zones. Returns the summary."""
    if not hasattr(found, "exists"):
        text, found = "".join(json.dumps(row) + "\n" for row in found), folder / "found.jsonl"
        found.write_text(text)
    for name, content in shapes.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    words = [f"--{name}={folder / name}.json" for name in shapes]
    assert main(["track", str(found), f"--out={folder / 'out'}", *words, *flags]) == 0
    return json.loads((folder / "out/summary.json").read_text())


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def written(out):
    """The whole rows of predictions.jsonl."""
    path = out / "predictions.jsonl"
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []
