"""Count or detect the people in a pair of images, or in two folders."""

import argparse
from pathlib import Path

from rgbt_jax.cli.model_arguments import add_model_arguments, open_model
from rgbt_jax.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument("--rgb", type=Path, required=True, metavar="PATH", help="an image or a folder")
    parser.add_argument(
        "--aux", type=Path, required=True, metavar="PATH", help="the same, from the second camera"
    )
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="for predictions.jsonl and overlays"
    )
    parser.add_argument("--no_overlays", action="store_true", help="write predictions.jsonl alone")


def run(args: argparse.Namespace) -> None:
    from rgbt_jax.data.pairing import pair_paths
    from rgbt_jax.inference.folders import predict_files

    pairs = pair_paths(args.rgb, args.aux)
    counts, failures = predict_files(open_model(args), pairs, args.out, overlays=not args.no_overlays)
    if counts:
        mean = sum(counts) / len(counts)
        print(f"{len(counts)} pairs, {mean:.1f} people on average: {args.out / 'predictions.jsonl'}")
    if failures:
        raise InputError(f"{len(failures)} of {len(pairs)} pairs could not be read:\n" + "\n".join(failures))
