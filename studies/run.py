"""Trains the rows of studies/rows.py and prints their tables. The same command again resumes."""

import argparse
import dataclasses
import itertools
import json
import multiprocessing
import os
import re
import statistics
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from rgbt_jax.cli.process import allocator_settings, tune_process


def record_path(out, row, seed):
    return (
        out
        / "_".join([*re.findall(r"\w+", f"{row.preset} {row.data} {row.name}".lower()), str(seed)])
        / "figures.json"
    )


def _take_cores(shares):
    """One small model uses several cores badly, so each job keeps to its own."""
    os.sched_setaffinity(0, shares.get())


def _finish(row, seed, args):
    tune_process()
    from rgbt_jax.files import write_json
    from studies.trial import run_trial

    config, record = row.config(seed), record_path(args.out, row, seed)
    if row.data != "generated":
        config.data.root = str(args.data.parent / row.folder if row.folder else args.data)
    write_json(record, run_trial(config, row, record.parent))


def _train(trials, args):
    context, cores = multiprocessing.get_context("spawn"), sorted(os.sched_getaffinity(0))
    shares = context.SimpleQueue()
    for job in range(args.jobs):
        shares.put(cores[job % len(cores) :: args.jobs])
    with ProcessPoolExecutor(args.jobs, context, _take_cores, (shares,)) as pool:
        for future in [pool.submit(_finish, row, seed, args) for row, seed in trials]:
            future.result()


def tables(rows, out):
    """In Markdown, one for each kind of data and task: the mean and the standard deviation over seeds."""
    for (data, _), members in itertools.groupby(rows, lambda row: (row.data, row.preset.split(",")[0])):
        runs = {
            row.name: [json.loads(record_path(out, row, seed).read_bytes()) for seed in range(row.seeds)]
            for row in members
        }
        figures = list(dict.fromkeys(figure for seeds in runs.values() for run in seeds for figure in run))
        lines = [[data, "seeds", *figures], ["---"] * (2 + len(figures))]
        for name, seeds in runs.items():
            columns = ([run[figure] for run in seeds if figure in run] for figure in figures)
            lines.append([name, str(len(seeds)), *map(_spread, columns)])
        yield "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _spread(values):
    if len(set(values)) < 2:
        return f"{values[0]:.3f}" if values else ""
    return f"{statistics.mean(values):.3f} ± {statistics.stdev(values):.3f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data",
        type=Path,
        required=True,
        help="MSRS, with train/ and val/. The other datasets lie beside it.",
    )
    parser.add_argument("--out", type=Path, default=Path("runs/study"))
    parser.add_argument("--only", default="", help="a pattern for 'PRESET DATA NAME', such as 'detect|MAT$'")
    parser.add_argument("--seeds", type=int, default=3, help="the most for any row")
    parser.add_argument("--jobs", type=int, default=1, help="runs at once; on a CPU, one for each core")
    args = parser.parse_args()
    os.environ.update(allocator_settings())
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # Jobs share a GPU.
    from studies.rows import ROWS

    rows = [row for row in ROWS if re.search(args.only, f"{row.preset} {row.data} {row.name}")]
    rows = [dataclasses.replace(row, seeds=min(row.seeds, args.seeds)) for row in rows]
    # Seed by seed, so that later seeds find their programs compiled.
    trials = sorted(((row, seed) for row in rows for seed in range(row.seeds)), key=lambda trial: trial[1])
    _train([trial for trial in trials if not record_path(args.out, *trial).exists()], args)
    print("\n\n".join(tables(rows, args.out)))


if __name__ == "__main__":
    main()
