"""Score a model on a labelled folder or a benchmark."""

import argparse
import json
from pathlib import Path

from rgbt_jax.cli.model_arguments import add_model_arguments, open_model
from rgbt_jax.cli.scores import format_scores
from rgbt_jax.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument(
        "--data", required=True, metavar="DIR", help="your own folder, or a benchmark as downloaded"
    )
    parser.add_argument("--split", help="default: val, or all of a folder without splits")
    parser.add_argument("--data_dir", default="", metavar="DIR", help="where TFDS keeps its builds")
    parser.add_argument(
        "--results", type=Path, metavar="FILE", help="write a detector's boxes for `rgbt score`"
    )
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw a detector's miss rate against FPPI")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> None:
    from rgbt_jax.datasets.dataset import open_dataset
    from rgbt_jax.metrics.result_files import write_results
    from rgbt_jax.tasks.detection import Detection
    from rgbt_jax.tasks.evaluation import predict_split

    model = open_model(args)
    if (args.results or args.plot) and not isinstance(model.task, Detection):
        raise InputError(f"--results and --plot need a detector, and {args.model} is a counter.")
    classes = model.provenance["classes"]
    dataset = open_dataset(
        "auto",
        args.data,
        data_dir=args.data_dir,
        classes=classes,
        cameras=model.cameras,
        hold_out=bool(args.split),
    )
    name = args.split or ("all" if "all" in dataset.splits else "val")
    if not (split := dataset.splits.get(name)):
        raise InputError(
            f"{args.data} has no labelled pairs for {name}. Give --split one of: {', '.join(dataset.splits)}."
        )
    predictions = predict_split(model.task, model.params, split)
    scores = model.task.score(predictions, split.labels)
    if args.results:
        write_results(args.results, predictions)
    if args.plot and isinstance(model.task, Detection):
        from rgbt_jax.drawing.curves import plot_miss_rate

        plot_miss_rate(model.task.curves(predictions, split.labels), name).savefig(args.plot)
    summary = scores | {"split": name, "pairs": len(split), "partial": dataset.partial}
    print(json.dumps(summary) if args.json else format_scores(name, scores, dataset.partial))
