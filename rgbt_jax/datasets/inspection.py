"""The full check of a data folder: its survey, and every image decoded."""

import collections
import concurrent.futures
import os
from collections.abc import Iterator
from typing import Any

import tqdm

from rgbt_jax.cameras.images import read_pixels, show_size
from rgbt_jax.cameras.rig import Rig
from rgbt_jax.datasets.dataset import from_survey
from rgbt_jax.datasets.survey import SPLIT_ORDER, Entry, Survey
from rgbt_jax.examples import Example

_MOST_THREADS = 8


def drop_undecodable(survey: Survey) -> None:
    """A header cannot show that a file is truncated. Such pairs move from their splits to the errors."""

    def failures(entry: Entry) -> list[str]:
        found = Survey(survey.name, survey.root)
        for path in (entry.rgb, entry.aux):
            with found.collecting():
                read_pixels(path)
        return found.errors

    with concurrent.futures.ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        for name, entries in survey.splits.items():
            checked = tqdm.tqdm(pool.map(failures, entries), name, len(entries), leave=False, disable=None)
            errors = list(checked)
            survey.errors += [error for messages in errors for error in messages]
            entries[:] = [entry for entry, messages in zip(entries, errors, strict=True) if not messages]


def describe(survey: Survey) -> dict[str, Any]:
    entries = survey.entries()
    headers = {"rgb": [entry.rgb_header for entry in entries], "aux": [entry.aux_header for entry in entries]}
    return {
        "layout": survey.name,
        "partial": survey.partial,
        "splits": {name: _counts(survey.splits[name]) for name in SPLIT_ORDER if survey.splits.get(name)},
        "cameras": {
            camera: {
                "sizes": dict(collections.Counter(show_size(item.size) for item in items).most_common()),
                "bits": dict(collections.Counter(str(item.bits) for item in items).most_common()),
            }
            for camera, items in headers.items()
        },
        "problems": survey.errors + survey.warnings,
        "notes": survey.notes,
    }


def _counts(entries: list[Entry]) -> dict[str, int]:
    people = [len(entry.labels.points) for entry in entries if entry.labelled]
    return {
        "pairs": len(entries),
        "people": sum(people),
        "most_people": max(people, default=0),
        "empty": people.count(0),
        "unlabelled": len(entries) - len(people),
    }


def titled_sample(survey: Survey, rig: Rig | None, count: int) -> Iterator[tuple[str, Example]]:
    """Pairs from all over every split, as a model would get them."""
    names = [name for name in SPLIT_ORDER if survey.splits.get(name)]
    if not names:
        return
    each = count // len(names)
    chosen = {name: survey.splits[name][:: -(-len(survey.splits[name]) // each)] for name in names}
    dataset = from_survey(Survey(survey.name, survey.root, chosen, depth=survey.depth), rig)
    for name, split in (*dataset.splits.items(), ("not labelled", dataset.unlabelled)):
        for index, labels in enumerate(split.labels):
            with survey.collecting():
                people = f", {len(labels.points)} people" if name in dataset.splits else ""
                yield f"{name}: {labels.id}{people}", split[index]
