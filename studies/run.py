"""Trains the rows of studies/rows.py and prints their table. The same command again resumes."""

import argparse
import collections
import json
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import filelock
import numpy as np

from rgbt_jax.cli.process import tune_process

_FIGURES = ("clean", "constant", "rgb_black", "aux_black", "aux_shifted", "rgb_shifted", "quarters")


def _recorded(out):
    records = (json.loads(path.read_bytes()) for path in sorted(out.glob("*.json")))
    return {(record["row"], record["data"], record["seed"]): record for record in records}


def _finish(group, args):
    from rgbt_jax.files import write_json
    from studies.group import run_group
    from studies.rows import RUNS

    done = _recorded(args.out)
    runs = [(row, seed) for row in group.rows for seed in range(RUNS[row.data])]
    if not (runs := [(row, seed) for row, seed in runs if (row.name, row.data, seed) not in done]):
        return
    overrides = {"imagenet": args.imagenet} if args.imagenet else {}
    measured = run_group(
        group, runs, args.data, overrides, filelock.FileLock(args.out / "device.lock", poll_interval=0.02)
    )
    for (row, seed), figures in zip(runs, measured, strict=True):
        record = {"row": row.name, "data": row.data, "seed": seed} | figures
        write_json(args.out / f"{row.name} {row.data} {seed}.json", record)


def _print_table(groups, out):
    records = collections.defaultdict(list)
    for (name, data, _), record in _recorded(out).items():
        records[name, data].append(record)
    print("| Row | Data | Runs |", " | ".join(_FIGURES), "|\n" + "|---" * (3 + len(_FIGURES)) + "|")
    for row in (row for group in groups for row in group.rows):
        runs = records[row.name, row.data]
        columns = ([run[figure] for run in runs if figure in run] for figure in _FIGURES)
        cells = (
            f"{np.mean(each):.3f} ± {np.std(each, ddof=1):.3f}" if len(each) > 1 else "" for each in columns
        )
        print(f"| {row.name} | {row.data} | {len(runs)} |", " | ".join(cells), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="a folder with train/ and val/, labelled with boxes")
    parser.add_argument("--out", type=Path, default=Path("runs/study"))
    parser.add_argument("--only", default="", help="own_count or own_detect")
    parser.add_argument("--imagenet", help="a file of VGG weights, in place of the presets' download")
    parser.add_argument(
        "--jobs", type=int, default=1, help="groups that get ready at once; one trains at a time"
    )
    args = parser.parse_args()
    tune_process()
    # Tuning every kernel of every group would take a GPU longer than training them.
    os.environ.setdefault("XLA_FLAGS", "--xla_gpu_enable_triton_gemm=false --xla_gpu_autotune_level=0")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    from studies.rows import GROUPS

    args.out.mkdir(parents=True, exist_ok=True)
    groups = [group for group in GROUPS if args.only in group.config]
    with ProcessPoolExecutor(args.jobs, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        list(pool.map(_finish, groups, [args] * len(groups)))
    _print_table(groups, args.out)


if __name__ == "__main__":
    main()
