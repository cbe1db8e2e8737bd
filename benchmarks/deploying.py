"""Times `rgbt predict` on a pair of videos, for each model or ONNX file, from the start of its process."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def timed(model, args, *options):
    """The command's seconds, and its rows."""
    with tempfile.TemporaryDirectory() as out:
        words = ["predict", model, f"--rgb={args.rgb}", f"--aux={args.aux}", f"--out={out}", *options]
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "rgbt_jax", *words], check=True, capture_output=True)
        return time.perf_counter() - start, len(Path(out, "predictions.jsonl").read_bytes().splitlines())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--rgb", required=True)
    parser.add_argument("--aux", required=True)
    args = parser.parse_args()
    print(
        "| Model | A command for one pair, s | Pairs a second | With the annotated video |\n|---|---|---|---|"
    )
    for model in args.models:
        # The first of these may have to compile.
        one = min(timed(model, args, "--no_overlays", "--end=0.01")[0] for _ in range(2))
        runs = (timed(model, args, *options) for options in (["--no_overlays"], []))
        rates = " | ".join(f"{rows / seconds:.1f}" for seconds, rows in runs)
        print(f"| {Path(model).name} | {one:.1f} | {rates} |", flush=True)


if __name__ == "__main__":
    main()
