"""Cross-validation: divides the labelled frames into folds that keep neighbouring frames together."""

import collections
from collections.abc import Sequence

import numpy as np
from jaxtyping import Int

from rgbt_jax.datasets.holdout import original_of
from rgbt_jax.datasets.survey import Entry, Survey
from rgbt_jax.errors import InputError


def take_fold(survey: Survey, folds: int, fold: int) -> None:
    """Makes one fold of train and val the test split, and the rest train. The folder's own test is unused."""
    pool = [*survey.splits.get("train", []), *survey.splits.get("val", [])]
    labelled = [entry for entry in pool if entry.labelled]
    numbers = _fold_numbers(labelled, folds) if len(labelled) >= folds else np.zeros(0, int)
    if len(set(numbers.tolist())) < folds:
        raise InputError(
            f"{survey.root} has too few labelled frames, {len(labelled)}, for {folds} folds. "
            "Lower data.folds."
        )
    if unused := survey.splits.get("test"):
        survey.notes.append(f"Cross-validation leaves out the {len(unused)} frames of the test split.")
    held = {entry.rgb for entry, number in zip(labelled, numbers, strict=True) if number == fold}
    survey.splits = {
        "train": [entry for entry in pool if entry.rgb not in held],
        "test": [entry for entry in pool if entry.rgb in held],
    }
    survey.notes.append(f"Fold {fold} (0 to {folds - 1}) tests on {len(held)} of {len(labelled)} frames.")


def _fold_numbers(entries: Sequence[Entry], folds: int) -> Int[np.ndarray, " frames"]:
    """Whole recordings if they make even folds, else stretches; in either case with people in every fold."""
    peopled = np.array([len(entry.labels.points) > 0 for entry in entries])
    sizes = collections.Counter(entry.recording for entry in entries)
    totals, fold_of = np.zeros(folds, int), {}
    for name, size in sizes.most_common():
        fold_of[name] = int(totals.argmin())
        totals[fold_of[name]] += size
    candidates = [np.array([fold_of[entry.recording] for entry in entries])]
    candidates = candidates if totals.max() <= 2 * totals.min() else []
    candidates.append(_stretches(len(entries), folds))
    if peopled.sum() >= folds:
        apart = np.zeros(len(entries), int)
        apart[peopled], apart[~peopled] = (
            _stretches(peopled.sum(), folds),
            _stretches((~peopled).sum(), folds),
        )
        candidates = [numbers for numbers in (*candidates, apart) if len(set(numbers[peopled])) == folds]
    first: dict[str, int] = {}
    return np.array(
        [first.setdefault(original_of(e), n) for e, n in zip(entries, candidates[0], strict=True)]
    )


def _stretches(count: int, folds: int) -> Int[np.ndarray, " frames"]:
    return np.arange(count) * folds // max(count, 1)
