"""Count or detect the people in images, folders, videos or live cameras."""

import argparse
import contextlib
from pathlib import Path
from typing import TYPE_CHECKING

import rgbt_jax
from rgbt_jax.addresses import is_live, shown
from rgbt_jax.cli import results
from rgbt_jax.cli.model_arguments import add_model_arguments, open_model
from rgbt_jax.errors import InputError

if TYPE_CHECKING:
    from rgbt_jax.inference.model import Model
    from rgbt_jax.inference.tables import Outcome

_SECONDS = {
    "every": "take one frame in so many seconds",
    "start": "skip the frames before this time",
    "end": "stop at this time",
    "offset": "how much later than the RGB video the second camera's began; negative if earlier",
    "max_gap": "the most by which paired frames may differ (0.25, or a slower second camera's frame time)",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument(
        "--rgb", metavar="PATH", help="an image, a folder, a video, an rtsp:// or http:// stream, or a device"
    )
    parser.add_argument("--aux", metavar="PATH", help="the same, from the second camera")
    results.add_result_arguments(parser)
    parser.add_argument(
        "--threshold", type=float, metavar="SCORE", help="at which someone counts, instead of the model's own"
    )
    for name, meaning in _SECONDS.items():
        parser.add_argument(f"--{name}", type=float, metavar="SECONDS", help=meaning)
    parser.add_argument("--no_overlays", action="store_true", help="skip the annotated pictures or video")


def run(args: argparse.Namespace) -> None:
    args.rgb, args.aux = _source(args.rgb), _source(args.aux)
    timed = _are_timed(args)
    with results.stopping_in_order():
        outcome = _predict_footage(args) if timed else _predict_images(args)
    results.tell(outcome, "frames" if timed else "pairs" if args.rgb and args.aux else "images", args.out)


def _source(text: str | None) -> str | Path | None:
    """A live camera's address stays text."""
    if text is None or is_live(text):
        return text
    if "://" in text or not (path := results.local_path(text)).exists():
        raise InputError(f"{shown(text)} does not exist. Check the path.")
    return path


def _are_timed(args: argparse.Namespace) -> bool:
    """Also refuses the arguments that do not go together, before the slow imports."""
    from rgbt_jax.cameras.video import is_video

    sources = [source for source in (args.rgb, args.aux) if source]
    if not sources:
        raise InputError("There is nothing to predict on. Give --rgb, --aux or both.")
    timed = sum(isinstance(source, str) or is_video(source) for source in sources)
    if 0 < timed < len(sources):
        both = " and ".join(shown(str(source)) for source in sources)
        raise InputError(f"Only one of {both} is a video. Give two of a kind.")
    if timed < 2 and (args.offset or args.max_gap is not None):
        raise InputError("--offset and --max_gap pair the frames of two videos. Leave them out here.")
    if not timed and (
        args.lines or args.interval != results.INTERVAL or args.every or args.start or args.end
    ):
        raise InputError(
            "--lines, --interval, --every, --start and --end are for videos and live cameras. For a folder "
            "of a video's frames, predict without them, and then run rgbt track with --fps."
        )
    return timed > 0


def _open_model(args: argparse.Namespace) -> "Model":
    model = open_model(args)
    model.require_cameras(rgb=args.rgb is not None, aux=args.aux is not None)
    return model if args.threshold is None else model.with_threshold(args.threshold)


def _predict_footage(args: argparse.Namespace) -> "Outcome":
    from rgbt_jax.video.footage import Timing, open_footage
    from rgbt_jax.video.lines import Lines
    from rgbt_jax.video.prediction import predict_footage

    timing = Timing(args.every, args.start or 0.0, args.end, args.offset, args.max_gap)
    zones, lines = args.zones and rgbt_jax.load_zones(args.zones), args.lines and Lines(args.lines)
    with contextlib.closing(open_footage(args.rgb, args.aux, timing)) as footage:
        model = _open_model(args)
        return predict_footage(model, footage, args.out, not args.no_overlays, zones, lines, args.interval)


def _predict_images(args: argparse.Namespace) -> "Outcome":
    from rgbt_jax.datasets.folders.single_paths import frame_paths
    from rgbt_jax.inference.folders import predict_files

    pairs = frame_paths(args.rgb, args.aux)
    if not (args.rgb and args.aux) and any(rgb and aux for _, rgb, aux in pairs):  # One path holds both.
        args.rgb = args.aux = args.rgb or args.aux
    zones = args.zones and rgbt_jax.load_zones(args.zones)
    return predict_files(_open_model(args), pairs, args.out, not args.no_overlays, zones)
