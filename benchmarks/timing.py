"""Runs each contender in a process of its own, and never times two at once."""

import contextlib
import dataclasses
import functools
import multiprocessing
import os
import resource
import sys
import tempfile
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

from rgbt_jax.cli.process import allocator_settings, returning_compiler_memory

_SPAWN = multiprocessing.get_context("spawn")
_TWINS = {"eager": {}, "tuned": {"tuned": True}, "compiled": {"tuned": True, "compiled": True}}
_FILES = {f"onnx_{dtype}": {"exported": dtype} for dtype in ("float32", "bfloat16", "int8")}


@dataclasses.dataclass
class Figures:
    first_seconds: float = 0.0
    seconds: list[float] = dataclasses.field(default_factory=list)
    megabytes: float = 0.0  # the device's peak, or on a CPU the growth of the process's
    operations: int = 0  # only the eager twin counts them


class _Enough(Exception):
    pass


def measure(workload, contender, repeats, all_warm, turn):
    # Compile time is part of the result, and the contenders share a GPU.
    os.environ.update(
        JAX_ENABLE_COMPILATION_CACHE="false", XLA_PYTHON_CLIENT_PREALLOCATE="false", TQDM_DISABLE="1"
    )
    if contender in _TWINS:
        os.environ["JAX_PLATFORMS"] = "cpu"
        from benchmarks import pytorch as side
    else:
        from benchmarks import ours as side
    from benchmarks.workloads import Workload

    figures, times = Figures(), []
    # CUDA graphs are recorded on the third call.
    warm_ups = 3 if contender == "compiled" and ":epoch:" not in workload else 1

    def tick(units=1):
        nonlocal start
        times.append((time.perf_counter() - start, units))
        if len(times) == warm_ups:
            all_warm.wait()
            stack.enter_context(turn)
        if len(times) > warm_ups + repeats:
            raise _Enough
        start = time.perf_counter()

    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        stack.callback(
            lambda: len(times) < warm_ups and all_warm.wait()
        )  # A failure must not hold up the others.
        work = Workload(workload, Path(folder), "bfloat16" if contender == "ours_bfloat16" else "auto")
        if contender == "ours" and work.mode in ("train", "epoch"):
            stack.enter_context(returning_compiler_memory())
        before, start = 0 if work.mode == "command" else _peak_host_bytes(), time.perf_counter()
        with contextlib.suppress(_Enough):
            side.run(work, tick, **(_TWINS | _FILES).get(contender, {}))
        figures.megabytes = (side.peak_device_bytes() or _peak_host_bytes() - before) / 2**20
        if contender == "eager":
            figures.operations = side.operations(work)
    figures.first_seconds = times[0][0]
    # The first call after the wait finds cold caches and a full input queue.
    figures.seconds = [seconds / units for seconds, units in times[warm_ups + 1 :]]
    return figures


def measure_all(jobs, repeats, together):
    """Yields each job's figures, in order."""
    with _SPAWN.Manager() as manager:
        for first in range(0, len(jobs), together):
            group = jobs[first : first + together]
            timed = functools.partial(
                measure, repeats=repeats, all_warm=manager.Barrier(len(group)), turn=manager.Lock()
            )
            with contextlib.ExitStack() as stack:
                futures = []
                for workload, contender in group:
                    pool = stack.enter_context(ProcessPoolExecutor(1, _SPAWN))
                    # The twins gain from the allocator settings too. `submit` starts the process.
                    with mock.patch.dict(
                        os.environ, {} if contender == "ours_python" else allocator_settings()
                    ):
                        futures.append(pool.submit(timed, workload, contender))
                yield from (future.result() for future in futures)


def in_new_process(function):
    with ProcessPoolExecutor(1, _SPAWN) as pool:
        return pool.submit(function).result()


def _peak_host_bytes():
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return peak * (1 if sys.platform == "darwin" else 2**10)


def describe_machine():
    """Its name, and the operations a second of a large matrix product in our default type."""
    import jax
    import torch

    from rgbt_jax.ops.compilation import compute_dtype

    if torch.cuda.is_available() != (jax.default_backend() == "gpu"):
        raise SystemExit("Only one of JAX and PyTorch sees the GPU, so their times cannot be compared.")
    side = 2048 if jax.default_backend() == "cpu" else 8192
    matrix = jax.random.normal(jax.random.key(0), (side, side), compute_dtype("auto"))
    seconds = min(timeit.repeat(lambda: (matrix @ matrix).block_until_ready(), number=1, repeat=10))
    device = (
        f"{jax.devices()[0].device_kind}, {os.cpu_count()} cores, {torch.backends.cpu.get_cpu_capability()}"
    )
    return f"{device}; jax {jax.__version__}, torch {torch.__version__}", 2 * side**3 / seconds
