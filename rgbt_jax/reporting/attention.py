"""Where one place in each camera looks in the other, in every MAT or CAT block."""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from jaxtyping import Array, Bool, Float

from rgbt_jax.examples import Example
from rgbt_jax.formats.stored_model import StoredModel
from rgbt_jax.models.cat import CAT
from rgbt_jax.models.fusion import FusedStreams
from rgbt_jax.models.mat import MAT
from rgbt_jax.models.vit import LAYERS
from rgbt_jax.ops.compilation import compiled
from rgbt_jax.ops.patches import valid_patches
from rgbt_jax.structures import Pair, Params

FUSIONS_WITH_ATTENTION = ("mat", "cat", "cat_pairwise")

Projections = Float[Array, "cameras tokens dim"]


@dataclasses.dataclass(frozen=True)
class BlockAttention:
    stage: int
    token_side: int  # in pixels
    # The RGB query's weights on the second camera, then the reverse. Each is the mean of the heads.
    weights: Float[np.ndarray, "2 rows columns"]


def attention_maps(
    model: StoredModel, example: Example, query: Float[np.ndarray, "2"]
) -> list[BlockAttention]:
    """For the token at the point `query` of an example at the working size. Of CAT's layers, the last."""
    rows = compiled(functools.partial(_rows, model.predictor.network.trunk()))
    inside = np.clip(query, 0, np.array(example.rgb.shape[1::-1]) - 1).astype(np.int32)
    found = jax.device_get(rows(model.params["backbone"], model.predictor.prepare([example]), inside))
    return [BlockAttention(stage, side, weights) for (stage, side), weights in sorted(found.items())]


def _rows(trunk: FusedStreams, params: Params, pair: Pair, query: Array) -> dict[tuple[int, int], Array]:
    """By stage and token side. The compiler drops whatever is captured and not used."""
    blocks: dict[str, Any] = {}

    def wanted(module: nn.Module, method: str) -> bool:
        if is_block := isinstance(module, MAT | CAT):
            blocks[str(module.name)] = module
        return method == "__call__" and (is_block or module.name in ("query", "key"))

    _, state = trunk.apply({"params": params}, pair, capture_intermediates=wanted)
    _, height, width = pair.valid.shape
    maps = {}
    for name, block in blocks.items():
        captured = state["intermediates"][name]
        features, _ = captured["__call__"][-1]
        side = block.patch * (height // features.shape[1])
        columns = -(-width // side)
        token = query[1] // side * columns + query[0] // side
        queries, keys = (_projections(captured, layer) for layer in ("query", "key"))
        valid = valid_patches(pair.valid, side)[0]
        weigh = functools.partial(_weights, heads=block.heads)
        if getattr(block, "pairwise", False):  # One softmax covers both cameras' keys.
            both = jax.vmap(weigh, (0, None, None))(queries[:, token], jnp.vstack(keys), jnp.tile(valid, 2))
            weights = jnp.stack([both[0, len(valid) :], both[1, : len(valid)]])
        else:
            weights = jax.vmap(weigh, (0, 0, None))(queries[:, token], keys, valid)
        maps[int(name.removeprefix("fusion")), side] = weights.reshape(2, -1, columns)
    return maps


def _projections(captured: dict[str, Any], layer: str) -> Projections:
    if "encoder" in captured:
        attentions = [captured["encoder"][f"attention{LAYERS}"]]
    else:
        attentions = [captured["rgb_attention"], captured["aux_attention"]]
    tokens = jnp.stack([attention[layer]["__call__"][-1] for attention in attentions])
    return tokens.reshape(2, -1, tokens.shape[-1]).astype(jnp.float32)


def _weights(
    query: Float[Array, " dim"], keys: Float[Array, "tokens dim"], valid: Bool[Array, " tokens"], heads: int
) -> Float[Array, " tokens"]:
    by_head = query.reshape(1, heads, -1), keys.reshape(len(keys), heads, -1)
    return nn.dot_product_attention_weights(*by_head, mask=valid).mean(axis=(0, 1))
