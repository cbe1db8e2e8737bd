"""Finds a folder's frames: pairs, frames without a partner, or the frames of its only camera."""

import collections
from collections.abc import Container, Sequence
from pathlib import Path

from rgbt_jax.cameras import four_channels, naming, tool_names
from rgbt_jax.cameras.cameras import Cameras
from rgbt_jax.cameras.images import read_header
from rgbt_jax.datasets.folders.layout import TO_NAME_FOLDERS, Layout, Placed, images_by_camera
from rgbt_jax.datasets.folders.pairing import FilePair, Pairing, in_order, lone_frames, lone_stem, match_names
from rgbt_jax.datasets.survey import Survey

_OTHER = {"rgb": "aux", "aux": "rgb"}
_IN_WORDS = {"rgb": "RGB", "aux": "thermal or depth"}


def find_frames(
    files: Sequence[Path], layout: Layout, model: Cameras | None, survey: Survey
) -> list[FilePair]:
    """Also tells the survey which cameras there are. `model` is what a trained model was given."""
    cameras = images_by_camera(files, layout)
    survey.depth = len(cameras["depth"]) > len(cameras["thermal"])
    aux, spare = ("depth", "thermal") if survey.depth else ("thermal", "depth")
    rgb, second, unnamed = cameras["rgb"], cameras[aux], cameras[""]
    pairing = match_names(rgb or unnamed, second)
    if pairing.pairs or pairing.clashes:
        frames = _accepted(pairing, survey)
        for side, missing in ((rgb or unnamed, "aux"), (second, "rgb")):
            frames += lone_frames(
                {path: side[path] for path in pairing.orphans if path in side}, missing
            ).pairs
        _check_split_partners(frames, survey)
        unnamed = unnamed if rgb else {}
    elif _marked_by_chance(rgb | second, unnamed):
        frames, unnamed = _one_camera(unnamed | rgb | second, "", layout, model, survey), {}
    elif bool(rgb) != bool(second) and (rgb or 2 * len(unnamed) <= len(second)):
        frames = _one_camera(rgb or second, "rgb" if rgb else "aux", layout, model, survey)
        _check_unnamed_partners(rgb or second, unnamed, survey)
    else:
        seen = naming.some((path for paths in cameras.values() for path in list(paths)[:2]), 6) or "no images"
        survey.errors.append(
            f"{survey.root} holds no pairs. Put images of the same name in folders such as rgb/ and thermal/ "
            f"(or depth/), name them like 0001_RGB.jpg and 0001_T.jpg, or name the cameras' folders in "
            f"{TO_NAME_FOLDERS}. Found: {seen}."
        )
        return []
    if cameras[spare]:
        survey.warnings.append(f"Using the {aux} images, and leaving out {naming.some(cameras[spare], 3)}.")
    if unnamed:
        survey.notes.append(f"No camera's name is in the path of {naming.some(unnamed, 3)}: left out.")
    if cameras["other"]:
        survey.notes.append(f"Left out, as neither camera's frames: {naming.some(cameras['other'], 3)}.")
    return in_order(frames)


def _accepted(pairing: Pairing, survey: Survey) -> list[FilePair]:
    for clash in pairing.clashes:
        survey.say(survey.errors, "clash", clash)
    return list(pairing.pairs)


def _check_split_partners(frames: Sequence[FilePair], survey: Survey) -> None:
    """Roboflow splits each camera's project anew, which would put one scene into both train and val."""
    first: dict[tuple, FilePair] = {}
    for frame in frames:
        if frame.missing and ".rf." in frame.rgb.name:
            other = first.setdefault((frame.scene, tool_names.original(frame.stem)[0]), frame)
            if other.missing != frame.missing:
                message = f"{other.rgb} and {frame.rgb} are a pair in two splits. Split both cameras alike."
                survey.say(survey.errors, "split pair", message)


def _marked_by_chance(named: Placed, unnamed: Placed) -> bool:
    """Among many plain names, one such as photo_d.jpg that pairs with nothing is not another camera's."""
    return 2 * len(named) < len(unnamed) and not any(place.camera for place in named.values())


def _check_unnamed_partners(named: Placed, unnamed: Placed, survey: Survey) -> None:
    """Beside rgb/, a folder such as heat/ is likely the second camera, which must not drop out unseen."""
    stems = set(map(lone_stem, named))
    namesakes = [path for path in unnamed if lone_stem(path) in stems]
    if 2 * len(namesakes) >= len(named) or len(unnamed) >= len(named) > 1:
        (survey.errors if namesakes else survey.warnings).append(
            f"{min(namesakes or unnamed)} and others like it may be a second camera's, but no word such as "
            f"thermal/ says so. Name both cameras' folders, or only the one to use, in {TO_NAME_FOLDERS}."
        )


def _one_camera(
    files: Placed, camera: str, layout: Layout, model: Cameras | None, survey: Survey
) -> list[FilePair]:
    """`camera` is "" where the paths below the root do not say."""
    if not camera and (word := layout.camera_of_root()):
        camera, survey.depth = "rgb" if word == "rgb" else "aux", word == "depth"
    both_named = len(layout.named) == 2
    if camera != "aux" and (both_named or not layout.named) and four_channels.hold_both(list(files)):
        survey.notes.append("The images have four channels: taking the fourth for the second camera.")
        return _accepted(lone_frames(files, ""), survey)
    if both_named:
        survey.errors.append(f"rgb_folder and aux_folder are one folder, but {min(files)} holds one camera.")
    survey.unnamed = not camera
    if model and model.only and (model.unnamed or not camera):
        camera = model.only
    elif not camera:
        camera = _likely_camera(next(iter(files)))
        survey.notes.append(
            f"No path names a camera: reading the images as one camera's, {_IN_WORDS[camera]}."
        )
    if model and model.only == _OTHER[camera]:
        survey.errors.append(
            f"{survey.root} holds only {_IN_WORDS[camera]} images, but the model was trained on "
            f"{_IN_WORDS[model.only]} images alone. Give that camera's folder."
        )
    survey.only = camera
    return _accepted(lone_frames(files, _OTHER[camera]), survey)


def _likely_camera(path: Path) -> str:
    """Grey of more than eight bits is a measurement. Anything else is treated as a photograph."""
    with Survey("", path).collecting():  # A damaged file is named with the others, later.
        header = read_header(path)
        return "aux" if header.bits > 8 and header.channels < 3 else "rgb"
    return "rgb"


def check_namesakes(frames: Sequence[FilePair], labelled: Container[FilePair], survey: Survey) -> None:
    """Folders of the same names, with no camera's word, may be two cameras or two recordings."""
    named = collections.defaultdict(list)
    for frame in frames:
        named[frame.split, frame.stem].append(frame)
    twins = [group for group in named.values() if len(group) in (2, 3)]
    if 2 * sum(map(len, twins)) < len(frames) or not twins:
        return
    message = (
        f"{twins[0][0].rgb.parent} and {twins[0][1].rgb.parent} hold the same names, and no word such as "
        f"rgb/ and thermal/ says what they are. If they are two cameras, name them in {TO_NAME_FOLDERS}. "
        "If they are recordings of one camera, set one of these keys to `.`."
    )
    if 2 * sum(all(frame in labelled for frame in group) for group in twins) <= len(twins):
        survey.errors.append(message)
    elif 2 * len(twins) == len(frames):
        survey.warnings.append(f"{message} Each has its own labels, so they are read as recordings.")
