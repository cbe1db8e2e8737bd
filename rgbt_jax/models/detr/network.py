"""From one image to a fixed set of boxes, each with its classes' logits."""

from typing import ClassVar

import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from jax.typing import DTypeLike
from jaxtyping import Array, Float, Real

from rgbt_jax.models.detr.bottlenecks import BottleneckResNet, FoldedConv
from rgbt_jax.models.fusion import normalised
from rgbt_jax.models.layers import Dense
from rgbt_jax.models.transformer import Attention, FeedForward
from rgbt_jax.ops.patches import TokenMask, Tokens
from rgbt_jax.structures import PixelMask

_TEMPERATURE = 10_000


def sine_positions(valid: PixelMask, dim: int) -> Tokens:
    """Waves over each cell's row and then its column, both counted to 2 pi at the image's far edge."""
    rates = np.float32(_TEMPERATURE) ** -np.linspace(0, 1, dim // 4, endpoint=False, dtype=np.float32)
    waves = []
    for axis in (1, 2):
        place = jnp.cumsum(valid, axis) / jnp.maximum(valid.sum(axis, keepdims=True), 1)
        angles = 2 * np.pi * place[..., None] * rates
        waves.append(jnp.stack([jnp.sin(angles), jnp.cos(angles)], -1))
    return jnp.concatenate(waves, -2).reshape(len(valid), -1, dim)


def _norm(name: str) -> nn.LayerNorm:
    return nn.LayerNorm(1e-5, name=name)


class Layer(nn.Module):
    """The encoder's, or with `memory` the decoder's. Positions reach queries and keys, but not values."""

    heads: int
    hidden: int

    @nn.compact
    def __call__(
        self,
        x: Tokens,
        positions: Tokens,
        valid: TokenMask | None,
        memory: tuple[Tokens, Tokens, TokenMask] | None = None,  # keys, values and their mask
    ) -> Tokens:
        x = _norm("self_norm")(x + Attention(self.heads, name="self")(x + positions, x + positions, x, valid))
        if memory is not None:
            x = _norm("cross_norm")(x + Attention(self.heads, name="cross")(x + positions, *memory))
        return _norm("last_norm")(x + FeedForward(self.hidden, activation=nn.relu, name="feed_forward")(x))


class Detr(nn.Module):
    """The defaults are those of facebook/detr-resnet-50."""

    blocks: tuple[int, ...] = (3, 4, 6, 3)
    width: int = 64
    dim: int = 256
    heads: int = 8
    hidden: int = 2048
    layers: int = 6
    queries: int = 100
    classes: int = 92  # the last is "nothing"
    dtype: DTypeLike = jnp.float32  # of the ResNet, which is most of the work

    fusion: ClassVar[str] = "late"  # Each camera goes through on its own.

    @nn.compact
    def __call__(
        self, image: Real[Array, "batch height width 3"], valid: PixelMask
    ) -> tuple[Float[Array, "batch queries classes"], Float[Array, "batch queries 4"]]:
        """Logits, and boxes as (x1, y1, x2, y2) in shares of the valid part's width and height."""
        resnet = BottleneckResNet(self.blocks, self.width, self.dtype, name="resnet")
        features, valid = resnet(normalised(image), valid)
        x = FoldedConv(self.dim, dtype=self.dtype, name="projection")(features).reshape(
            len(image), -1, self.dim
        )
        positions, valid = sine_positions(valid, self.dim), valid.reshape(len(image), -1)
        for index in range(self.layers):
            x = Layer(self.heads, self.hidden, name=f"encoder{index}")(x, positions, valid)
        queries = self.param("queries", nn.initializers.normal(1.0), (self.queries, self.dim))
        memory, x = (x + positions, x, valid), jnp.zeros((len(image), *queries.shape))
        for index in range(self.layers):
            x = Layer(self.heads, self.hidden, name=f"decoder{index}")(x, queries, None, memory)
        x = hidden = _norm("decoder_norm")(x)
        for index in range(2):
            hidden = nn.relu(Dense(self.dim, name=f"box{index}")(hidden))
        centres, sides = jnp.split(nn.sigmoid(Dense(4, name="box2")(hidden)), 2, -1)
        boxes = jnp.concatenate([centres - sides / 2, centres + sides / 2], -1)
        return Dense(self.classes, name="classes")(x), boxes
