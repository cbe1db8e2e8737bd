"""A user's own folder of images and labels, read in place."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path

from rgbt_jax.cameras import naming
from rgbt_jax.cameras.cameras import Cameras
from rgbt_jax.cameras.images import Header
from rgbt_jax.cameras.rig import aux_to_rgb
from rgbt_jax.datasets.folders import corrections, leftovers
from rgbt_jax.datasets.folders.frame_index import FrameIndex
from rgbt_jax.datasets.folders.frames import check_namesakes, find_frames
from rgbt_jax.datasets.folders.label_finding import Found, find_labels
from rgbt_jax.datasets.folders.layout import Layout, is_image
from rgbt_jax.datasets.folders.options import FolderOptions
from rgbt_jax.datasets.folders.pairing import FilePair
from rgbt_jax.datasets.folders.split_lists import read_split_lists
from rgbt_jax.datasets.folds import take_fold
from rgbt_jax.datasets.holdout import hold_out_validation
from rgbt_jax.datasets.label_placing import place_labels
from rgbt_jax.datasets.model_labelled import ModelLabels
from rgbt_jax.datasets.survey import Entry, Survey

VALIDATION_SHARE = 0.15
_LIGHTING_FOLDERS = ("day", "night", "bright", "dark")


def survey_folder(root: Path, files: Sequence[Path], options: FolderOptions) -> Survey:
    survey = Survey("folder", root)
    layout = Layout.of(root, options.rgb_folder, options.aux_folder)
    journals, files = corrections.set_apart(files)
    frames = find_frames(files, layout, options.cameras, survey)
    leftovers.name_other_media(files, layout, survey)
    if not frames:
        survey.errors += survey.warnings  # They may name the cause, and a run shows only errors at its end.
        survey.warnings = []
        return survey
    if options.holdout == "last":
        frames = _without_orphans(frames, {}, options, survey)
    index = FrameIndex(frames, layout)
    others = [path for path in files if not is_image(path)]
    lists = read_split_lists(others, frames, index, survey)
    listing = set(lists.files)
    others = [path for path in others if path not in listing]
    rounds = corrections.read_rounds(journals, index, survey)
    unseen = [frame for frame in frames if frame not in rounds]
    found, unread = find_labels(others, unseen, index, options.classes, survey)
    by_model = corrections.add_model_labels(found, rounds, survey)
    if survey.unnamed and not survey.errors:
        check_namesakes(frames, found, survey)
    frames = _without_orphans(frames, found, options, survey)
    leftovers.name_unread_labels(unread, survey, all_labelled=all(frame in found for frame in frames))
    splits = _splits(frames, lists.splits, found, options, survey)
    for frame, entry in _entries(list(splits), options, survey).items():
        if frame in by_model:
            entry = dataclasses.replace(entry, labels=ModelLabels(**vars(entry.labels)))
        with survey.collecting():
            matrix = aux_to_rgb(
                options.rig, entry.rgb_header.size, entry.aux_header.size, f"{frame.rgb} and {frame.aux}"
            )
            survey.add(
                splits[frame], place_labels(entry, found[frame], matrix, survey) if frame in found else entry
            )
    _empty_frames_follow_points(survey)
    _note_what_is_not_used(survey)
    if options.folds and not survey.errors:
        take_fold(survey, options.folds, options.fold)
    if options.hold_out and not any(entry.labelled for entry in survey.splits.get("val", [])):
        hold_out_validation(survey, VALIDATION_SHARE, balanced=options.holdout == "balanced")
    return survey


def _without_orphans(
    frames: list[FilePair], found: dict[FilePair, list[Found]], options: FolderOptions, survey: Survey
) -> list[FilePair]:
    """Among pairs, a frame without a partner stays if it has labels and the model has its camera."""
    if survey.only:
        return frames
    needed = options.cameras.only if options.cameras else ""
    kept = []
    for frame in frames:
        stays = not frame.missing or (frame in found and frame.missing != needed)
        kept += [frame] if stays else []
        if frame.missing:
            fate = "is used without one" if stays else "is left out"
            survey.say(
                survey.warnings, fate, f"{frame.rgb} has no partner from the other camera, and {fate}."
            )
    return kept


def _splits(
    frames: list[FilePair],
    listed: dict[FilePair, str],
    found: dict[FilePair, list[Found]],
    options: FolderOptions,
    survey: Survey,
) -> dict[FilePair, str]:
    """Where a list names the training frames, a labelled frame that is in no list is in no split."""
    divided = options.hold_out or options.folds or listed or any(frame.split for frame in frames)
    closed = "train" in listed.values()
    splits = {}
    for frame in frames:
        if closed and frame in found and not (frame.split or frame in listed):
            survey.say(survey.warnings, "unlisted", f"{frame.rgb} is in no split's list, and is left out.")
        else:
            splits[frame] = frame.split or listed.get(frame) or ("train" if divided else "all")
    return splits


def _entries(frames: list[FilePair], options: FolderOptions, survey: Survey) -> dict[FilePair, Entry]:
    # MFNet and MSRS end every name in D for day or N for night.
    lettered = all(re.fullmatch(r"[0-9]+[DN]", frame.stem) for frame in frames)
    entries = {}
    for frame in frames:
        with survey.collecting():
            lighting, recording = _lighting(frame, lettered), "/".join(frame.scene)
            entries[frame] = Entry.unlabelled(frame.id, frame.rgb, frame.aux, lighting, recording)
    pairs = [entry for frame, entry in entries.items() if not frame.missing]
    rgb_beside = {entry.aux_header.size: entry.rgb_header.size for entry in pairs}
    aux_beside = {entry.rgb_header.size: entry.aux_header.size for entry in pairs}
    cameras = dataclasses.replace(options.cameras or Cameras(), rig=options.rig)
    # The absent frame gets the size that it has in the pairs, since labels may be drawn on it.
    for frame, entry in entries.items():
        rgb, aux, size = entry.rgb_header, entry.aux_header, entry.labels.size
        if frame.missing == "rgb":
            rgb = Header("", rgb_beside.get(size) or cameras.rgb_size_for(size), 8)
        elif frame.missing == "aux":
            aux = Header("", aux_beside.get(size) or (options.rig.aux_size if options.rig else size), 8)
        labels = dataclasses.replace(entry.labels, size=rgb.size, missing=frame.missing)
        entries[frame] = dataclasses.replace(entry, rgb_header=rgb, aux_header=aux, labels=labels)
    return entries


def _lighting(pair: FilePair, lettered: bool) -> str:
    if lettered:
        return "day" if pair.stem.endswith("D") else "night"
    return next((folder.lower() for folder in pair.scene if folder.lower() in _LIGHTING_FOLDERS), "")


def _note_what_is_not_used(survey: Survey) -> None:
    entries = survey.entries()
    # After an error, it is mostly the frames of the refused files that have no labels.
    if not survey.errors and (unlabelled := [entry.labels.id for entry in entries if not entry.labelled]):
        survey.notes.append(
            f"{len(unlabelled)} {'images' if survey.only else 'pairs'} have no labels, and serve only for "
            f"pretraining: {naming.some(unlabelled, 5)}. One with nobody in it needs an empty label entry."
        )
    if previews := [entry.aux for entry in entries if entry.aux_header.radiometric]:
        survey.notes.append(
            f"Only the 8-bit picture of a radiometric JPEG is read: {naming.some(previews, 3)}. "
            "Export 16-bit TIFFs to use the raw values."
        )


def _empty_frames_follow_points(survey: Survey) -> None:
    """A frame with nobody in it cannot say whether the labels are boxes; the other frames do."""
    labels = [entry.labels for entry in survey.entries()]
    if any(item.boxes and len(item.boxes.xyxy) for item in labels) or not any(
        len(item.points) for item in labels
    ):
        return
    for entries in survey.splits.values():
        entries[:] = [
            dataclasses.replace(entry, labels=dataclasses.replace(entry.labels, boxes=None, aux_boxes=None))
            for entry in entries
        ]
