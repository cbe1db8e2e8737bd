"""What `rgbt label` keeps of a model's answers: a line of JSON for each frame, only ever added to."""

import dataclasses
import json
import os
import zlib
from pathlib import Path

from rgbt_jax.cameras.images import Size
from rgbt_jax.labels import marks
from rgbt_jax.labels.marks import Mark

# A dataset's folder for all that the model made, and that for a person's changes to it.
FOLDER, CORRECTIONS = "model_labels", "corrections"
JOURNAL, CHECKSUMS, RIG, VIEWS = "frames.jsonl", "checksums.json", "rig.json", "views"


@dataclasses.dataclass(frozen=True)
class LabelledFrame:
    id: str
    file: str  # one camera's, from the dataset's root
    size: Size
    model: str
    threshold: float  # A lower score marks an ignore region.
    shapes: list[list[float]]  # boxes or points
    scores: list[float]
    warnings: list[str]

    @property
    def marks(self) -> list[Mark]:
        return [
            Mark("", tuple(map(marks.number, shape)), score < self.threshold)
            for shape, score in zip(self.shapes, self.scores, strict=True)
        ]


def read_journal(path: Path) -> list[LabelledFrame]:
    """In the order written. A last line that a crash has cut short is left out."""
    frames = []
    for number, line in enumerate(marks.read_bytes(path).split(b"\n")[:-1], 1):
        with marks.expecting("a line of `rgbt label`", f"{path}, line {number}"):
            fields = json.loads(line)
            height, width = map(int, fields["size"])
            frames.append(LabelledFrame(**fields | {"size": (height, width)}))
            if any(len(mark.coordinates) not in (2, 4) for mark in frames[-1].marks):
                raise ValueError("a shape is neither a box nor a point")
    return frames


def add_to_journal(path: Path, frame: LabelledFrame) -> None:
    with path.open("a+b") as file:
        file.seek(max(file.tell() - 1, 0))
        if file.read() not in (b"", b"\n"):
            file.truncate(path.read_bytes().rfind(b"\n") + 1)
        file.write(json.dumps(vars(frame)).encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())


def read_checksums(folder: Path) -> dict[str, list[int]]:
    """Of every version that `rgbt label` has written of each file, which tells them from a person's."""
    if not (path := folder / CHECKSUMS).exists():
        return {}
    with marks.expecting("the checksums of `rgbt label`", path):
        return {name: list(sums) for name, sums in json.loads(marks.read_bytes(path)).items()}


def is_as_written(path: Path, checksums: dict[str, list[int]]) -> bool:
    return path.name in checksums and zlib.crc32(path.read_bytes()) in checksums[path.name]
