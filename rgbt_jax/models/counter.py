"""The counting network: the backbone and CSRNet's or BL's regressor (Wu et al., section 3.1)."""

import jax
import jax.numpy as jnp
from flax import linen as nn
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from rgbt_jax.models.backbone import Backbone
from rgbt_jax.models.fusion import Fusion
from rgbt_jax.models.layers import Conv3x3, Dense, he_normal, narrowed, without_padding
from rgbt_jax.ops.convolution import double_size
from rgbt_jax.predictions import STRIDE
from rgbt_jax.structures import Pair

Density = Float[Array, "batch rows columns"]

# Each regressor's channels at full width, and its dilation.
REGRESSORS = {"csrnet": ((512, 512, 512, 256, 128, 64), 2), "bl": ((256, 128), 1)}
_PAPER_INIT = nn.initializers.normal(0.01)


def _rectified(x: Density) -> Density:
    """ReLU that passes gradients below zero, so that a person the model has missed still pulls it up."""
    return x + jax.lax.stop_gradient(nn.relu(x) - x)


OUTPUTS = {"linear": lambda x: x, "absolute": jnp.abs, "rectified": _rectified}
INITS = {"he": he_normal, "normal": _PAPER_INIT}


class Counter(nn.Module):
    """Predicts the people in each cell of 8x8 pixels. Cells of padding hold zero."""

    backbone: str = "bl"
    fusion: Fusion = "mat"
    width: float = 0.7
    fusion_dim: int = 128
    fusion_heads: int = 4
    dropout: float = 0.1
    output: str = "absolute"
    # Densities are tiny, so the last layer works in these units.
    density_unit: float = 1.0
    weight_init: str = "he"
    remat: bool = False
    dtype: DTypeLike = jnp.float32

    @nn.nowrap
    def trunk(self) -> Backbone:
        """The backbone alone, as pretraining needs it."""
        shape = (self.fusion, self.width, self.fusion_dim, self.fusion_heads, self.dropout)
        return Backbone(
            *shape, self.dtype, self.remat, self.backbone, INITS[self.weight_init], name="backbone"
        )

    @nn.compact
    def __call__(self, pair: Pair, train: bool = False) -> Density:
        streams, _ = self.trunk()(pair, train)
        x, valid = jnp.concatenate(streams, axis=-1), pair.valid[:, ::STRIDE, ::STRIDE]
        if x.shape[1] < valid.shape[1]:
            x = without_padding(double_size(x), valid)
        widths, dilation = REGRESSORS[self.backbone]
        for index, channels in enumerate(widths, start=1):
            features = narrowed(channels, self.width)
            x = Conv3x3(features, dilation, INITS[self.weight_init], self.dtype, name=f"regressor{index}")(
                x, valid
            )
        density = Dense(1, kernel_init=_PAPER_INIT, name="density")(x.astype(jnp.float32))[..., 0]
        return jnp.where(valid, OUTPUTS[self.output](density) * self.density_unit, 0)
