"""Optimisers and learning-rate schedules."""

import dataclasses

import jax
import optax

from rgbt_jax.errors import InputError


@dataclasses.dataclass(frozen=True)
class Recipe:
    steps: int = 0
    optimizer: str = "adam"  # "adam" and "sgd" add the decay to the gradient; "adamw" keeps it apart
    learning_rate: float = 1e-4
    weight_decay: float = 0.0
    schedule: str = "constant"  # "cosine" falls to zero; "step" drops tenfold for the last third
    warmup: float = 0.0  # share of the steps over which the rate rises from zero
    clip_norm: float = 0.0  # of the whole gradient; 0 does not clip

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
        raise InputError(f"optimizer is {self.optimizer!r}: use adam, adamw or sgd.")


def _matrices(params: optax.Params) -> optax.Params:
    return jax.tree.map(lambda weight: weight.ndim > 1, params)
