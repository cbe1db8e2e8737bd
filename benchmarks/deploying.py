"""Times `rgbt predict` on a pair of videos, for each model or ONNX file, from the start of its process."""

import argparse
import functools
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av

import rgbt_jax
from benchmarks.timing import in_new_process
from rgbt_jax.cli.process import allocator_settings

_CALLS = 48


def timed(model, args, *options):
    """The command's seconds, and its rows."""
    with tempfile.TemporaryDirectory() as out:
        words = [
            "predict",
            model,
            f"--rgb={args.rgb}",
            f"--aux={args.aux}",
            f"--out={out}",
            f"--dtype={args.dtype}",
            *options,
        ]
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "rgbt_jax", *words], check=True, capture_output=True)
        return time.perf_counter() - start, len(Path(out, "predictions.jsonl").read_bytes().splitlines())


def one_call(model, args):
    """The median seconds of `model.predict`, over the videos' first pairs."""
    predict, times = rgbt_jax.load(model, dtype=args.dtype).predict, []
    with av.open(args.rgb) as rgb, av.open(args.aux) as aux:
        frames = itertools.islice(zip(rgb.decode(video=0), aux.decode(video=0), strict=False), _CALLS)
        pairs = [[frame.to_ndarray(format="rgb24") for frame in pair] for pair in frames]
    for pair in pairs:
        start = time.perf_counter()
        predict(*pair)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--rgb", required=True)
    parser.add_argument("--aux", required=True)
    parser.add_argument("--dtype", default="auto")
    args = parser.parse_args()
    os.environ.update(allocator_settings())
    print(
        "| Model | One call, ms | A command for one pair, s | Pairs a second | With the annotated video |\n"
        + "|---" * 5
        + "|"
    )
    for model in args.models:
        # The first of these may have to compile.
        one = min(timed(model, args, "--no_overlays", "--end=0.01")[0] for _ in range(2))
        runs = (timed(model, args, *options) for options in (["--no_overlays"], []))
        rates = " | ".join(f"{rows / seconds:.1f}" for seconds, rows in runs)
        call = in_new_process(functools.partial(one_call, model, args))
        print(f"| {Path(model).name} | {1e3 * call:.0f} | {one:.1f} | {rates} |", flush=True)


if __name__ == "__main__":
    main()
