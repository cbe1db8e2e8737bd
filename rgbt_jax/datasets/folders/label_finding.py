"""Reads the label files in a user's folder, and finds the frame and the camera that each entry is about."""

import collections
import dataclasses
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from rgbt_jax.cameras import naming
from rgbt_jax.datasets.folders.classes import keep_classes
from rgbt_jax.datasets.folders.frame_index import FrameIndex
from rgbt_jax.datasets.folders.pairing import FilePair
from rgbt_jax.datasets.survey import Survey
from rgbt_jax.errors import InputError
from rgbt_jax.labels import arrays, yolo
from rgbt_jax.labels.json_files import read_json_labels
from rgbt_jax.labels.marks import MarkedImage
from rgbt_jax.labels.tables import read_table_labels
from rgbt_jax.labels.xml_files import read_xml_labels

_ClassLists = dict[Path, yolo.ClassList]  # by their folders


@dataclasses.dataclass(frozen=True)
class Found:
    image: MarkedImage
    camera: str  # that the label file's place or the image's name points to; "" where neither does


def find_labels(
    files: Sequence[Path],
    frames: Sequence[FilePair],
    index: FrameIndex,
    classes: Sequence[str],
    survey: Survey,
) -> tuple[dict[FilePair, list[Found]], list[Path]]:
    """Each frame's label entries, with only the marks of `classes`; and the files that gave none."""
    all_lists = _class_lists(files, survey)
    class_lists = {item.path.parent: item for item in reversed(all_lists)}
    found: dict[FilePair, list[Found]] = collections.defaultdict(list)
    unread, unplaced = [], []
    for path in files:
        if yolo.lists_classes(path):
            continue
        with survey.collecting():
            images = _read(path, index, _nearest(path, class_lists, all_lists))
            unread += [] if images else [path]
            _refuse_fractions(images)
            for image in images:
                frame, camera = index.find(path, image.image)
                if frame:
                    found[frame].append(Found(image, camera))
                else:
                    unplaced.append(image)
    _place_across_splits(unplaced, found, index, survey)
    images = [entry.image for entries in found.values() for entry in entries]
    for image in images:
        _drop_placeholders(image, survey)
    keep_classes(images, classes, survey)
    for image in images:
        _name_doubts(image, survey)
    _add_backgrounds(frames, found, all_lists, survey)
    return dict(found), unread


def _read(path: Path, index: FrameIndex, classes: yolo.ClassList | None) -> list[MarkedImage]:
    """Empty for a file that holds no labels."""
    suffix = path.suffix.lower()
    if suffix == ".json":
        return read_json_labels(path)
    if suffix == ".xml":
        return read_xml_labels(path)
    named_after_image = bool(index.named(path.stem))
    if suffix in (".csv", ".tsv"):
        return read_table_labels(path, named_after_image=named_after_image)
    # These files are also lists, notes and maps, so only one with an image's name is read.
    if suffix not in (".txt", ".mat", ".npy"):
        return []
    if not named_after_image:
        among_labels = any(name.lower() == "labels" for name in naming.folders_of(path, index.layout.root))
        return [MarkedImage(path)] if among_labels else []
    if suffix == ".txt":
        return [_with_class_names(image, classes) for image in yolo.read_text_labels(path, classes)]
    return arrays.read_mat_labels(path) if suffix == ".mat" else arrays.read_npy_labels(path)


def _place_across_splits(
    images: Sequence[MarkedImage], found: dict[FilePair, list[Found]], index: FrameIndex, survey: Survey
) -> None:
    """CVAT exports everything as `train`, and users split the images afterwards."""
    settled = set(found)
    strays = collections.defaultdict(list)
    for image in images:
        with survey.collecting():
            free = index.splits_share_no_name or re.search(r"obj_\w+_data", str(image.source))
            frame, camera = index.find(image.source, image.image, any_split=True) if free else (None, "")
            if frame and frame not in settled:
                found[frame].append(Found(image, camera))
            else:
                strays[image.source].append(image.image or image.source.stem)
    for path, names in strays.items():
        survey.say(
            survey.warnings, "stray", f"{path} labels images that are not in use: {naming.some(names)}."
        )


