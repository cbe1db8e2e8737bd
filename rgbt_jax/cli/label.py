"""Let a model label your folders or videos, as a dataset to train on. The same command again resumes."""

import argparse
import dataclasses
import logging
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from rgbt_jax.cli.model_arguments import add_model_arguments, open_model
from rgbt_jax.cli.results import local_path
from rgbt_jax.errors import InputError

if TYPE_CHECKING:
    from rgbt_jax.labelling.run import Labelled

_MOST_MESSAGES, _MOST_NAMED = 20, 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rgb", type=local_path, metavar="PATH", help="a folder of images, or a video")
    parser.add_argument("--aux", type=local_path, metavar="PATH", help="the same, from the second camera")
    parser.add_argument(
        "--out", type=local_path, required=True, metavar="DIR", help="the dataset to make or add to"
    )
    add_model_arguments(parser, default="people")
    parser.add_argument("--frames", type=int, default=300, metavar="N", help="the most to pick (300)")
    parser.add_argument(
        "--rig", type=local_path, metavar="FILE", help="from `rgbt align`; the dataset keeps it"
    )
    parser.add_argument(
        "--offset",
        type=float,
        metavar="SECONDS",
        help="how much later than the RGB video the second camera's began",
    )


def run(args: argparse.Namespace) -> None:
    videos = _are_videos(args)

    from rgbt_jax.cameras.rig import Rig
    from rgbt_jax.datasets.model_labelled import labelling_rig
    from rgbt_jax.labelling.run import label_shots
    from rgbt_jax.labelling.shots import Files, Videos
    from rgbt_jax.labelling.storage import Storage
    from rgbt_jax.labelling.teacher import Teacher

    model = open_model(args)
    model.require_cameras(args.rgb is not None, args.aux is not None)
    rig = Rig.load(args.rig) if args.rig else labelling_rig(args.out) or model.cameras.rig
    rig = rig if args.rgb and args.aux else None
    model = dataclasses.replace(model, cameras=dataclasses.replace(model.cameras, rig=rig))
    failures: list[str] = []
    given = args.rgb, args.aux, args.frames, failures.append
    shots = Videos(*given, args.offset) if videos else Files(*given)
    teacher = Teacher(model, args.model, shots.sample())
    storage = Storage(
        args.out, "depth" if model.cameras.scaling == "depth" or _is_depth(args.aux) else "thermal"
    )
    try:
        labelled = label_shots(teacher, shots, storage, rig, failures.append)
    except KeyboardInterrupt:
        raise KeyboardInterrupt("What is labelled is kept, and the same command goes on.") from None
    for finding in teacher.watch.findings():
        logging.getLogger(__name__).warning(finding)
    if labelled.frames:
        _tell(labelled, args.out)
    if failures:
        more = [f"And {len(failures) - _MOST_MESSAGES} more."] * (len(failures) > _MOST_MESSAGES)
        raise InputError("\n".join(["Some frames were left out:", *failures[:_MOST_MESSAGES], *more]))


def _are_videos(args: argparse.Namespace) -> bool:
    """Also refuses the arguments that do not go together, before the slow imports."""
    from rgbt_jax.cameras.video import is_video

    if not (paths := [path for path in (args.rgb, args.aux) if path]):
        raise InputError("There is nothing to label. Give --rgb, --aux or both.")
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
        if args.out.resolve().is_relative_to(path.resolve()):
            raise InputError(
                f"--out={args.out} lies within {path}, which is an input. Choose another folder."
            )
    videos = sum(map(is_video, paths))
    if 0 < videos < len(paths):
        raise InputError(f"Only one of {args.rgb} and {args.aux} is a video. Give two of a kind.")
    if args.frames < 1:
        raise InputError(f"--frames is {args.frames}. Give 1 or more.")
    if args.offset and videos < 2:
        raise InputError("--offset is the number of seconds between the starts of two videos.")
    return videos > 0


def _is_depth(aux: Path | None) -> bool:
    from rgbt_jax.cameras import naming
    from rgbt_jax.datasets.folders.layout import Layout, images_by_camera

    if aux is None:
        return False
    inside = images_by_camera(naming.list_files(aux), Layout(aux))
    words = Layout(aux).camera_of_root(), naming.place_of((aux.stem,)).camera
    return "depth" in words or len(inside["depth"]) > len(inside["thermal"])


def _tell(labelled: "Labelled", out: Path) -> None:
    from rgbt_jax.labelling.review import LIST, SHEET
    from rgbt_jax.labels.model_labels import CORRECTIONS, FOLDER

    marks = [mark for frame in labelled.frames for mark in frame.marks]
    people = [mark for mark in marks if not mark.ignore]
    print(
        f"{len(labelled.frames)} frames are model-labelled ({labelled.new} just now): {len(people)} people, "
        f"and {len(marks) - len(people)} unsure boxes, which training ignores."
    )
    print(f"Contact sheet: {out / FOLDER / SHEET}")
    if doubtful := [frame.id for frame in labelled.waiting[:_MOST_NAMED]]:
        print(f"Most worth a look: {', '.join(doubtful)}, and so on in {out / FOLDER / LIST}")
    print(
        f"To correct them, import {out / FOLDER} into CVAT or Label Studio, and export to {out / CORRECTIONS}"
    )
    if people:
        preset = "own_detect" if len(people[0].coordinates) == 4 else "own_count"
        print(f"To train: rgbt train --config={preset} --config.data.root={shlex.quote(str(out))}")
    else:
        print("The model is sure of nobody, so there is nothing to train on yet.")
