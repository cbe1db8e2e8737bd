"""One update of the weights, as each device runs it on its share of the batch."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import optax
from flax import struct
from jaxtyping import Array, Int

from rgbt_jax.structures import BATCH_AXIS, Batch, Params, Scalar
from rgbt_jax.tasks.task import Task


class State(struct.PyTreeNode):
    step: Int[Array, ""]
    params: Params
    optimizer: optax.OptState

    @classmethod
    def start(cls, params: Params, optimizer: optax.GradientTransformation) -> "State":
        return cls(jnp.zeros((), jnp.int32), params, optimizer.init(params))


Step = Callable[[State, Batch], tuple[State, dict[str, Scalar]]]


def make_step(task: Task, optimizer: optax.GradientTransformation, seed: int) -> Step:
    def step(state: State, batch: Batch) -> tuple[State, dict[str, Scalar]]:
        dropout_key = jax.random.fold_in(jax.random.key(seed), state.step)
        gradients_of = jax.value_and_grad(task.loss, has_aux=True)
        (loss, parts), gradients = jax.lax.pmean(gradients_of(state.params, batch, dropout_key), BATCH_AXIS)
        norm = optax.tree.norm(gradients)
        updates, moments = optimizer.update(gradients, state.optimizer, state.params)
        finite = jnp.isfinite(loss) & jnp.isfinite(norm)
        params, moments = optax.tree.where(
            finite, (optax.apply_updates(state.params, updates), moments), (state.params, state.optimizer)
        )
        return State(state.step + 1, params, moments), {"loss": loss, "grad_norm": norm, **parts}

    return step
