"""What a data folder holds and what is wrong with it, from its headers and label files alone."""

import collections
import contextlib
import dataclasses
import hashlib
import logging
import traceback
import zlib
from collections.abc import Hashable, Iterator
from pathlib import Path

import numpy as np

from rgbt_jax.cameras.images import Header, read_header
from rgbt_jax.errors import InputError
from rgbt_jax.examples import Labels

SPLIT_ORDER = ("train", "val", "test", "all")
_MOST_SHOWN = 20
_MOST_OF_A_KIND = 3
_LONGEST, _LONGEST_IN_ALL = 1000, 4000  # characters


@dataclasses.dataclass(frozen=True)
class Entry:
    """A frame of one camera has its file on both sides, and `labels.missing` names the absent one."""

    rgb: Path
    aux: Path
    rgb_header: Header
    aux_header: Header
    labels: Labels
    labelled: bool = True  # False is "nobody looked", which is not "nobody is there"
    recording: str = ""  # frames of one recording are near copies
    difficult: int = 0  # people whose labels say so, and whose boxes are therefore ignore regions

    @classmethod
    def unlabelled(cls, name: str, rgb: Path, aux: Path, lighting: str = "", recording: str = "") -> "Entry":
        header = read_header(rgb)
        labels = Labels(name, header.size, np.zeros((0, 2), np.float32), lighting=lighting)
        return cls(rgb, aux, header, header if aux == rgb else read_header(aux), labels, False, recording)

    def files(self) -> list[Path]:
        return list(dict.fromkeys((self.rgb, self.aux)))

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
    only: str = ""  # as in Cameras
    unnamed: bool = False
    kinds: dict[str, Hashable] = dataclasses.field(default_factory=dict)  # of the messages that can repeat

    @contextlib.contextmanager
    def collecting(self) -> Iterator[None]:
        """Records an InputError and goes on, so that one pass finds every bad file."""
        try:
            yield
        except InputError as error:
            self.say(self.errors, _origin(error), str(error))

    def say(self, messages: list[str], kind: Hashable, message: str) -> None:
        """Adds to the errors, warnings or notes a message of which every file may bring one."""
        messages.append(message)
        self.kinds[message] = kind

    def summary(self, messages: list[str]) -> list[str]:
        """Gives one line, with a count and an example, to a mistake that is made many times."""
        by_kind = collections.defaultdict(list)
        for message in dict.fromkeys(messages):
            by_kind[self.kinds.get(message, message)].append(message)
        lines = []
        for alike in by_kind.values():
            many = len(alike) > _MOST_OF_A_KIND
            lines += [f"{len(alike)} times, such as: {alike[0]}"] if many else alike
        return lines

    def add(self, split: str, entry: Entry) -> None:
        self.splits.setdefault(split, []).append(entry)

    def entries(self) -> list[Entry]:
        return [entry for name in SPLIT_ORDER for entry in self.splits.get(name, [])]

    def report(self) -> None:
        """Logs the notes and warnings, and raises the errors as one."""
        logger = logging.getLogger(__name__)
        for note in self.summary(self.notes):
            logger.info(self._first([note]))
        if self.warnings:
            logger.warning(self._first(self.summary(self.warnings)))
        if self.errors:
            raise InputError(self._first(self.summary(self.errors)))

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
            for content in map(Path.read_bytes, entry.files()):
                digest.update(f"{len(content)} {zlib.crc32(content)} ".encode())
        return digest.hexdigest()

    def fingerprint(self, image_digest: str) -> str:
        digest = hashlib.sha256(f"{image_digest} {self.partial}".encode())
        for name in SPLIT_ORDER:
            for entry in self.splits.get(name, []):
                labels = entry.labels
                digest.update(ascii((name, labels.id, labels.lighting, entry.labelled)).encode())
                digest.update(labels.missing.encode() + labels.points.tobytes())
                for boxes in filter(None, (labels.boxes, labels.aux_boxes)):
                    digest.update(boxes.xyxy.tobytes() + boxes.ignore.tobytes() + boxes.occlusion.tobytes())
        return digest.hexdigest()[:16]


def _origin(error: BaseException | None) -> Hashable:
    """The lines that raised an error and its causes. Messages differ in names and values; these do not."""
    if error is None:
        return None
    lines = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    return tuple(lines[-1:]), _origin(error.__context__)
