"""The update of the weights, as each device runs it on its share of the batch."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import optax
from flax import struct
from jaxtyping import Array, Bool, Float, Int, PyTree

from rgbt_jax.structures import BATCH_AXIS, AnyArray, Batch, Params, Scalar
from rgbt_jax.tasks.task import Objective
from rgbt_jax.training.optimizers import Recipe


class State(struct.PyTreeNode):
    step: Int[Array, ""]
    params: Params
    optimizer: optax.OptState

    @classmethod
    def start(cls, params: Params, optimizer: optax.GradientTransformation) -> "State":
        return cls(jnp.zeros((), jnp.int32), params, optimizer.init(params))


Figures = dict[str, Float[Array, " steps"]]
# Takes a burst: several steps' batches on a leading axis, and which of those steps count.
Update = Callable[[State, Batch, Bool[AnyArray, " steps"]], tuple[State, Figures]]


def make_update(task: Objective, recipe: Recipe, seed: int, accumulate: int = 1) -> Update:
    optimizer = recipe.transformation()

    def step(state: State, inputs: tuple[Batch, Bool[Array, ""]]) -> tuple[State, dict[str, Scalar]]:
        batch, counted = inputs
        dropout_key = jax.random.fold_in(jax.random.key(seed), state.step)
        gradients_of = functools.partial(jax.value_and_grad(task.loss, has_aux=True), state.params)
        local = _mean_over_parts(gradients_of, batch, dropout_key, accumulate)
        (loss, parts), gradients = (
            jax.lax.pmean(local, BATCH_AXIS) if jax.lax.axis_size(BATCH_AXIS) > 1 else local
        )
        norm = optax.tree.norm(gradients)
        updates, moments = optimizer.update(gradients, state.optimizer, state.params)
        params, moments = optax.tree.where(
            counted & jnp.isfinite(loss) & jnp.isfinite(norm),
            (optax.apply_updates(state.params, updates), moments),
            (state.params, state.optimizer),
        )
        return State(state.step + counted, params, moments), {"loss": loss, "grad_norm": norm, **parts}

    return lambda state, batches, counted: jax.lax.scan(step, state, (batches, counted))


def _mean_over_parts(
    function: Callable[[Batch, Array], PyTree], batch: Batch, key: Array, count: int
) -> PyTree:
    if count == 1:
        return function(batch, key)

    def on_part(index: Array) -> PyTree:
        # Every `count`-th example, so that a part holds the same ones on any number of devices.
        part = jax.tree.map(lambda x: x.reshape(-1, count, *x.shape[1:])[:, index], batch)
        return function(part, jax.random.fold_in(key, index))

    zeros = optax.tree.zeros_like(jax.eval_shape(on_part, 0))
    return jax.lax.fori_loop(
        0, count, lambda index, mean: optax.tree.add_scale(mean, 1 / count, on_part(index)), zeros
    )
