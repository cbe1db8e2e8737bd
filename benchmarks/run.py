"""Times rgbt-jax and its PyTorch twin in turn, on the same weights and inputs, and prints a table.

Workloads: MODEL:train:BATCH (one step), MODEL:epoch:PAIRS (from JPEG files, at batch 1),
MODEL:evaluate:PAIRS (from files to scores), MODEL:predict:WxH (from arrays), MODEL:command:WxH
(rgbt predict on eight pairs) and, for ours alone, MODEL:crops:COUNT (the input pipeline).
Models: csrnet_mat, bl_mat, pretraining, detector.

Contenders: ours (as the rgbt command runs), ours_python (as an import runs, without the allocator
settings), eager (PyTorch float32), tuned (channels-last, fused optimiser, bfloat16 where the hardware
has it) and compiled (tuned, under torch.compile, with CUDA graphs on a GPU). Each has its own process.
For predict there are also ours_bfloat16, and our exported files: onnx_float32, onnx_bfloat16 and onnx_int8.
"""

import argparse
import itertools
import statistics

from benchmarks import timing

WORKLOADS = (
    *(f"{model}:train:1" for model in ("csrnet_mat", "bl_mat", "pretraining", "detector")),
    *("csrnet_mat:predict:640x480", "bl_mat:predict:640x480", "detector:predict:640x512"),
)
_COLUMNS = (
    "Workload",
    "Contender",
    "Median, ms",
    "Range, ms",
    "Time / ours",
    "First call, s",
    "Memory, MB",
    "Matrix rate",
)


def _rows(workload, contenders, figures, rate):
    operations = max(each.operations for each in figures)
    for contender, each in zip(contenders, figures, strict=True):
        median = statistics.median(each.seconds)
        digits = 2 if median < 0.1 else 0
        yield (
            *(workload, contender, f"{1e3 * median:.{digits}f}"),
            f"{1e3 * min(each.seconds):.{digits}f} to {1e3 * max(each.seconds):.{digits}f}",
            f"{median / statistics.median(figures[0].seconds):.2f}",
            *(f"{each.first_seconds:.0f}", f"{each.megabytes:.0f}"),
            f"{operations / median / rate:.0%}" if operations else "",
        )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("workloads", nargs="*", default=WORKLOADS)
    parser.add_argument("--contenders", default="ours,ours_python,eager,tuned,compiled")
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument(
        "--together", type=int, default=1, help="processes that compile at once, before each is timed alone"
    )
    args = parser.parse_args()
    contenders = args.contenders.split(",")
    machine, rate = timing.in_new_process(timing.describe_machine)
    print(f"{machine}; matrix products at {rate / 1e9:,.0f} GFLOP/s\n")
    print("|", " | ".join(_COLUMNS), "|\n" + "|---" * len(_COLUMNS) + "|")
    figures = timing.measure_all(
        list(itertools.product(args.workloads, contenders)), args.repeats, args.together
    )
    for workload in args.workloads:
        for row in _rows(workload, contenders, list(itertools.islice(figures, len(contenders))), rate):
            print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
