"""Takes a validation split out of train, keeping neighbouring frames on one side."""

import collections
import zlib

from rgbt_jax.datasets.survey import Entry, Survey


def hold_out_validation(survey: Survey, share: float) -> None:
    """Moves about `share` of the labelled training pairs of each lighting to `val`."""
    train = survey.splits.get("train", [])
    labelled = [entry for entry in train if entry.labelled]
    if len(labelled) < 2:
        return
    by_lighting = collections.defaultdict(list)
    for entry in labelled:
        by_lighting[entry.labels.lighting].append(entry)
    chosen = [entry for entries in by_lighting.values() for entry in _choose(entries, share)]
    held = {entry.rgb for entry in chosen or labelled[-1:]}
    survey.splits["train"] = [entry for entry in train if entry.rgb not in held]
    survey.splits["val"] = [*survey.splits.get("val", []), *(entry for entry in train if entry.rgb in held)]
    survey.notes.append(f"No validation split: holding out {len(held)} of {len(labelled)} training pairs.")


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
