"""Trains several runs of one architecture in one program, since one small run cannot fill a GPU."""

import collections
import contextlib
import dataclasses
import functools
import itertools
import mmap
import multiprocessing
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np

from rgbt_jax.ops.compilation import compiled
from rgbt_jax.structures import BATCH_AXIS
from rgbt_jax.training.step import State, make_update

BURST = 10
_SLOTS = 3
_inherited = []  # What the readers find after their fork.


class Feeder:
    """Processes that write every run's batches into shared memory. Make it before JAX starts a device."""

    def __init__(self, pipelines, readers):
        def shared(leaf):
            shape = (_SLOTS, BURST, len(pipelines), *leaf.shape)
            return np.ndarray(shape, leaf.dtype, mmap.mmap(-1, int(np.prod(shape[:3])) * leaf.nbytes))

        self._runs, self._index = len(pipelines), len(_inherited)
        self._slots = jax.tree.map(shared, _in_bytes(pipelines[0].batch(0)))
        _inherited.append((pipelines, self._slots))
        self._pool = multiprocessing.get_context("fork").Pool(readers)

    def bursts(self, count):
        def start(burst):
            return self._pool.starmap_async(
                _read, [(self._index, run, burst) for run in range(self._runs)], 1
            )

        with self._pool:
            pending = collections.deque(map(start, range(_SLOTS)))
            for burst in range(count):
                pending.popleft().get()
                slot = jax.tree.map(lambda x, burst=burst: jnp.array(x[burst % _SLOTS]), self._slots)
                pending.append(jax.block_until_ready(slot) and start(burst + _SLOTS))
                yield slot


def _in_bytes(batch):
    pair = batch.pair
    return batch.replace(pair=pair.replace(rgb=pair.rgb.astype(np.uint8), aux=pair.aux.astype(np.uint8)))


def _read(feeder, run, burst):
    pipelines, slots = _inherited[feeder]
    for index in range(BURST):
        batch = _in_bytes(pipelines[run].batch(burst * BURST + index))
        for slot, leaf in zip(jax.tree.leaves(slots), jax.tree.leaves(batch), strict=True):
            slot[burst % _SLOTS, index, run] = leaf


def train_together(task, recipes, weights, feeder, turn):
    """Each run's last weights. The recipes may differ in their learning rates alone.

    `turn` is a lock on the device, which is taken once the program is compiled.
    """

    def one_step(state, batch, rate):
        recipe = dataclasses.replace(recipes[0], learning_rate=rate, schedule="constant", warmup=0)
        pair = batch.pair
        batch = batch.replace(pair=pair.replace(rgb=pair.rgb.astype(float), aux=pair.aux.astype(float)))
        return make_update(task, recipe, seed=0)(
            state, jax.tree.map(lambda x: x[None], batch), np.ones(1, bool)
        )

    def burst(states, batches, rates):
        return jax.lax.scan(
            lambda states, inputs: jax.vmap(one_step)(states, *inputs), states, (batches, rates)
        )

    # The losses sum over a device axis, which has one device here.
    whole, mesh = jax.P(), jax.sharding.Mesh(jax.devices()[:1], BATCH_AXIS)
    update = compiled(
        jax.shard_map(burst, mesh=mesh, in_specs=whole, out_specs=whole, check_vma=False), donate_argnums=0
    )
    start = jax.vmap(functools.partial(State.start, optimizer=recipes[0].transformation()))
    states = jax.jit(start, out_shardings=jax.NamedSharding(mesh, whole))(
        jax.tree.map(lambda *x: np.stack(x), *weights)
    )
    steps = recipes[0].steps
    rates = np.stack(
        [np.broadcast_to(recipe.rate()(np.arange(steps)), steps) for recipe in recipes], 1, dtype=np.float32
    )
    bursts = zip(feeder.bursts(steps // BURST), rates.reshape(-1, BURST, len(recipes)), strict=True)
    first = next(bursts)
    update = update.lower(states, *first).compile()
    with turn:
        for inputs in itertools.chain([first], bursts):
            states, _ = update(jax.block_until_ready(states), *inputs)
        params = jax.device_get(states.params)
    return [jax.tree.map(lambda x, run=run: x[run], params) for run in range(len(recipes))]


def convolutions_as_products():
    """On a GPU. Under `vmap` cuDNN would get grouped convolutions, which take minutes to tune."""

    def convolve(x, kernel, bias, valid, dilation=1):
        _, height, width, _ = x.shape
        x = jnp.pad(x, [(0, 0), (dilation, dilation), (dilation, dilation), (0, -x.shape[3] % 8)])
        kernel = jnp.pad(kernel, [(0, 0), (0, 0), (0, -kernel.shape[2] % 8), (0, 0)])
        offsets = range(0, 3 * dilation, dilation)
        taps = jnp.concatenate([x[:, i : i + height, j : j + width] for i in offsets for j in offsets], -1)
        y = (taps.reshape(valid.size, -1) @ kernel.reshape(-1, len(bias))).reshape(*valid.shape, -1)
        return jax.nn.relu(jnp.where(valid[..., None], y + bias, 0))

    if jax.default_backend() == "cpu":
        return contextlib.nullcontext()
    return mock.patch("rgbt_jax.models.layers.conv3x3_relu", convolve)
