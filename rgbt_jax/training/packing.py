"""Weights as two long arrays. A GPU then updates them in a few kernels, not several for each weight."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PyTree

from rgbt_jax.structures import Params


@dataclasses.dataclass(frozen=True)
class Packing:
    """Matrices go into one row and the rest into one vector, so that weight decay can tell them apart."""

    like: Params

    def pack(self, tree: PyTree) -> PyTree:
        """Packs every part of `tree` that has the weights' structure, such as an optimiser's moments."""
        return _map_parts(self._pack, tree, self.like)

    def unpack(self, tree: PyTree) -> PyTree:
        return _map_parts(self._unpack, tree, {"matrices": 0, "vectors": 0})

    def _pack(self, params: Params) -> dict[str, Float[Array, "..."]]:
        def joined(matrices: bool) -> Array:
            leaves = [leaf.ravel() for leaf in jax.tree.leaves(params) if (leaf.ndim > 1) == matrices]
            return jnp.concatenate(leaves or [jnp.zeros(0)])

        return {"matrices": joined(True)[None], "vectors": joined(False)}

    def _unpack(self, packed: dict[str, Float[Array, "..."]]) -> Params:
        def pieces(name: str, matrices: bool) -> list[Array]:
            sizes = [leaf.size for leaf in jax.tree.leaves(self.like) if (leaf.ndim > 1) == matrices]
            return jnp.split(packed[name].ravel(), np.cumsum(sizes, dtype=int)[:-1])

        remaining = {True: iter(pieces("matrices", True)), False: iter(pieces("vectors", False))}
        return jax.tree.map(lambda leaf: next(remaining[leaf.ndim > 1]).reshape(leaf.shape), self.like)


def _map_parts(function: Callable[[PyTree], PyTree], tree: PyTree, like: PyTree) -> PyTree:
    structure: Any = jax.tree.structure(like)

    def fits(part: PyTree) -> bool:
        return structure == jax.tree.structure(part)

    return jax.tree.map(lambda part: function(part) if fits(part) else part, tree, is_leaf=fits)
