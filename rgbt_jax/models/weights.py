"""Making weights, and moving them between models."""

import functools

import jax
import numpy as np
from clu import parameter_overview
from flax import linen as nn
from flax import traverse_util

from rgbt_jax.errors import InputError
from rgbt_jax.structures import Pair, Params

# No weight's shape depends on the image's size.
_PROBE = Pair(
    np.zeros((1, 64, 64, 3), np.float32), np.zeros((1, 64, 64, 3), np.float32), np.ones((1, 64, 64), bool)
)
_MOST_NAMED = 5


def initial_weights(model: nn.Module, seed: int) -> Params:
    def make(key: jax.Array) -> Params:
        return model.init(key, _PROBE)["params"]

    # This runs once, so compiling it quickly matters more than running it quickly.
    return jax.jit(make, compiler_options={"xla_backend_optimization_level": 0})(
        jax.random.key(seed, impl="rbg")
    )


@functools.cache
def weight_shapes(model: nn.Module) -> Params:
    return jax.eval_shape(model.init, jax.random.key(0), _PROBE)["params"]


def count_weights(model: nn.Module) -> int:
    return parameter_overview.count_parameters(weight_shapes(model))


def flat(params: Params) -> dict[str, jax.Array]:
    return traverse_util.flatten_dict(params, sep="/")


def nested(weights: dict[str, jax.Array]) -> Params:
    return traverse_util.unflatten_dict(weights, sep="/")


def matched(expected: Params, given: Params, source: str) -> Params:
    """Returns `given` if it has exactly the expected names and shapes."""
    wanted, found = ({name: tuple(x.shape) for name, x in flat(tree).items()} for tree in (expected, given))
    problems = [
        f"{name} is {found.get(name, 'absent')} there and {wanted.get(name, 'absent')} in the model"
        for name in sorted(wanted.keys() | found.keys())
        if wanted.get(name) != found.get(name)
    ]
    if problems:
        raise InputError(
            f"{len(problems)} weights of {source} do not fit: {'; '.join(problems[:_MOST_NAMED])}."
        )
    return given


def with_backbone(params: Params, donor: Params, source: str) -> Params:
    return params | {"backbone": matched(params["backbone"], donor["backbone"], source)}
