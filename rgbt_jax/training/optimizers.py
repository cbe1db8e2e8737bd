"""Optimisers and learning-rate schedules."""

import dataclasses

import jax
import optax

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

    def like_adam(update: jax.Array, _: jax.Array) -> jax.Array:
        return update * 0.2 * max(update.size // update.shape[3], update.shape[3]) ** 0.5

    return optax.chain(
        optax.contrib.scale_by_muon(
            weight_dimension_numbers=lambda params: jax.tree.map(lambda _: taps_and_inputs, params)
        ),
        optax.stateless_with_tree_map(like_adam),
    )


def _muon_or_adam(params: optax.Params) -> optax.Params:
    """Muon takes the 3x3 convolutions, but for those that read pixels."""
    return jax.tree.map(lambda weight: "muon" if weight.ndim == 4 and weight.shape[2] > 6 else "adam", params)


def _matrices(params: optax.Params) -> optax.Params:
    return jax.tree.map(lambda weight: weight.ndim > 1, params)
