"""Making weights, and moving them between models."""

import functools
from collections.abc import Sequence

import jax
import numpy as np
from clu import parameter_overview
from flax import linen as nn
from flax import traverse_util

from rgbt_jax.errors import InputError
from rgbt_jax.structures import AnyArray, Pair, Params

# No weight's shape depends on the image's size.
_PROBE = Pair(
    np.zeros((1, 64, 64, 3), np.float32), np.zeros((1, 64, 64, 3), np.float32), np.ones((1, 64, 64), bool)
)
_MOST_NAMED = 5


def initial_weights(model: nn.Module, seed: int) -> Params:
    return _initialise(model, jax.random.key(seed, impl="rbg"))


# This runs once, so compiling it quickly matters more than running it quickly.
@functools.partial(jax.jit, static_argnums=0, compiler_options={"xla_backend_optimization_level": 0})
def _initialise(model: nn.Module, key: jax.Array) -> Params:
    return model.init(key, _PROBE)["params"]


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


def parts(params: Params) -> dict[tuple[str, ...], Params]:
    """What moves between models whole or not at all: each layer or block of the backbone, and of the head."""
    return traverse_util.flatten_dict(params, is_leaf=lambda path, _: path not in ((), ("backbone",)))


def fitting_parts(expected: Params, donor: Params, source: str) -> dict[tuple[str, ...], Params]:
    """The donor's parts that have the expected names and shapes. They must include a stream's start."""
    wanted, given = parts(expected), parts(donor)
    shared = [path for path in wanted if path in given]
    fitting = {
        path: given[path]
        for path in shared
        if jax.tree.map(np.shape, given[path]) == jax.tree.map(np.shape, wanted[path])
    }
    # Narrow models share their first layers' shapes, and those alone would be a fresh start in disguise.
    if clashes := [path for path in shared if is_convolution(path) and path not in fitting]:
        there, here = (tree[clashes[0]]["kernel"].shape for tree in (given, wanted))
        raise InputError(
            f"{source} does not fit: {clashes[0][-1]} is {there} there and {here} in the model. "
            "Set model.width as it was in that run, and use the variant :vgg if that run had VGG."
        )
    if not any(path[-1].endswith("_conv1_1") for path in fitting):
        raise InputError(
            f"{source} does not fit: it has no stream in common with the model. "
            "Set model.fusion as it was in that run."
        )
    return fitting


def is_convolution(path: tuple[str, ...]) -> bool:
    """Whether a part is one of the backbone's convolutions."""
    return path[0] == "backbone" and "_conv" in path[-1]


def with_nearest_anchors(detector: Params, trained: Sequence[float], heights: Sequence[float]) -> Params:
    """Gives the anchor of each of `heights` the RPN outputs of the trained anchor nearest in height."""
    nearest = np.abs(np.log(np.divide.outer(heights, trained))).argmin(axis=1)

    def chosen(weight: jax.Array) -> AnyArray:
        by_anchor = np.reshape(np.asarray(weight), (*weight.shape[:-1], len(trained), -1))
        return by_anchor[..., nearest, :].reshape(*weight.shape[:-1], -1)

    return nested(
        {
            name: chosen(weight) if name.startswith("rpn_") and "/outputs/" in name else weight
            for name, weight in flat(detector).items()
        }
    )
