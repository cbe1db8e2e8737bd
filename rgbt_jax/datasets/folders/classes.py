"""Decides which of the labels' classes count as people."""

import collections
import dataclasses
from collections.abc import Sequence

from rgbt_jax.cameras import naming
from rgbt_jax.datasets.survey import Survey
from rgbt_jax.labels.marks import UNSURE, WORDS_FOR_PERSON, MarkedImage, plain_class

_TO_CHOOSE = "Name the classes to count in data.classes (--classes for `rgbt check`)."


def keep_classes(images: Sequence[MarkedImage], classes: Sequence[str], survey: Survey) -> None:
    """Removes the marks of other classes from the images. `unsure` marks an ignore region."""
    for image in images:
        image.marks = [
            dataclasses.replace(mark, name="", ignore=True) if plain_class(mark.name) == UNSURE else mark
            for mark in image.marks
        ]
    _keep_named([image for image in images if image.classes or not image.fractions], classes, survey)
    _keep_numbered([image for image in images if image.fractions and not image.classes], classes, survey)


def _keep_named(images: list[MarkedImage], classes: Sequence[str], survey: Survey) -> None:
    names = {name for image in images for name in (*image.classes, *(mark.name for mark in image.marks))}
    present, wanted = (
        {plain_class(name) for name in names} - {"", UNSURE},
        {plain_class(name) for name in classes},
    )
    # One number is the only class that there is, whatever it stands for.
    likely = present if len(present) == 1 and min(present).isdigit() else present & WORDS_FOR_PERSON
    if wanted == {"person"} and "person" not in present and len(likely) == 1:
        wanted = likely
        survey.notes.append(f"No class is named `person`: taking `{min(wanted)}`. {_TO_CHOOSE}")
    if present and wanted - present:
        (survey.warnings if wanted & present else survey.errors).append(
            f"No label in {survey.root} is of the class {naming.some(sorted(wanted - present))}. "
            f"The classes there are {naming.some(sorted(names - {''}), 30)}. {_TO_CHOOSE}"
        )
    _keep(images, wanted, survey)


def _keep_numbered(images: list[MarkedImage], classes: Sequence[str], survey: Survey) -> None:
    """YOLO files without a list of names. As in the usual pretrained models, class 0 is a person."""
    present = {mark.name for image in images for mark in image.marks}
    wanted = {"0" if plain_class(name) == "person" else plain_class(name) for name in classes}
    unnamed = f"{survey.root} has YOLO classes {naming.some(sorted(present))}, and no classes.txt"
    if present and not all(name.isdigit() for name in wanted):
        survey.errors.append(f"{unnamed}. Add one, or give the classes to count by number.")
    elif present - wanted and "person" in map(plain_class, classes):
        survey.warnings.append(f"{unnamed}: taking 0 for a person. {_TO_CHOOSE}")
    _keep(images, wanted, survey)


def _keep(images: list[MarkedImage], wanted: set[str], survey: Survey) -> None:
    """Names the other classes, so that a misspelt one does not vanish unseen."""
    counts = collections.Counter(mark.name for image in images for mark in image.marks)
    others = {name: count for name, count in counts.most_common() if name and plain_class(name) not in wanted}
    if others:
        listed = naming.some((f"{name!r} ({count})" for name, count in others.items()), 30)
        survey.notes.append(f"Labels of other classes do not count: {listed}.")
    for image in images:
        image.marks = [mark for mark in image.marks if mark.name not in others]
