"""Finds the label files in a user's folder, and the pair and the camera that each entry is about."""

import collections
import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from rgbt_jax.cameras import naming
from rgbt_jax.cameras.images import IMAGE_SUFFIXES
from rgbt_jax.datasets.folders.pairing import FilePair
from rgbt_jax.datasets.survey import Survey
from rgbt_jax.errors import InputError
from rgbt_jax.labels import yolo
from rgbt_jax.labels.json_files import read_json_labels
from rgbt_jax.labels.marks import MarkedImage
from rgbt_jax.labels.tables import read_table_labels
from rgbt_jax.labels.xml_files import read_xml_labels

# What labels call a person where they do not say `person`.
_OTHER_WORDS_FOR_PERSON = {"people", "pedestrian", "human", "head", "persons", "heads", "pedestrians"}
_TO_CHOOSE = "Name the classes to count in data.classes (--classes for `rgbt check`)."


@dataclasses.dataclass(frozen=True)
class Found:
    image: MarkedImage
    camera: str  # that the label file's place or the image's name points to; "" where neither does


class _PairIndex:
    def __init__(self, pairs: Sequence[FilePair], root: Path) -> None:
        self.root = root
        self.scenes = {folder for pair in pairs for folder in pair.scene}
        self.by_stem: dict[str, list[FilePair]] = collections.defaultdict(list)
        self.by_number: dict[str, list[FilePair]] = collections.defaultdict(list)
        for pair in pairs:
            for stem in {pair.stem, naming.composed(pair.rgb.stem), naming.composed(pair.aux.stem)}:
                self.by_stem[stem].append(pair)
            if pair.stem.isdigit():
                self.by_number[pair.stem.lstrip("0") or "0"].append(pair)

    def named(self, stem: str) -> list[FilePair]:
        stem = naming.composed(stem)
        plain = re.sub(r"(?i)[_\-](gt|labels?|points)$", "", stem)
        keys = (stem, plain, naming.without_camera(plain)[0])
        return next((self.by_stem[key] for key in keys if key in self.by_stem), [])

    def find(self, image: MarkedImage) -> tuple[FilePair | None, str]:
        """The pair and the camera. A path inside a label file may be another machine's."""
        here = naming.place_of(naming.folders_of(image.source, self.root))
        written = PurePosixPath(image.image.replace("\\", "/"))
        there = naming.place_of(written.parts[:-1])
        stem = written.stem if written.suffix.lower() in IMAGE_SUFFIXES else written.name or image.source.stem
        split = here.split or (naming.split_in(image.source.stem) if image.image else "")
        scene = self.scenes.intersection(here.scene + there.scene)
        pairs = self.named(stem) or self.by_number.get(image.image, [])  # Spreadsheets save 0042 as 42.
        pairs = [
            pair for pair in pairs if scene <= set(pair.scene) and (not split or pair.split in ("", split))
        ]
        if len(pairs) > 1:
            pairs = [pair for pair in pairs if pair.split == there.split] or pairs
        if len(pairs) > 1:
            pairs = [pair for pair in pairs if set(pair.scene) == scene] or pairs
        if len(pairs) > 1:
            raise InputError(
                f"{image.source} labels `{stem}`, which may be {naming.some(pair.rgb for pair in pairs)}. "
                "Move the file into that image's folder, or name the image with its folder."
            )
        return pairs[0] if pairs else None, naming.without_camera(stem)[1] or there.camera or here.camera


def find_labels(
    files: Sequence[Path], pairs: Sequence[FilePair], classes: Sequence[str], survey: Survey
) -> dict[FilePair, list[Found]]:
    """Each pair's label entries, with only the marks of `classes`."""
    index = _PairIndex(pairs, survey.root)
    class_lists = _class_lists(files, survey)
    found = collections.defaultdict(list)
    for path in files:
        with survey.collecting():
            strays = []
            for image in _read(path, index, survey):
                image = _with_class_names(image, class_lists)
                pair, camera = index.find(image)
                if pair:
                    found[pair].append(Found(image, camera))
                else:
                    strays.append(image.image or path.stem)
            if strays:
                survey.warnings.append(f"{path} labels images that are not in a pair: {naming.some(strays)}.")
    images = [entry.image for entries in found.values() for entry in entries]
    _keep_named([image for image in images if image.classes or not image.fractions], classes, survey)
    _keep_numbered([image for image in images if image.fractions and not image.classes], classes, survey)
    return found


