"""The full check of a data folder: its survey, and every image decoded."""

import collections
import concurrent.futures
import dataclasses
import os
from collections.abc import Iterator
from typing import Any

import tqdm

from rgbt_jax.cameras.images import read_pixels, show_size
from rgbt_jax.cameras.rig import Rig
from rgbt_jax.datasets.dataset import from_survey
from rgbt_jax.datasets.model_labelled import ModelLabels, count_model_labelled
from rgbt_jax.datasets.survey import SPLIT_ORDER, Entry, Survey
from rgbt_jax.examples import Example

_MOST_THREADS = 8


def drop_undecodable(survey: Survey) -> None:
    """A header cannot show that a file is truncated. Such pairs move from their splits to the errors."""

    def failures(entry: Entry) -> list[str]:
        found = Survey(survey.name, survey.root, kinds=survey.kinds)
        for path in entry.files():
            with found.collecting():
                read_pixels(path)
        return found.errors

    with concurrent.futures.ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        for name, entries in survey.splits.items():
            checked = tqdm.tqdm(pool.map(failures, entries), name, len(entries), leave=False, disable=None)
            errors = list(checked)
            survey.errors += [error for messages in errors for error in messages]
            entries[:] = [entry for entry, messages in zip(entries, errors, strict=True) if not messages]


def check_trainable(survey: Survey) -> None:
    """Names what keeps a sound folder from training. Most such folders still serve to evaluate or predict."""
    if survey.errors:
        return
    labelled = [entry for entry in survey.entries() if entry.labelled]
    train, val = (
        [entry for name in names for entry in survey.splits.get(name, []) if entry.labelled]
        for names in (("train", "all"), ("val",))
    )
    if not labelled:
        survey.warnings.append(f"{survey.root} has no labels, so it cannot train a counter or a detector.")
    elif not train:
        survey.warnings.append(f"{survey.root} has no labels in a train split, so it cannot train.")
    elif not any(len(entry.labels.points) for entry in train):
        survey.errors.append(
            f"The training labels in {survey.root} hold no people. Check the export, and the classes."
        )
    elif len(train) < 2 and not val:
        survey.warnings.append(
            f"{survey.root} has labels for one training image, so it cannot train: validation needs another."
        )
    elif val and not any(len(entry.labels.points) for entry in val):
        survey.warnings.append(f"The val labels in {survey.root} hold no people, so they cannot rank models.")


def describe(survey: Survey, *, in_full: bool = False) -> dict[str, Any]:
    entries = survey.entries()
    headers = {
        "rgb": [entry.rgb_header for entry in entries if entry.labels.missing != "rgb"],
        "aux": [entry.aux_header for entry in entries if entry.labels.missing != "aux"],
    }
    problems = survey.errors + survey.warnings
    return {
        "layout": survey.name,
        "partial": survey.partial,
        "only": survey.only,
        "splits": {name: _counts(survey.splits[name]) for name in SPLIT_ORDER if survey.splits.get(name)},
        "cameras": {
            camera: {
                "sizes": dict(collections.Counter(show_size(item.size) for item in items).most_common()),
                "bits": dict(collections.Counter(str(item.bits) for item in items).most_common()),
            }
            for camera, items in headers.items()
        },
        "problems": problems if in_full else survey.summary(problems),
        "notes": survey.notes if in_full else survey.summary(survey.notes),
    }


def _counts(entries: list[Entry]) -> dict[str, int]:
    people = [len(entry.labels.points) + entry.difficult for entry in entries if entry.labelled]
    by_model = count_model_labelled(entry.labels for entry in entries)
    return {
        "pairs": len(entries),
        "people": sum(people),
        "difficult": sum(entry.difficult for entry in entries),
        "most_people": max(people, default=0),
        "empty": people.count(0),
        "unlabelled": len(entries) - len(people),
    } | ({"model_labelled": by_model} if by_model else {})


def titled_sample(survey: Survey, rig: Rig | None, count: int) -> Iterator[tuple[str, Example]]:
    """Pairs from all over every split, as a model would get them."""
    names = [name for name in SPLIT_ORDER if survey.splits.get(name)]
    if not names:
        return
    each = count // len(names)
    chosen = {name: survey.splits[name][:: -(-len(survey.splits[name]) // each)] for name in names}
    dataset = from_survey(dataclasses.replace(survey, splits=chosen), rig)
    for name, split in (*dataset.splits.items(), ("not labelled", dataset.unlabelled)):
        for index, labels in enumerate(split.labels):
            with survey.collecting():
                people = f", {len(labels.points)} people" if name in dataset.splits else ""
                people += ", model-labelled" * isinstance(labels, ModelLabels)
                yield f"{name}: {labels.id}{people}", split[index]
