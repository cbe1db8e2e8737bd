"""Turn finished runs into the papers' tables, with mean and spread over seeds."""

import argparse
import logging
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", type=Path, nargs="+", metavar="RUN", help="a finished run's folder")
    parser.add_argument("--format", choices=("markdown", "csv", "latex"), default="markdown")
    parser.add_argument(
        "--split", choices=("val", "test"), help="whose scores (default: test, or val for a run without it)"
    )


def run(args: argparse.Namespace) -> None:
    from rgbt_jax.formats.run_files import is_run_folder
    from rgbt_jax.reporting.markup import formatted
    from rgbt_jax.reporting.runs import Run
    from rgbt_jax.reporting.tables import tables

    # `runs/*` also names what other commands have left there. With no run at all, say what is wrong.
    others = [path for path in args.runs if path.exists() and not is_run_folder(path)]
    folders = [path for path in args.runs if path not in others] or args.runs
    runs = [Run.read(folder) for folder in folders]
    if others:
        logging.getLogger(__name__).warning(
            "Passing over what is not a run: %s.", ", ".join(map(str, others))
        )
    sys.stdout.buffer.write(formatted(tables(runs, args.split), args.format))