def _read(path: Path, index: _PairIndex, survey: Survey) -> list[MarkedImage]:
    """Empty for a file that holds no labels."""
    suffix = path.suffix.lower()
    if suffix == ".json":
        return read_json_labels(path)
    if suffix == ".xml":
        return read_xml_labels(path)
    if suffix in (".csv", ".tsv"):
        if not (images := read_table_labels(path, named_after_image=bool(index.named(path.stem)))):
            survey.notes.append(f"{path} has no rows under the headings x and y, so it gives no labels.")
        return images
    if suffix != ".txt" or yolo.lists_classes(path):
        return []
    # Text files are also lists and notes, so only one with an image's name is read.
    if index.named(path.stem):
        return yolo.read_yolo_labels(path)
    among_labels = any(name.lower() == "labels" for name in naming.folders_of(path, index.root))
    return [MarkedImage(path)] if among_labels else []


def _class_lists(files: Sequence[Path], survey: Survey) -> dict[Path, dict[str, str]]:
    """YOLO's class names by folder. One split of a dataset keeps them in the folder above."""
    root = survey.root.resolve()
    above = sorted(root.parent.glob("*.*")) if naming.place_of((root.name,)).split else []
    lists: dict[Path, dict[str, str]] = {}
    for path in filter(yolo.lists_classes, (*files, *above)):
        with survey.collecting():
            if names := yolo.read_class_names(path):
                lists.setdefault(path.parent, names)
    return lists


def _with_class_names(image: MarkedImage, class_lists: dict[Path, dict[str, str]]) -> MarkedImage:
    if not image.fractions or not class_lists:
        return image
    nearest = next(
        (folder for folder in image.source.parents if folder in class_lists), next(iter(class_lists))
    )
    names = class_lists[nearest]
    if unknown := {mark.name for mark in image.marks} - names.keys():
        raise InputError(
            f"{image.source} uses class {naming.some(sorted(unknown))}, which the list of names in {nearest} "
            "lacks. Add it there; classes count from 0."
        )
    marks = [dataclasses.replace(mark, name=names[mark.name]) for mark in image.marks]
    return dataclasses.replace(image, marks=marks, classes=tuple(names.values()))


def _keep_named(images: list[MarkedImage], classes: Sequence[str], survey: Survey) -> None:
    names = {name for image in images for name in (*image.classes, *(mark.name for mark in image.marks))}
    present, wanted = {_plain(name) for name in names} - {""}, {_plain(name) for name in classes}
    if wanted == {"person"} and "person" not in present and len(present & _OTHER_WORDS_FOR_PERSON) == 1:
        wanted = present & _OTHER_WORDS_FOR_PERSON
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
    wanted = {"0" if _plain(name) == "person" else _plain(name) for name in classes}
    unnamed = f"{survey.root} has YOLO classes {naming.some(sorted(present))}, and no classes.txt"
    if present and not all(name.isdigit() for name in wanted):
        survey.errors.append(f"{unnamed}. Add one, or give the classes to count by number.")
    elif present - wanted and "person" in map(_plain, classes):
        survey.warnings.append(f"{unnamed}: taking 0 for a person. {_TO_CHOOSE}")
    _keep(images, wanted, survey)


def _keep(images: list[MarkedImage], wanted: set[str], survey: Survey) -> None:
    """Names the other classes, so that a misspelt one does not vanish unseen."""
    counts = collections.Counter(mark.name for image in images for mark in image.marks)
    others = {name: count for name, count in counts.most_common() if name and _plain(name) not in wanted}
    if others:
        listed = naming.some((f"{name!r} ({count})" for name, count in others.items()), 30)
        survey.notes.append(f"Labels of other classes do not count: {listed}.")
    for image in images:
        image.marks = [mark for mark in image.marks if mark.name not in others]


def _plain(name: str) -> str:
    return naming.composed(name).strip().casefold()
