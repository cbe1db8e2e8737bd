"""Optimisers and learning-rate schedules."""

import dataclasses
import functools

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float

from rgbt_jax.errors import InputError


@dataclasses.dataclass(frozen=True)
class Recipe:
    steps: int = 0
    optimizer: str = "adam"
    learning_rate: float = 1e-4
    weight_decay: float = 0.0
    schedule: str = "constant"
    warmup: float = 0.0
    clip_norm: float = 0.0

    def rate(self) -> optax.Schedule:
        rising = int(self.warmup * self.steps)
        match self.schedule:
            case "constant":
                main = optax.constant_schedule(self.learning_rate)
            case "cosine":
                main = optax.cosine_decay_schedule(self.learning_rate, max(1, self.steps - rising))
            case "step":
                main = optax.piecewise_constant_schedule(
                    self.learning_rate, {2 * self.steps // 3 - rising: 0.1}
                )
            case _:
                raise InputError(f"schedule is {self.schedule!r}: use constant, cosine or step.")
        warmup = optax.linear_schedule(self.learning_rate / (rising + 1), self.learning_rate, rising)
        return optax.join_schedules([warmup, main], [rising])

    def transformation(self) -> optax.GradientTransformation:
        clip = optax.clip_by_global_norm(self.clip_norm) if self.clip_norm else optax.identity()
        decay = optax.add_decayed_weights(self.weight_decay)
        match self.optimizer:
            case "adam":
                return optax.chain(clip, decay, optax.adam(self.rate()))
            case "sgd":
                return optax.chain(clip, decay, optax.sgd(self.rate(), momentum=0.9))
            case "adamw":
                return optax.chain(
                    clip, optax.adamw(self.rate(), weight_decay=self.weight_decay, mask=_matrices)
                )
            case "muon":
                directions = {"muon": _orthogonal_momentum(), "adam": optax.scale_by_adam()}
                return optax.chain(
                    clip,
                    optax.partition(directions, _muon_or_adam),
                    optax.add_decayed_weights(self.weight_decay, mask=_matrices),
                    optax.scale_by_learning_rate(self.rate()),
                )
        raise InputError(f"optimizer is {self.optimizer!r}: use adam, adamw, muon or sgd.")


def _orthogonal_momentum() -> optax.GradientTransformation:
    """Muon (Jordan et al., 2024), with steps as large as Adam's, so that one learning rate serves both.

    `optax.contrib.muon` scales alike, but it gives the other weights Nesterov's Adam, and has another state.
    """
    taps_and_inputs = optax.contrib.MuonDimensionNumbers(reduction_axis=(0, 1, 2), output_axis=3)

    return optax.chain(
        # With no iterations of its own, it gives the momentum at a norm of one.
        optax.contrib.scale_by_muon(
            ns_steps=0,
            weight_dimension_numbers=lambda params: jax.tree.map(lambda _: taps_and_inputs, params),
        ),
        optax.stateless_with_tree_map(lambda momentum, _: _orthogonalised(momentum)),
    )


def _orthogonalised(kernel: Float[Array, "rows columns inputs outputs"]) -> Array:
    """Five Newton-Schulz iterations. They run on the small Gram matrix, for a third of the work."""
    x = kernel.reshape(-1, kernel.shape[3])
    tall = x if x.shape[0] >= x.shape[1] else x.T
    # Squaring the matrix squares its condition, which a GPU's default precision would not bear.
    product = functools.partial(jnp.matmul, precision="highest")
    gram, factors = product(tall.T, tall), []
    for _ in range(5):
        factor = 3.4445 * jnp.eye(len(gram)) - 4.775 * gram + 2.0315 * product(gram, gram)
        gram = product(factor, product(gram, factor))
        factors.append(factor)
    tall = product(tall, functools.reduce(product, factors)) * 0.2 * len(tall) ** 0.5
    return (tall if tall.shape == x.shape else tall.T).reshape(kernel.shape)


def _muon_or_adam(params: optax.Params) -> optax.Params:
    """Muon takes the 3x3 convolutions, but for those that read pixels."""
    return jax.tree.map(lambda weight: "muon" if weight.ndim == 4 and weight.shape[2] > 6 else "adam", params)


def _matrices(params: optax.Params) -> optax.Params:
    return jax.tree.map(lambda weight: weight.ndim > 1, params)
