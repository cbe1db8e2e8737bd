"""Our side of each workload. Each function repeats its work, and calls `tick` after each time."""

import os
import subprocess
import sys

import cv2
import jax
import numpy as np

from rgbt_jax.cameras.cameras import Cameras
from rgbt_jax.formats.model_file import FILE_NAME, save_model
from rgbt_jax.inference.exported import as_inputs, read_exported
from rgbt_jax.inference.model import Model
from rgbt_jax.tasks.evaluation import predict_split
from rgbt_jax.training.devices import Devices
from rgbt_jax.training.loop import Stage, Trainer
from rgbt_jax.training.step import State, make_update

_LOG_EVERY = 50


def train(work, tick):
    """The dispatch that the training loop makes."""
    devices, optimizer = Devices(), work.recipe.transformation()
    length = devices.burst_length(work.pipeline.batch_pixels, _LOG_EVERY)
    update = devices.spread(make_update(work.task, work.recipe, seed=0))
    state = jax.jit(lambda weights: State.start(weights, optimizer), out_shardings=devices.replicated)(
        work.weights
    )
    burst = devices.shard(jax.tree.map(lambda x: np.stack([x] * length), work.pipeline.batch(0)))
    while True:
        state, _ = jax.block_until_ready(update(state, burst, np.ones(length, bool)))
        tick(length)


def epoch(work, tick):
    """The training loop itself, with its log. It neither validates nor saves, as the twin does not."""
    stage = Stage("train", work.task, work.pipeline, work.recipe, lambda: work.weights, lambda *_: tick())
    Trainer(work.folder, Devices(), _LOG_EVERY, checkpoint_every=0, eval_every=work.count).train(stage)


def evaluate(work, tick):
    weights = jax.device_put(work.weights)
    while True:
        work.task.SCORING().score(predict_split(work.task.predictor, weights, work.split), work.split)
        tick()


def _model(work):
    return Model(work.task.predictor, jax.device_put(work.weights), Cameras(), work.task.SCORING())


def _exported(model, example, dtype):
    from rgbt_jax.inference.export.onnx_file import to_onnx
    from rgbt_jax.inference.export.quantisation import in_integers

    file = to_onnx(model, example.labels.size)
    if dtype == "int8":  # The weights are random, so there is no score to hold the file to.
        file, dtype = in_integers(file, iter([as_inputs(model.cameras, example)])), "auto"
    return Model(**vars(read_exported(file, dtype)))


def predict(work, tick, exported=""):
    model, example = _model(work), work.split[0]
    model = _exported(model, example, exported) if exported else model
    while True:
        model.predict(example.rgb, example.aux)
        tick()


def command(work, tick):
    """`rgbt predict` on a folder, from the start of its process."""
    save_model(work.folder / FILE_NAME, _model(work))
    words = [sys.executable, "-m", "rgbt_jax", "predict", ".", "--rgb=rgb", "--aux=thermal", "--out=out"]
    cache = {"JAX_ENABLE_COMPILATION_CACHE": "true", "JAX_COMPILATION_CACHE_DIR": str(work.folder / "cache")}
    while True:
        subprocess.run(
            [*words, "--no_overlays"],
            cwd=work.folder,
            env=os.environ | cache,
            check=True,
            stdout=subprocess.DEVNULL,
        )
        tick()


def crops(work, tick):
    """The input pipeline alone, in one thread. The first pass decodes the files."""
    cv2.setNumThreads(0)
    while True:
        for step in range(work.count):
            work.pipeline.batch(step)
        tick()


def run(work, tick, **options):
    {mode.__name__: mode for mode in (train, epoch, evaluate, predict, command, crops)}[work.mode](
        work, tick, **options
    )


def peak_device_bytes():
    return (jax.local_devices()[0].memory_stats() or {}).get("peak_bytes_in_use")
