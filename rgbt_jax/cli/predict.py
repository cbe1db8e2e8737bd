"""Count or detect the people in a pair of images, folders or videos."""

import argparse
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import rgbt_jax
from rgbt_jax.cli.model_arguments import add_model_arguments, open_model
from rgbt_jax.errors import InputError

if TYPE_CHECKING:
    from rgbt_jax.inference.model import Model
    from rgbt_jax.inference.tables import Outcome


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument("--rgb", type=_path, metavar="PATH", help="an image, a folder or a video")
    parser.add_argument("--aux", type=_path, metavar="PATH", help="the same, from the second camera")
    parser.add_argument("--out", type=_path, required=True, metavar="DIR", help="for the results")
    parser.add_argument(
        "--zones", type=_path, metavar="FILE", help="named polygons to count in, as plain or LabelMe JSON"
    )
    parser.add_argument(
        "--offset",
        type=float,
        default=0.0,
        metavar="SECONDS",
        help="how much later than the RGB video the second camera's began; negative if earlier",
    )
    parser.add_argument(
        "--max_gap",
        type=float,
        metavar="SECONDS",
        help="the most by which paired frames may differ (0.25, or a slower second camera's frame time)",
    )
    parser.add_argument("--no_overlays", action="store_true", help="skip the annotated pictures or video")


def _path(text: str) -> Path:
    if "://" in text:
        raise argparse.ArgumentTypeError("only local files are read. Save the stream to a file first")
    # A shell leaves the tilde in --rgb=~/a.mp4.
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path.expanduser raises for an unknown user)


def run(args: argparse.Namespace) -> None:
    videos = _are_videos(args)
    outcome = _predict_videos(args) if videos else _predict_images(args)
    unit = "frames" if videos else "pairs" if args.rgb and args.aux else "images"
    if outcome.rows:
        mean = outcome.people / outcome.rows
        print(f"{outcome.rows} {unit}, {mean:.1f} people on average: {args.out / 'predictions.jsonl'}")
    lines = list(outcome.messages)
    if outcome.failures > len(lines):
        lines.append(f"And {outcome.failures - len(lines)} more.")
    if outcome.interrupted:
        raise KeyboardInterrupt("\n".join([f"The results for {outcome.rows} {unit} are kept.", *lines]))
    if lines:
        share = "Some" if videos else f"{outcome.failures} of {outcome.failures + outcome.rows}"
        raise InputError("\n".join([f"{share} {unit} could not be read:", *lines]))


def _are_videos(args: argparse.Namespace) -> bool:
    """Also refuses the arguments that do not go together, before the slow imports."""
    from rgbt_jax.cameras.video import is_video

    paths = [path for path in (args.rgb, args.aux) if path]
    if not paths:
        raise InputError("There is nothing to predict on. Give --rgb, --aux or both.")
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
    videos = sum(map(is_video, paths))
    if 0 < videos < len(paths):
        raise InputError(f"Only one of {args.rgb} and {args.aux} is a video. Give two of a kind.")
    if videos < 2 and (args.offset or args.max_gap is not None):
        raise InputError("--offset and --max_gap pair the frames of two videos. Leave them out here.")
    if not math.isfinite(args.offset) or not (args.max_gap or 0) >= 0:
        raise InputError("--offset must be a number of seconds, and --max_gap one that is not negative.")
    return videos > 0


def _open_model(args: argparse.Namespace) -> "Model":
    model = open_model(args)
    model.require_cameras(rgb=args.rgb is not None, aux=args.aux is not None)
    return model


def _predict_videos(args: argparse.Namespace) -> "Outcome":
    from rgbt_jax.video.prediction import predict_videos

    zones = args.zones and rgbt_jax.load_zones(args.zones)
    return predict_videos(
        _open_model(args),
        args.rgb,
        args.aux,
        args.out,
        not args.no_overlays,
        zones,
        args.offset,
        args.max_gap,
    )


def _predict_images(args: argparse.Namespace) -> "Outcome":
    from rgbt_jax.datasets.folders.pairing import pair_paths
    from rgbt_jax.datasets.folders.single_paths import holds_both_cameras, single_paths
    from rgbt_jax.inference.folders import predict_files

    pairs: Sequence[tuple[str, Path | None, Path | None]]
    if not (args.rgb and args.aux) and holds_both_cameras(args.rgb or args.aux):
        args.rgb = args.aux = args.rgb or args.aux
    if args.rgb and args.aux:
        pairs = pair_paths(args.rgb, args.aux)
    elif args.rgb:
        pairs = [(name, path, None) for name, path in single_paths(args.rgb, rgb=True)]
    else:
        pairs = [(name, None, path) for name, path in single_paths(args.aux, rgb=False)]
    zones = args.zones and rgbt_jax.load_zones(args.zones)
    return predict_files(_open_model(args), pairs, args.out, not args.no_overlays, zones)
