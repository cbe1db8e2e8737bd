"""The network that masked pretraining trains (Wu et al., section 3.3)."""

import einops
import jax.numpy as jnp
from flax import linen as nn
from jax.typing import DTypeLike

from rgbt_jax.models.fusion import IMAGENET_MEAN, IMAGENET_STD, FusedStreams
from rgbt_jax.models.layers import Conv3x3, Dense, he_normal, narrowed, without_padding
from rgbt_jax.ops.convolution import double_size
from rgbt_jax.predictions import STRIDE
from rgbt_jax.structures import FeatureMap, Pair, PixelMask

_UP_CHANNELS = (128, 64, 32)


class Reconstructor(nn.Module):
    """Three "Up" modules, each a deconvolution and two convolutions, then a 1x1 convolution."""

    width: float
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, x: FeatureMap, valid: PixelMask) -> FeatureMap:
        if x.shape[1] * STRIDE < valid.shape[1]:
            x = double_size(x)
        for index, full_width in enumerate(_UP_CHANNELS, start=1):
            channels, stride = narrowed(full_width, self.width), STRIDE >> index
            present = valid[:, ::stride, ::stride]
            # A 2x2 deconvolution of stride 2 is a matrix product and a reshape.
            x = Dense(
                4 * channels,
                use_bias=False,
                kernel_init=he_normal,
                dtype=self.dtype,
                name=f"up{index}_deconv",
            )(x)
            x = einops.rearrange(x, "b h w (i j c) -> b (h i) (w j) c", i=2, j=2)
            x = nn.relu(without_padding(x, present))
            for layer in (1, 2):
                x = Conv3x3(channels, dtype=self.dtype, name=f"up{index}_conv{layer}")(x, present)
        pixels = Dense(3, kernel_init=nn.initializers.normal(0.01), dtype=self.dtype, name="pixels")(x)
        return pixels.astype(jnp.float32) * IMAGENET_STD + IMAGENET_MEAN


class MaskedAutoencoder(nn.Module):
    """Rebuilds each camera's image from its own stream, or both from a merged one."""

    backbone: FusedStreams

    @nn.compact
    def __call__(self, masked: Pair, train: bool = False) -> Pair:
        streams, _ = self.backbone(masked, train)
        rgb, aux = (
            Reconstructor(self.backbone.width, self.backbone.dtype, name=name)(features, masked.valid)
            for name, features in (("rgb_reconstructor", streams[0]), ("aux_reconstructor", streams[-1]))
        )
        return Pair(rgb, aux, masked.valid)
