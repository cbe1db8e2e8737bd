"""Times rgbt-jax and its PyTorch twin in turn, on the same weights and inputs, and prints a table.

Contenders: ours (as the rgbt command runs), ours_python (as an import runs, without the allocator
settings), eager (PyTorch float32), tuned (channels-last, fused optimiser, bfloat16 where the hardware
has it) and compiled (tuned, under torch.compile). Each runs in a process of its own.
"""

import argparse
import multiprocessing
import os
import resource
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from rgbt_jax.cli.process import tune_process

WORKLOADS = (
    *(f"{model}:train:1" for model in ("csrnet_mat", "bl_mat", "pretraining", "detector")),
    *("csrnet_mat:predict:640x480", "bl_mat:predict:640x480", "detector:predict:640x512"),
)


def measure(workload, contender, repeats):
    # Compile time is part of the result, and PyTorch needs its share of a GPU.
    os.environ.update(JAX_ENABLE_COMPILATION_CACHE="false", XLA_PYTHON_CLIENT_PREALLOCATE="false")
    if contender != "ours_python":
        tune_process()
    from benchmarks.contenders import CONTENDERS
    from benchmarks.workloads import Workload

    work = Workload(workload)
    before = _peak_megabytes()
    once, seconds = CONTENDERS[contender](work), []
    for _ in range(repeats + 2):
        start = time.perf_counter()
        once()
        seconds.append(time.perf_counter() - start)
    return seconds[0], seconds[2:], _peak_megabytes() - before


def _peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def _in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def describe_machine():
    import jax
    import torch

    if torch.cuda.is_available() != (jax.default_backend() == "gpu"):
        raise SystemExit("Only one of JAX and PyTorch sees the GPU, so their times cannot be compared.")
    device = (
        f"{jax.devices()[0].device_kind}, {os.cpu_count()} cores, {torch.backends.cpu.get_cpu_capability()}"
    )
    return f"{device}; jax {jax.__version__}, torch {torch.__version__}"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "workloads", nargs="*", default=WORKLOADS, help="MODEL:train:BATCH or MODEL:predict:WxH"
    )
    parser.add_argument("--contenders", default="ours,ours_python,eager,tuned,compiled")
    parser.add_argument("--repeats", type=int, default=7)
    args = parser.parse_args()
    print(_in_new_process(describe_machine), end="\n\n")
    print("| Workload | Contender | Median, ms | Range, ms | Time / ours | First call, s | Host memory, MB |")
    print("|---|---|---|---|---|---|---|")
    for workload in args.workloads:
        medians = []
        for contender in args.contenders.split(","):
            first, seconds, memory = _in_new_process(measure, workload, contender, args.repeats)
            medians.append(statistics.median(seconds))
            times = f"{1e3 * medians[-1]:.0f} | {1e3 * min(seconds):.0f} to {1e3 * max(seconds):.0f}"
            ratio = medians[-1] / medians[0]
            print(
                f"| {workload} | {contender} | {times} | {ratio:.2f} | {first:.1f} | {memory:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
