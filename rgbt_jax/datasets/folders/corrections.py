"""In a folder from `rgbt label`, a person's labels take the place of the model's, frame by frame."""

import collections
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rgbt_jax.cameras import naming
from rgbt_jax.datasets.folders.frame_index import FrameIndex
from rgbt_jax.datasets.folders.label_finding import Found
from rgbt_jax.datasets.folders.layout import is_image
from rgbt_jax.datasets.folders.pairing import FilePair
from rgbt_jax.datasets.survey import Survey
from rgbt_jax.labels import model_labels
from rgbt_jax.labels.marks import Mark, MarkedImage

# For each frame, the labels of every model that has seen it. The latest are last.
Rounds = dict[FilePair, list[MarkedImage]]

_ROUNDING = 0.6  # pixels
_SUSPICIOUSLY_EMPTIED = 10


def set_apart(files: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """The journals, and the files to read as usual: not the pictures and exports made for correcting."""
    journals = [path for path in files if path.parts[-2:] == (model_labels.FOLDER, model_labels.JOURNAL)]
    for folder in (journal.parent for journal in journals):
        checksums, returned = model_labels.read_checksums(folder), folder.with_name(model_labels.CORRECTIONS)
        own = {folder / name for name in (model_labels.JOURNAL, model_labels.CHECKSUMS, model_labels.RIG)}
        files = [
            path
            for path in files
            if path not in own
            and not (path.parent == folder and model_labels.is_as_written(path, checksums))
            and not ((path.is_relative_to(folder) or path.is_relative_to(returned)) and is_image(path))
        ]
    return journals, list(files)


def read_rounds(journals: Sequence[Path], index: FrameIndex, survey: Survey) -> Rounds:
    """A frame that the user has deleted is passed over."""
    rounds = collections.defaultdict(list)
    for path in journals:
        with survey.collecting():
            for row in model_labels.read_journal(path):
                if frame := index.find(path, row.file, any_split=True)[0]:
                    rounds[frame].append(MarkedImage(path, row.file, row.size, row.marks))
    return dict(rounds)


def add_model_labels(found: dict[FilePair, list[Found]], rounds: Rounds, survey: Survey) -> set[FilePair]:
    """Returns the frames that are still model-labelled.

    CVAT exports every frame, seen or not. So labels that come back unchanged are kept, but not as a person's.
    """
    by_model, emptied = set(), []
    for frame, images in rounds.items():
        returned = found.get(frame, [])
        changed = [item for item in returned if not any(_same(item.image, image) for image in images)]
        found[frame] = changed or returned[:1] or [Found(images[-1], "")]
        if not changed:
            by_model.add(frame)
        elif not changed[0].image.marks and not all(mark.ignore for mark in images[-1].marks):
            emptied.append(changed[0].image.source)
    if rounds:
        survey.notes.append(
            f"{len(by_model)} frames are model-labelled, and a person labelled {len(found) - len(by_model)}."
        )
    if len(emptied) >= max(_SUSPICIOUSLY_EMPTIED, (len(rounds) - len(by_model)) / 2):
        survey.warnings.append(
            f"{naming.some(dict.fromkeys(emptied), 3)}: {len(emptied)} frames hold nobody, where the model "
            "found people. That wins. If nobody looked at those frames, export only the ones that were done."
        )
    return by_model


def _same(returned: MarkedImage, given: MarkedImage) -> bool:
    assert given.size
    scale = np.tile(given.size[::-1], 2) if returned.fractions else np.ones(4)

    def was_given(mark: Mark) -> bool:
        place = np.multiply(mark.coordinates, scale[: len(mark.coordinates)])
        return any(
            (other.ignore, len(other.coordinates)) == (mark.ignore, len(place))
            and np.abs(place - other.coordinates).max() <= _ROUNDING
            for other in given.marks
        )

    return len(returned.marks) == len(given.marks) and all(map(was_given, returned.marks))
