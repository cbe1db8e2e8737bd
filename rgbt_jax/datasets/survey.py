"""What a data folder holds and what is wrong with it, from its headers and label files alone."""

import contextlib
import dataclasses
import hashlib
import logging
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rgbt_jax.cameras.images import Header, read_header
from rgbt_jax.errors import InputError
from rgbt_jax.examples import Labels

SPLIT_ORDER = ("train", "val", "test", "all")
_MOST_SHOWN = 20
_LONGEST, _LONGEST_IN_ALL = 1000, 4000  # characters


@dataclasses.dataclass(frozen=True)
class Entry:
    rgb: Path
    aux: Path
    rgb_header: Header
    aux_header: Header
    labels: Labels
    labelled: bool = True  # False is "nobody looked", which is not "nobody is there"
    recording: str = ""  # frames of one recording are near copies

    @classmethod
    def unlabelled(cls, name: str, rgb: Path, aux: Path, lighting: str = "", recording: str = "") -> "Entry":
        header = read_header(rgb)
        labels = Labels(name, header.size, np.zeros((0, 2), np.float32), lighting=lighting)
        return cls(rgb, aux, header, read_header(aux), labels, False, recording)

    def with_labels(self, **fields: object) -> "Entry":
        labels = dataclasses.replace(self.labels, **fields)  # type: ignore[arg-type]
        return dataclasses.replace(self, labels=labels, labelled=True)


@dataclasses.dataclass
class Survey:
    """`errors` stop a run. `warnings` name what was left out or mended, and `notes` what was assumed."""

    name: str
    root: Path
    splits: dict[str, list[Entry]] = dataclasses.field(default_factory=dict)
    errors: list[str] = dataclasses.field(default_factory=list)
    warnings: list[str] = dataclasses.field(default_factory=list)
    notes: list[str] = dataclasses.field(default_factory=list)
    depth: bool = False
    partial: bool = False

    @contextlib.contextmanager
    def collecting(self) -> Iterator[None]:
        """Records an InputError and goes on, so that one pass finds every bad file."""
        try:
            yield
        except InputError as error:
            self.errors.append(str(error))

    def add(self, split: str, entry: Entry) -> None:
        self.splits.setdefault(split, []).append(entry)

    def entries(self) -> list[Entry]:
        return [entry for name in SPLIT_ORDER for entry in self.splits.get(name, [])]

    def report(self) -> None:
        """Logs the notes and warnings, and raises the errors as one."""
        logger = logging.getLogger(__name__)
        for note in self.notes:
            logger.info(self._first([note]))
        if self.warnings:
            logger.warning(self._first(self.warnings))
        if self.errors:
            raise InputError(self._first(self.errors))

    def _first(self, messages: list[str]) -> str:
        shown = [
            text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..." for text in messages[:_MOST_SHOWN]
        ]
        while sum(map(len, shown)) > _LONGEST_IN_ALL:
            shown.pop()
        return "\n".join(
            shown if shown == messages else [*shown, f"`rgbt check {self.root}` lists the rest."]
        )

    def image_digest(self) -> str:
        """Follows the images' bytes, and neither their place nor their dates."""
        digest = hashlib.sha256()
        for entry in self.entries():
            for content in (entry.rgb.read_bytes(), entry.aux.read_bytes()):
                digest.update(f"{len(content)} {zlib.crc32(content)} ".encode())
        return digest.hexdigest()

    def fingerprint(self, image_digest: str) -> str:
        digest = hashlib.sha256(f"{image_digest} {self.partial}".encode())
        for name in SPLIT_ORDER:
            for entry in self.splits.get(name, []):
                labels = entry.labels
                digest.update(ascii((name, labels.id, labels.lighting, entry.labelled)).encode())
                digest.update(labels.points.tobytes())
                for boxes in filter(None, (labels.boxes, labels.aux_boxes)):
                    digest.update(boxes.xyxy.tobytes() + boxes.ignore.tobytes() + boxes.occlusion.tobytes())
        return digest.hexdigest()[:16]
