"""The one training loop. It runs pretraining, counting and detection alike."""

import contextlib
import dataclasses
import functools
import logging
import math
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

import jax
import numpy as np
from tqdm.auto import tqdm

from rgbt_jax.errors import TrainingError
from rgbt_jax.models.weights import weight_shapes
from rgbt_jax.pipeline.stream import Pipeline
from rgbt_jax.structures import Params, Scalar
from rgbt_jax.tasks.task import Objective
from rgbt_jax.training.checkpoints import Checkpoints
from rgbt_jax.training.devices import Devices, is_lead, local_weights, on_any_host
from rgbt_jax.training.log import StageLog
from rgbt_jax.training.optimizers import Recipe
from rgbt_jax.training.step import Figures, State, make_update

_log = logging.getLogger(__name__)

_LONGEST_BAD_STREAK = 10


@dataclasses.dataclass(frozen=True)
class Stage:
    name: str
    task: Objective
    pipeline: Pipeline
    recipe: Recipe
    first_weights: Callable[[], Params]  # called only when there is no checkpoint
    review: Callable[[Params, int, StageLog], None]  # looks at the weights now and then, and at the end


@dataclasses.dataclass(frozen=True)
class Trainer:
    workdir: Path
    devices: Devices
    log_every: int
    checkpoint_every: int
    eval_every: int  # 0 reviews only at the end

    def steps_done(self, stage: str) -> int:
        with self._checkpoints(stage) as checkpoints:
            return checkpoints.step

    def train(self, stage: Stage) -> Params:
        """Runs what is left of a stage, and returns its last weights."""
        with self._checkpoints(stage.name) as checkpoints:
            state = self._first_state(stage, checkpoints)
            if checkpoints.step < stage.recipe.steps:
                state = self._run(stage, state, checkpoints)
        return local_weights(state)

    def _checkpoints(self, stage: str) -> contextlib.AbstractContextManager[Checkpoints]:
        return Checkpoints.open(self.workdir / "checkpoints" / stage)

    def _first_state(self, stage: Stage, checkpoints: Checkpoints) -> State:
        make_state = functools.partial(State.start, optimizer=stage.recipe.transformation())
        start = jax.jit(make_state, out_shardings=self.devices.replicated)
        if checkpoints.step:
            return checkpoints.restore(start.eval_shape(weight_shapes(stage.task.model)))
        return start(jax.device_get(stage.first_weights()))

    def _run(self, stage: Stage, state: State, checkpoints: Checkpoints) -> State:
        first, last = checkpoints.step, stage.recipe.steps
        periods = self.log_every, self.eval_every, self.checkpoint_every
        length = self.devices.burst_length(stage.pipeline.batch_pixels, math.gcd(*periods))
        update = self.devices.spread(
            make_update(stage.task, stage.recipe, stage.pipeline.seed, self.devices.accumulate)
        )
        # Bursts keep to multiples of their length, so that every pause falls between two of them.
        starts = range(first - first % length, last, length)
        with (
            contextlib.closing(StageLog(self.workdir, stage.name, first, writes=is_lead())) as log,
            contextlib.closing(
                stage.pipeline.bursts(
                    starts[0], length, self.devices.shard, jax.process_index(), jax.process_count()
                )
            ) as bursts,
            _progress(stage.name, first, last) as bar,
            _stop_requests() as stop,
        ):
            window = _Window(stage.pipeline, log, longest_bad_streak=min(_LONGEST_BAD_STREAK, last))
            for start in starts:
                steps = start + 1 + np.arange(length)
                counted, step = (first < steps) & (steps <= last), min(start + length, last)
                state, figures = update(state, next(bursts), counted)
                window.pending.append((steps, counted, figures))
                bar.update(int(counted.sum()))
                logs, reviews, saves = (step == last or (every and step % every == 0) for every in periods)
                # Several hosts must stop at the same step, and asking them costs a round trip.
                stops = (logs or jax.process_count() == 1) and on_any_host(stop.is_set())
                if logs or reviews or saves or stops:
                    window.collect()
                if logs:
                    bar.set_postfix(window.write(step), refresh=False)
                if reviews and is_lead():
                    stage.review(local_weights(state), step, log)
                if saves or stops:
                    checkpoints.save(step, state)
                if stops:
                    break
            checkpoints.wait()
        if on_any_host(stop.is_set()):
            raise KeyboardInterrupt(
                f"Saved step {step} of {stage.name}. The same command resumes from there."
            )
        return state


class _Window:
    """The steps since the last log row. Their figures stay on the device until they are needed."""

    def __init__(self, pipeline: Pipeline, log: StageLog, longest_bad_streak: int) -> None:
        self.pending: list[tuple[np.ndarray, np.ndarray, Figures]] = []  # steps, which count, figures
        self._pipeline, self._log, self._longest_bad_streak = pipeline, log, longest_bad_streak
        self._good: list[dict[str, Scalar]] = []
        self._bad_streak = 0

    def collect(self) -> None:
        done = (
            (int(steps[index]), {name: values[index] for name, values in burst.items()})
            for steps, counted, burst in jax.device_get(self.pending)
            for index in np.flatnonzero(counted)
        )
        for step, figures in done:
            if np.isfinite(figures["loss"]) and np.isfinite(figures["grad_norm"]):
                self._good.append(figures)
                self._bad_streak = 0
                continue
            ids = self._pipeline.ids(step - 1)
            _log.warning(
                "Step %d was skipped: its loss or gradient is not finite. Examples: %s", step, ", ".join(ids)
            )
            self._log.write(step, skipped=ids)
            self._bad_streak += 1
            if self._bad_streak == self._longest_bad_streak:
                raise TrainingError(
                    f"{self._bad_streak} steps in a row, up to step {step}, had a loss or gradient that is "
                    "not finite. Check the examples named above, or lower the learning rate in a new folder."
                )
        self.pending.clear()

    def write(self, step: int) -> dict[str, float]:
        """Logs the window's means, and returns the loss for the progress bar."""
        if not self._good:
            return {}
        means = jax.tree.map(lambda *values: float(np.mean(values)), *self._good)
        self._good.clear()
        self._log.write(step, **means)
        return {"loss": means["loss"]}


def _progress(stage: str, first: int, last: int) -> tqdm:
    # A log file gets an update every half minute, not ten a second.
    interval = 0.1 if sys.stderr.isatty() or "ipykernel" in sys.modules else 30
    return tqdm(
        desc=stage,
        initial=first,
        total=last,
        unit="step",
        mininterval=interval,
        maxinterval=60,
        smoothing=0.05,
        disable=not is_lead(),
    )


@contextlib.contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Turns Ctrl-C and SIGTERM into a request, so that the loop can save first."""
    stop = threading.Event()

    def request(*_: object) -> None:
        stop.set()
        signal.signal(signal.SIGINT, previous[signal.SIGINT])  # Ctrl-C again does not wait.

    # Only the main thread may handle signals.
    signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, request) for number in signals}
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
