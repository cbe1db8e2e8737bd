"""A config file for the smallest runs that still use every part of the loop.

The variant "detect" trains a detector. DIE_AT="SIGNAL:moment" makes the process signal itself at a moment:
"STAGE/STEP" when that row is logged, or "save STAGE/STEP" just before that checkpoint becomes whole.
FULL_DISK_AT="STEP" lets no file grow past 20 kB while that step is saved.
TIMELINE="FILE" records each compilation and each picture of a review there, in order.
SLOW_SCORING="SECONDS" delays the first host's scoring of the finished run.
"""

import contextlib
import os
import resource
import signal
import sys
import time
from pathlib import Path

import jax
from flax import linen as nn

import rgbt_jax
from rgbt_jax.experiment.run import Run
from rgbt_jax.models.transformer import Dropout
from rgbt_jax.ops.convolution import plain_convolution
from rgbt_jax.training.checkpoints import Checkpoints
from rgbt_jax.training.log import StageLog

_FOR_THE_PROCESS = contextlib.ExitStack()


class Swap(nn.Module):
    """A user's own fusion block."""

    @nn.compact
    def __call__(self, rgb, aux, valid, train):
        gate = self.param("gate", nn.initializers.constant(0.1), ())
        return rgb + gate * (Dropout(0.2)(aux, train) if self.name == "fusion4" else aux), aux


def _arrange_death(name, moment):
    def die_at(now):
        if now == moment:
            os.kill(os.getpid(), getattr(signal, name))

    def write(self, step, write=StageLog.write, **values):
        write(self, step, **values)
        die_at(f"{self._stage}/{step}")

    def audit(event, arguments):
        if event == "os.rename":
            die_at("save " + "/".join(str(arguments[1]).split("/")[-2:]))

    StageLog.write = write
    sys.addaudithook(audit)


def _fill_disk(at_step):
    def save(self, step, state, save=Checkpoints.save):
        if step == at_step:
            resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, resource.RLIM_INFINITY))
        save(self, step, state)

    Checkpoints.save = save


def _record_timeline(path):
    def record(line):
        with Path(path).open("a") as file:
            print(line, file=file)

    def on_event(event, seconds, fun_name="", **_):
        if event.endswith("backend_compile_duration"):
            record(f"compile {fun_name}")

    def show(self, step, name, picture, show=StageLog.show):
        show(self, step, name, picture)
        record(f"review {self._stage}")

    def report(self, report=Run._report):
        record("report")
        report(self)

    jax.monitoring.register_event_duration_secs_listener(on_event)
    StageLog.show, Run._report = show, report


def _slow_scoring(seconds):
    def publish(self, publish=Run._publish):
        time.sleep(seconds)
        return publish(self)

    Run._publish = publish


def get_config(variant=""):
    if "FULL_DISK_AT" in os.environ:
        _fill_disk(int(os.environ["FULL_DISK_AT"]))
    if "DIE_AT" in os.environ:
        _arrange_death(*os.environ["DIE_AT"].split(":"))
    if "TIMELINE" in os.environ:
        _record_timeline(os.environ["TIMELINE"])
    if "SLOW_SCORING" in os.environ:
        _slow_scoring(float(os.environ["SLOW_SCORING"]))
    config = rgbt_jax.get_config("demo_detect:vgg" if variant == "detect" else "demo:vgg")
    config.model.update(width=0.01, fusion=Swap)
    config.data.batch_size = 2
    config.data.augment.update(crop=(32, 32), drop_rgb=0.1)
    config.data.generated.update(size=(32, 32), people=(1, 3), heights=(14.0, 24.0), pairs=(6, 3, 1))
    config.update(log_every=1, checkpoint_every=2, eval_every=2)
    config.pretrain.steps, config.train.steps = 4, 6
    for recipe in (config.pretrain, config.train):
        # Adam's first step would blow rounding differences in a zero gradient up to a whole step.
        recipe.update(optimizer="sgd", learning_rate=0.01)
    if variant == "detect":
        # XLA's own convolution, as on a GPU, which compiles faster. The counter runs ours.
        _FOR_THE_PROCESS.enter_context(plain_convolution(True))
        config.eval_every = 1
        config.model.update(head_dim=8, head_heads=1)
        config.detection.content_weight = 0.1
        config.pretrain.steps, config.train.steps = 0, 2
    return config