def _refuse_fractions(images: Sequence[MarkedImage]) -> None:
    """In a format of pixels, a file whose people all stand in the corner has fractions of the image."""

    def values() -> Iterator[float]:
        return (
            v for image in images if not image.fractions for mark in image.marks for v in mark.coordinates
        )

    if all(value < 1.5 for value in values()) and any(value % 1 for value in values()):
        raise InputError(
            f"{images[0].source} has coordinates from 0 to 1, where pixels are expected. Multiply them by "
            "the image's width and height."
        )


def _drop_placeholders(image: MarkedImage, survey: Survey) -> None:
    """Some tools need a row even for an image with nobody in it, and write a box of no size."""
    kept = []
    for mark in image.marks:
        box = mark.coordinates
        if len(box) != 4 or (box[0] < box[2] and box[1] < box[3]):
            kept.append(mark)
        else:
            say = survey.warnings if max(box) > 0 else survey.notes
            survey.say(say, "no size", f"{image.source} has a box of no size, which is not counted.")
    image.marks = kept


def _name_doubts(image: MarkedImage, survey: Survey) -> None:
    if image.assumed and image.marks:
        survey.say(survey.notes, image.assumed, f"{image.source} {image.assumed}")
    if shapeless := [mark.name for mark in image.marks if not mark.coordinates]:
        survey.say(
            survey.errors,
            "shapeless",
            f"{image.source} marks a `{shapeless[0]}` with a line or a brush, which gives no box or point. "
            "Draw boxes, polygons or points, or export it as COCO.",
        )


def _add_backgrounds(
    frames: Sequence[FilePair],
    found: dict[FilePair, list[Found]],
    lists: Sequence[yolo.ClassList],
    survey: Survey,
) -> None:
    """Ultralytics writes no file for an image with nobody in it. A folder with no files is not labelled."""
    homes = [item.path for item in lists if item.ultralytics]
    labelled = {(f.split, f.scene) for f, entries in found.items() if any(e.image.fractions for e in entries)}
    backgrounds = []
    for frame in frames if homes and not survey.errors else ():
        if (
            frame not in found
            and (frame.split, frame.scene) in labelled
            and (survey.only or not frame.missing)
        ):
            above = {*frame.rgb.parents, *frame.aux.parents, survey.root.resolve().parent}
            if home := next((path for path in homes if path.parent in above), None):
                found[frame].append(Found(MarkedImage(home, fractions=True), ""))
                backgrounds.append(frame.id)
    if backgrounds:
        survey.notes.append(
            f"{homes[0]} makes this an Ultralytics dataset, so the {len(backgrounds)} images without a label "
            f"file hold nobody: {naming.some(backgrounds, 5)}."
        )


def _class_lists(files: Sequence[Path], survey: Survey) -> list[yolo.ClassList]:
    """YOLO's class names. One split of a dataset keeps them in the folder above."""
    root = survey.root.resolve()
    above = sorted(root.parent.glob("*.*")) if naming.place_of((root.name,)).split else []
    lists: list[yolo.ClassList] = []
    for path in filter(yolo.lists_classes, (*files, *above)):
        with survey.collecting():
            lists += filter(None, [yolo.read_class_list(path)])
    return lists


def _nearest(path: Path, by_folder: _ClassLists, lists: Sequence[yolo.ClassList]) -> yolo.ClassList | None:
    """The nearest list of names, with what a YAML file says of keypoints."""
    if not lists:
        return None
    nearest = next((by_folder[folder] for folder in path.parents if folder in by_folder), lists[0])
    described = next((item for item in (nearest, *lists) if item.ultralytics), nearest)
    return dataclasses.replace(nearest, keypoint_fields=described.keypoint_fields)


def _with_class_names(image: MarkedImage, classes: yolo.ClassList | None) -> MarkedImage:
    if not image.fractions or not classes:
        return image
    if unknown := {mark.name for mark in image.marks} - classes.names.keys():
        raise InputError(
            f"{image.source} uses class {naming.some(sorted(unknown))}, which the list of names in "
            f"{classes.path} lacks. Add it there; classes count from 0."
        )
    marks = [dataclasses.replace(mark, name=classes.names[mark.name]) for mark in image.marks]
    return dataclasses.replace(image, marks=marks, classes=tuple(classes.names.values()))
