"""Score a model on a labelled folder or a benchmark."""

import argparse
import functools
import json
import logging
import operator
from pathlib import Path

from rgbt_jax.cli.model_arguments import add_model_arguments, open_model
from rgbt_jax.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument(
        "--data", required=True, metavar="DIR", help="your own folder, or a benchmark as downloaded"
    )
    parser.add_argument(
        "--split", help="train, val, test or all (default: val, or all of a folder without splits)"
    )
    parser.add_argument("--rgb_folder", default="", help="the RGB camera's folder, if no word names it")
    parser.add_argument("--aux_folder", default="", help="the second camera's, likewise")
    parser.add_argument("--data_dir", default="", metavar="DIR", help="where TFDS keeps its builds")
    parser.add_argument(
        "--results", type=Path, metavar="FILE", help="write a detector's boxes for `rgbt score`"
    )
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="draw the miss rate, or predicted against true counts"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> None:
    from rgbt_jax.datasets.dataset import open_dataset
    from rgbt_jax.datasets.sources import BENCHMARKS
    from rgbt_jax.inference.splits import watch_split
    from rgbt_jax.metrics.result_files import write_results
    from rgbt_jax.tasks.evaluation import predict_split

    model = open_model(args)
    if args.results and "boxes" not in model.predictor.OUTPUTS:
        raise InputError(f"--results writes boxes, and {args.model} gives none. Use a detector.")
    classes = model.provenance["classes"]
    dataset = open_dataset(
        "auto",
        args.data,
        data_dir=args.data_dir,
        classes=classes,
        cameras=model.cameras,
        hold_out=args.split not in (None, "all"),
        holdout=model.provenance["holdout"],
        rgb_folder=args.rgb_folder,
        aux_folder=args.aux_folder,
    )
    name = args.split or ("all" if "all" in dataset.splits else "val")
    splits = {key: split for key, split in dataset.splits.items() if name in (key, "all")}
    if not splits:
        raise InputError(
            f"{args.data} has no labelled pairs for {name}. Give --split one of: {', '.join(dataset.splits)}."
        )
    split = model.usable(functools.reduce(operator.add, splits.values()))
    scoring = model.scoring.for_dataset(dataset)
    if dataset.name in BENCHMARKS and dataset.name == model.provenance.get("data"):
        # A benchmark's protocol takes every frame as it is.
        predictions, findings = predict_split(model.predictor, model.params, split), list[str]()
    else:
        predictions, findings = watch_split(model, split)
    for finding in findings:
        logging.getLogger(__name__).warning(finding)
    scores = scoring.measure(predictions, split)
    if args.results:
        write_results(args.results, predictions)
    if args.plot:
        *_, figure = scoring.overview(predictions, split.labels)
        figure.axes[0].set_title(name)
        figure.savefig(args.plot)
    summary = scores | {"split": name, "pairs": len(split), "partial": dataset.partial}
    print(json.dumps(summary) if args.json else scoring.describe(name, scores, dataset.partial))
