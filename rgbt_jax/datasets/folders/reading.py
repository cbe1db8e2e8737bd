"""A user's own folder of pairs and labels, read in place."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path

from rgbt_jax.cameras import naming
from rgbt_jax.cameras.rig import Rig, aux_to_rgb
from rgbt_jax.datasets.folders.label_finding import find_labels
from rgbt_jax.datasets.folders.pairing import FilePair, images_by_camera, match_names
from rgbt_jax.datasets.holdout import hold_out_validation
from rgbt_jax.datasets.label_placing import place_labels
from rgbt_jax.datasets.survey import Entry, Survey

VALIDATION_SHARE = 0.15
_LIGHTING_FOLDERS = ("day", "night", "bright", "dark")


def survey_folder(
    root: Path, files: Sequence[Path], classes: Sequence[str], rig: Rig | None, hold_out: bool
) -> Survey:
    survey = Survey("folder", root)
    pairs = _find_pairs(files, survey)
    found = find_labels(files, pairs, classes, survey)
    # MFNet and MSRS end every name in D for day or N for night.
    lettered = all(re.fullmatch(r"[0-9]+[DN]", pair.stem) for pair in pairs)
    default_split = "train" if hold_out or any(pair.split for pair in pairs) else "all"
    for pair in pairs:
        with survey.collecting():
            entry = Entry.unlabelled(
                pair.id, pair.rgb, pair.aux, _lighting(pair, lettered), "/".join(pair.scene)
            )
            matrix = aux_to_rgb(
                rig, entry.rgb_header.size, entry.aux_header.size, f"{pair.rgb} and {pair.aux}"
            )
            if pair in found:
                entry = place_labels(entry, found[pair], matrix, survey)
            survey.add(pair.split or default_split, entry)
    _empty_frames_follow_points(survey)
    if unlabelled := [entry.labels.id for entry in survey.entries() if not entry.labelled]:
        survey.notes.append(
            f"{len(unlabelled)} pairs have no labels, and serve only for pretraining: "
            f"{naming.some(unlabelled, 5)}. A pair with nobody in it needs an empty label entry."
        )
    if hold_out and not any(entry.labelled for entry in survey.splits.get("val", [])):
        hold_out_validation(survey, VALIDATION_SHARE)
    return survey


def _find_pairs(files: Sequence[Path], survey: Survey) -> list[FilePair]:
    cameras = images_by_camera(files, survey.root)
    survey.depth = len(cameras["depth"]) > len(cameras["thermal"])
    aux, other = ("depth", "thermal") if survey.depth else ("thermal", "depth")
    pairing = match_names(cameras["rgb"] or cameras[""], cameras[aux])
    survey.errors += pairing.clashes
    if not pairing.pairs and not pairing.clashes:
        seen = naming.some((path for paths in cameras.values() for path in list(paths)[:2]), 6) or "no images"
        survey.errors.append(
            f"{survey.root} holds no pairs. Put images of the same name in folders such as rgb/ and thermal/ "
            f"(or depth/), or name them like 0001_RGB.jpg and 0001_T.jpg. Found: {seen}."
        )
        return []
    survey.warnings += [
        f"{path} has no partner from the other camera, and is left out." for path in pairing.orphans
    ]
    if cameras[other]:
        survey.warnings.append(f"Using the {aux} images, and leaving out {naming.some(cameras[other], 3)}.")
    if cameras["rgb"] and cameras[""]:
        survey.notes.append(f"No camera's name is in the path of {naming.some(cameras[''], 3)}: left out.")
    return pairing.pairs


def _lighting(pair: FilePair, lettered: bool) -> str:
    if lettered:
        return "day" if pair.stem.endswith("D") else "night"
    return next((folder.lower() for folder in pair.scene if folder.lower() in _LIGHTING_FOLDERS), "")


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
