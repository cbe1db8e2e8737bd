"""Finds the label files in a user's folder, and the pair and the camera that each entry is about."""

import collections
import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from rgbt_jax.data import naming
from rgbt_jax.data.images import IMAGE_SUFFIXES
from rgbt_jax.data.labels import yolo
from rgbt_jax.data.labels.json_files import read_json_labels
from rgbt_jax.data.labels.marks import MarkedImage
from rgbt_jax.data.labels.tables import read_table_labels
from rgbt_jax.data.labels.xml_files import read_xml_labels
from rgbt_jax.data.pairing import FilePair
from rgbt_jax.data.survey import Survey
from rgbt_jax.errors import InputError

_READERS = {
    ".json": read_json_labels,
    ".xml": read_xml_labels,
    ".csv": read_table_labels,
    ".tsv": read_table_labels,
    ".txt": yolo.read_yolo_labels,
}
# What labels call a person where they do not say `person`.
_OTHER_WORDS_FOR_PERSON = {"people", "pedestrian", "human", "head", "persons", "heads", "pedestrians"}


@dataclasses.dataclass(frozen=True)
class Found:
    image: MarkedImage
    camera: str  # that the label file's place or the image's name points to; "" where neither does


class _PairIndex:
    def __init__(self, pairs: Sequence[FilePair], root: Path) -> None:
        self.root = root
        self.scenes = {folder for pair in pairs for folder in pair.scene}
        self.by_stem = collections.defaultdict(list)
        for pair in pairs:
            for stem in {pair.stem, naming.composed(pair.rgb.stem), naming.composed(pair.aux.stem)}:
                self.by_stem[stem].append(pair)

    def named(self, stem: str) -> list[FilePair]:
        stem = naming.composed(stem)
        plain = re.sub(r"(?i)[_\-](gt|labels?|points)$", "", stem)
        return next(
            (
                self.by_stem[key]
                for key in (stem, plain, naming.without_camera(plain)[0])
                if key in self.by_stem
            ),
            [],
        )

    def find(self, image: MarkedImage) -> tuple[FilePair | None, str]:
        """The pair and the camera. A path in a label file may be another machine's, so it only breaks ties."""
        here = naming.place_of(naming.folders_of(image.source, self.root))
        written = PurePosixPath(image.image.replace("\\", "/"))
        there = naming.place_of(written.parts[:-1])
        stem = written.stem if written.suffix.lower() in IMAGE_SUFFIXES else written.name or image.source.stem
        split = here.split or (naming.split_in(image.source.stem) if image.image else "")
        scene = self.scenes.intersection(here.scene + there.scene)
        pairs = [
            p for p in self.named(stem) if scene <= set(p.scene) and (not split or p.split in ("", split))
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
        if not _may_hold_labels(path, index):
            continue
        with survey.collecting():
            images = _READERS[path.suffix.lower()](path)
            if not images and path.suffix.lower() in (".csv", ".tsv"):
                survey.notes.append(f"{path} has no columns named x and y, so it is not read as labels.")
            strays = []
            for image in images:
                pair, camera = index.find(image)
                if pair:
                    found[pair].append(Found(_with_class_names(image, class_lists), camera))
                else:
                    strays.append(image.image or path.stem)
            if strays:
                survey.warnings.append(f"{path} labels images that are not in a pair: {naming.some(strays)}.")
    _keep_classes([entry.image for entries in found.values() for entry in entries], classes, survey)
    return found


def _may_hold_labels(path: Path, index: _PairIndex) -> bool:
    if path.suffix.lower() != ".txt":
        return path.suffix.lower() in _READERS
    # Text files are also lists and notes: one counts if it has an image's name or lies in a label folder.
    among_labels = any(name.lower() == "labels" for name in naming.folders_of(path, index.root))
    return not yolo.lists_classes(path) and (among_labels or bool(index.named(path.stem)))


def _class_lists(files: Sequence[Path], survey: Survey) -> dict[Path, dict[str, str]]:
    """YOLO's class names by folder. One split of a dataset keeps them in the folder above."""
    root = survey.root.resolve()
    above = sorted(root.parent.glob("*.*")) if naming.place_of((root.name,)).split else []
    lists = {}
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


def _keep_classes(images: list[MarkedImage], classes: Sequence[str], survey: Survey) -> None:
    names = {name for image in images for name in (*image.classes, *(mark.name for mark in image.marks))}
    present, wanted = {_plain(name) for name in names} - {""}, {_plain(name) for name in classes}
    if wanted == {"person"} and "person" not in present:
        others = present & _OTHER_WORDS_FOR_PERSON
        if present and all(name.isdigit() for name in present):
            others = {"0"}  # as in YOLO's COCO classes
        if len(others) == 1:
            wanted = others
            say = survey.warnings if len(present) > 1 else survey.notes
            say.append(f"No class is named `person`: taking `{min(others)}`. Set data.classes to choose.")
    if present and not wanted & present and not all(name.isdigit() for name in present | wanted):
        survey.errors.append(
            f"No label in {survey.root} is of the class {naming.some(classes)}. The classes there are "
            f"{naming.some(sorted(names - {''}), 30)}: name the ones to count in data.classes or --classes."
        )
    elif len(wanted) > 1 and present and wanted - present:
        survey.warnings.append(f"No label is of the class {naming.some(sorted(wanted - present))}.")
    for image in images:
        image.marks = [mark for mark in image.marks if not mark.name or _plain(mark.name) in wanted]


def _plain(name: str) -> str:
    return naming.composed(name).strip().casefold()
