"""Splits that are given as lists of names, as in Pascal VOC's ImageSets and Darknet's train.txt."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path

from rgbt_jax.cameras import naming
from rgbt_jax.datasets.folders.frame_index import FrameIndex
from rgbt_jax.datasets.folders.pairing import FilePair
from rgbt_jax.datasets.survey import Survey
from rgbt_jax.labels import marks


@dataclasses.dataclass
class SplitLists:
    files: list[Path]  # all that are such lists, used or not
    splits: dict[FilePair, str] = dataclasses.field(default_factory=dict)


def read_split_lists(
    files: Sequence[Path], frames: Sequence[FilePair], index: FrameIndex, survey: Survey
) -> SplitLists:
    """The listed split of each frame that no folder gives one. Empty unless some are for val or test."""
    lists = SplitLists([path for path in files if _is_list(path, index)])
    if all(frame.split for frame in frames):
        return lists
    # VOC's other folders split the same images differently, for other tasks.
    chosen = [path for path in lists.files if path.parent.name == "Main"] or lists.files
    # Beside train.txt, a list such as person_train.txt or test_day.txt is a selection from it.
    plain = {_split_of(path) for path in chosen if path.stem.isalpha()}
    sources: dict[FilePair, Path] = {}
    for path in sorted(chosen, key=lambda path: _split_of(path) == "test"):
        split = _split_of(path)
        if not split or (split in plain and not path.stem.isalpha()):
            continue
        with survey.collecting():
            for frame in _listed(path, index, survey):
                first = sources.setdefault(frame, path)
                if (other := lists.splits.setdefault(frame, split)) != split:
                    twice = f"{frame.id} is in both {first} and {path}"
                    if "train" in (split, other):
                        survey.say(survey.errors, "listed twice", f"{twice}. Remove it from one.")
                    else:
                        survey.say(survey.warnings, "val and test", f"{twice}, and is kept for val.")
    if set(lists.splits.values()) <= {"train"}:  # as CVAT writes for every export
        lists.splits = {}
    return lists


def _is_list(path: Path, index: FrameIndex) -> bool:
    if path.suffix.lower() != ".txt" or index.named(path.stem):
        return False
    folders = [name.lower() for name in naming.folders_of(path, index.layout.root)]
    named_so = naming.split_in(path.stem) or path.stem.lower() == "trainval"
    # A name with a long number, such as train_0001, is a label file that has lost its image.
    return "imagesets" in folders or bool(named_so and not re.search(r"(?<!\d)(?!20\d\d\D*$)\d\d", path.stem))


def _split_of(path: Path) -> str:
    splits = {naming.split_in(word) for word in re.findall(r"[a-z]+", path.stem.lower())} - {""}
    return splits.pop() if len(splits) == 1 else ""


def _listed(path: Path, index: FrameIndex, survey: Survey) -> list[FilePair]:
    frames, unknown = [], []
    for line in marks.read_text(path).splitlines():
        if not (line := line.strip().strip('"')) or line.startswith("#"):
            continue
        # More fields may follow the name, as in NWPU-Crowd's lists.
        found = (index.find(path, name, any_split=True)[0] for name in (line, re.split(r"[\s,;]", line)[0]))
        if frame := next(filter(None, found), None):
            frames += [] if frame.split else [frame]
        else:
            unknown.append(line)
    if unknown:
        survey.warnings.append(f"{path} lists images that are not there: {naming.some(unknown, 3)}.")
    return frames
