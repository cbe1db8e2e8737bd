"""Score any detector's result file against KAIST's or CVC-14's test labels."""

import argparse
import json
from pathlib import Path

from rgbt_jax.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "labels", type=Path, help="the labels' JSON file, or a folder or archive of bbGt files"
    )
    parser.add_argument(
        "results", type=Path, help="rows of frame,x,y,w,h,score (frames from 1), or a COCO .json (ids from 0)"
    )
    parser.add_argument(
        "--protocol", choices=("kaist", "cvc14"), required=True, help="whose rules to score by"
    )
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="draw miss rate against FPPI (.png, .pdf, .svg)"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> None:
    from rgbt_jax.labels.kaist_files import read_test_labels
    from rgbt_jax.metrics.protocols import BENCHMARKS
    from rgbt_jax.metrics.result_files import read_results
    from rgbt_jax.tasks.detection.scoring import BoxScoring

    protocol = BENCHMARKS[args.protocol]
    labels = read_test_labels(args.labels)
    predictions = read_results(args.results, len(labels))
    scores = protocol.score(predictions, labels)
    if args.plot:
        from rgbt_jax.drawing.curves import plot_miss_rate

        try:
            plot_miss_rate(protocol.curves(predictions, labels), args.results.stem).savefig(args.plot)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot write {args.plot}: {error}. Give --plot another name.") from None
    print(json.dumps(scores) if args.json else BoxScoring.describe(args.results.name, scores))
