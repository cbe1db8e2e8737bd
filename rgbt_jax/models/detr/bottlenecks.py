"""ResNet-50 (He et al., 2016) with its batch normalisation folded into the convolutions."""

import jax
import jax.numpy as jnp
from flax import linen as nn
from jax.typing import DTypeLike

from rgbt_jax.models.layers import he_normal, without_padding
from rgbt_jax.ops.convolution import conv3x3
from rgbt_jax.ops.halving import halving_conv, halving_pool
from rgbt_jax.structures import FeatureMap, PixelMask

STRIDE = 32  # An image's sides must be multiples of it.


class FoldedConv(nn.Module):
    """Gives float32, before any activation. Only the product's factors are of `dtype`."""

    features: int
    size: int = 1
    stride: int = 1
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, x: FeatureMap) -> FeatureMap:
        kernel = self.param("kernel", he_normal, (self.size, self.size, x.shape[-1], self.features))
        bias = self.param("bias", nn.initializers.zeros, (self.features,))
        x, kernel = x.astype(self.dtype), kernel.astype(self.dtype)
        if self.size == 1:
            x = x[:, :: self.stride, :: self.stride]
        elif self.stride == 2 and (self.size > 3 or jax.default_backend() != "cpu"):
            return halving_conv(x, kernel) + bias
        elif self.stride == 1 and (x.dtype == jnp.float32 or jax.default_backend() != "cpu"):
            return conv3x3(x, kernel, bias, jnp.ones(x.shape[:3], bool), relu=False, dtype=self.dtype)
        else:
            # On a CPU, only matrix products use the bfloat16 instructions.
            x = _neighbourhoods(x, self.stride)
        rows, columns = x.reshape(-1, x.shape[-1]), kernel.reshape(-1, self.features)
        return (jnp.matmul(rows, columns, preferred_element_type=jnp.float32) + bias).reshape(
            *x.shape[:3], -1
        )


def _neighbourhoods(x: FeatureMap, stride: int) -> FeatureMap:
    """The 3x3 cells around each, side by side."""
    _, height, width, _ = x.shape
    dtype = x.dtype  # Moved as integers, because XLA widens bfloat16 to float32 even to copy it.
    x = jax.lax.bitcast_convert_type(x, jnp.uint16 if dtype == jnp.bfloat16 else jnp.uint32)
    x = jax.lax.optimization_barrier(jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0))))
    cells = [x[:, i : i + height : stride, j : j + width : stride] for i in range(3) for j in range(3)]
    return jax.lax.bitcast_convert_type(jnp.concatenate(cells, -1), dtype)


class Bottleneck(nn.Module):
    width: int
    stride: int
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, x: FeatureMap, valid: PixelMask) -> FeatureMap:
        y = nn.relu(FoldedConv(self.width, dtype=self.dtype, name="conv1")(x))
        # Only the 3x3 convolution looks sideways, so only its input needs zeros in the padding.
        y = nn.relu(
            FoldedConv(self.width, 3, self.stride, self.dtype, name="conv2")(without_padding(y, valid))
        )
        y = FoldedConv(4 * self.width, dtype=self.dtype, name="conv3")(y)
        if x.shape != y.shape:
            x = FoldedConv(4 * self.width, 1, self.stride, self.dtype, name="shortcut")(x)
        return nn.relu(x + y).astype(self.dtype)


class BottleneckResNet(nn.Module):
    blocks: tuple[int, ...] = (3, 4, 6, 3)
    width: int = 64
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, image: FeatureMap, valid: PixelMask) -> tuple[FeatureMap, PixelMask]:
        """The features at STRIDE, and their mask. Padding changes none of those that are valid."""
        x = nn.relu(FoldedConv(self.width, 7, 2, name="stem")(without_padding(image, valid)))
        x, valid = halving_pool(without_padding(x, valid[:, ::2, ::2])), valid[:, ::4, ::4]
        for stage, blocks in enumerate(self.blocks):
            for block in range(blocks):
                stride = 2 if stage and not block else 1
                x = Bottleneck(self.width << stage, stride, self.dtype, name=f"layer{stage + 1}_{block}")(
                    x, valid
                )
                valid = valid[:, ::stride, ::stride]
        return x, valid
