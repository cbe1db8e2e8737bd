"""Follow people, and count crossings and visits, from stored detections, with no model."""

import argparse

import rgbt_jax
from rgbt_jax.cli import results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("detections", type=results.local_path, help="a predictions.jsonl, or MOT text")
    results.add_result_arguments(parser)
    parser.add_argument("--fps", type=float, metavar="N", help="frames a second, where the file has no times")
    parser.add_argument(
        "--video", type=results.local_path, metavar="FILE", help="the video that they came from, to draw on"
    )


def run(args: argparse.Namespace) -> None:
    from rgbt_jax.inference.out_folder import ROWS
    from rgbt_jax.video.lines import Lines
    from rgbt_jax.video.replay import replay

    path = args.detections / ROWS if args.detections.is_dir() else args.detections
    zones, lines = args.zones and rgbt_jax.load_zones(args.zones), args.lines and Lines(args.lines)
    with results.stopping_in_order():
        outcome = replay(path, args.out, zones, lines, args.interval, args.fps, args.video)
    results.tell(outcome, "frames", args.out)
