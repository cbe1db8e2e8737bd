"""Turn finished runs into the papers' tables, with mean and spread over seeds."""

import argparse
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", type=Path, nargs="+", metavar="RUN", help="a finished run's folder")
    parser.add_argument("--format", choices=("markdown", "csv", "latex"), default="markdown")
    parser.add_argument(
        "--split", choices=("val", "test"), help="whose scores (default: test, or val for a run without it)"
    )


def run(args: argparse.Namespace) -> None:
    from rgbt_jax.reporting.formats import formatted
    from rgbt_jax.reporting.runs import Run
    from rgbt_jax.reporting.tables import tables

    sys.stdout.buffer.write(
        formatted(tables([Run.read(folder) for folder in args.runs], args.split), args.format)
    )
