"""Takes a validation split out of train, keeping neighbouring frames on one side."""

import collections
import itertools
import zlib

import numpy as np
from jaxtyping import Float

from rgbt_jax.cameras import tool_names
from rgbt_jax.datasets.model_labelled import ModelLabels
from rgbt_jax.datasets.survey import Entry, Survey

# How far validation's people per frame may be from the whole set's, as a share.
_LIKE = 0.2
_FEWEST_TO_VALIDATE = 30  # corrected frames


def hold_out_validation(survey: Survey, share: float, *, balanced: bool = False) -> None:
    """Moves about `share` of the labelled training pairs of each lighting to `val`.

    `balanced` also gives it about that share of the people. The benchmarks' splits are fixed without it.
    """
    train = survey.splits.get("train", [])
    labelled, share = _candidates([entry for entry in train if entry.labelled], share)
    if len(labelled) < 2:
        return
    by_lighting = collections.defaultdict(list)
    for entry in labelled:
        by_lighting[entry.labels.lighting].append(entry)
    choose = _choose_balanced if balanced else _choose
    chosen = [entry for entries in by_lighting.values() for entry in choose(entries, share)] or labelled[-1:]
    held = {entry.rgb for entry in (_with_people_on_both_sides(chosen, labelled) if balanced else chosen)}
    survey.splits["train"] = [entry for entry in train if entry.rgb not in held]
    survey.splits["val"] = [*survey.splits.get("val", []), *(entry for entry in train if entry.rgb in held)]
    survey.notes.append(f"No validation split: holding out {len(held)} of {len(labelled)} training frames.")


def _candidates(labelled: list[Entry], share: float) -> tuple[list[Entry], float]:
    """Beside a model's labels, a person's validate only if there are enough to train on as well."""
    by_model = [entry for entry in labelled if isinstance(entry.labels, ModelLabels)]
    by_person = [entry for entry in labelled if not isinstance(entry.labels, ModelLabels)]
    if by_model and len(by_person) >= 2 * _FEWEST_TO_VALIDATE:
        return by_person, max(share, _FEWEST_TO_VALIDATE / len(by_person))
    return by_model if len(by_model) > len(by_person) else labelled, share


def original_of(entry: Entry) -> str:
    """Equal for Roboflow's augmented copies of one photograph, and for nothing else."""
    path = entry.rgb
    return str(path.parent / tool_names.without_hash(path.stem) if ".rf." in path.name else path)


def _choose(entries: list[Entry], share: float) -> list[Entry]:
    """Whole recordings where some are small enough, and otherwise the last stretch of frames."""
    recordings = collections.defaultdict(list)
    for entry in entries:
        recordings[entry.recording].append(entry)
    # A recording of empty scenes, such as CVC-14's negatives, cannot tell models apart.
    peopled = {
        name: frames for name, frames in recordings.items() if any(len(e.labels.points) for e in frames)
    }
    candidates = peopled or recordings
    target = share * len(entries)
    chosen: list[Entry] = []
    # The order of a hash is the same everywhere, and does not favour the first or the last recordings.
    for name in sorted(candidates, key=lambda name: zlib.crc32(ascii(name).encode())):
        if abs(len(chosen) + len(recordings[name]) - target) < abs(len(chosen) - target):
            chosen += recordings[name]
    if len(chosen) >= target / 2:
        return chosen
    smallest = min(candidates.values(), key=len)
    if len(recordings) > 1 and not chosen and len(smallest) <= len(entries) / 3:
        return smallest
    return entries[len(entries) - round(target) :]


def _choose_balanced(entries: list[Entry], share: float) -> list[Entry]:
    """The choice with the fewest cuts between neighbours that is like the whole, or else the most like it."""
    chosen, target = _choose(entries, share), round(share * len(entries))
    people = _people(entries)
    if not chosen or not people:
        return chosen

    def unlikeness(frames: list[Entry]) -> float:
        if not target / 2 <= len(frames) < len(entries) or len(frames) > max(2 * target, len(chosen)):
            return np.inf
        return abs(_people(frames) / len(frames) / (people / len(entries)) - 1)

    recordings = [list(frames) for _, frames in itertools.groupby(entries, lambda entry: entry.recording)]
    best = chosen
    for length in (len(entries), target, target // 2, target // 4, target // 8):
        if unlikeness(best) <= _LIKE:
            break
        step = max(length, 1)
        stretches = [frames[i : i + step] for frames in recordings for i in range(0, len(frames), step)]
        amounts = np.array([(len(frames) / len(entries), _people(frames) / people) for frames in stretches])
        picked = [entry for index in _adding_up_to(amounts, share) for entry in stretches[index]]
        best = min(best, picked, key=unlikeness)
    return best


def _adding_up_to(amounts: Float[np.ndarray, "rows 2"], total: float) -> list[int]:
    """Rows whose sums are near `total` in both columns: picked greedily, then each swapped for a better."""
    free, picked, gap = np.ones(len(amounts), bool), [], np.full(2, total)

    def nearest(wanted: Float[np.ndarray, " 2"]) -> int:
        return int(np.where(free, ((amounts - wanted) ** 2).sum(axis=1), np.inf).argmin())

    while free.any() and amounts[free, 0].min() < 2 * gap[0]:
        # Each pick aims at its part of what is lacking, or the most crowded rows would always come first.
        picked.append(nearest(gap * min(1, amounts[free, 0].mean() / gap[0])))
        free[picked[-1]], gap = False, gap - amounts[picked[-1]]
    for place, row in enumerate(picked):
        free[row], gap = True, gap + amounts[row]
        picked[place] = nearest(gap)
        free[picked[place]], gap = False, gap - amounts[picked[place]]
    return picked


def _with_people_on_both_sides(chosen: list[Entry], entries: list[Entry]) -> list[Entry]:
    """Mends a choice among few frames with people. If only one has any, training gets it."""
    held = set(map(original_of, chosen))
    peopled = list(dict.fromkeys(original_of(entry) for entry in entries if len(entry.labels.points)))
    if len(peopled) > 1 and held.isdisjoint(peopled):
        held.add(peopled[-1])
    if peopled and held.issuperset(peopled):
        held.remove(peopled[0])
    others = [entry for entry in entries if original_of(entry) not in peopled[:1]]
    return [entry for entry in entries if original_of(entry) in held] or others[-1:] or chosen


def _people(entries: list[Entry]) -> int:
    return sum(len(entry.labels.points) for entry in entries)
