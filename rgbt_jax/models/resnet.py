"""ResNet-18 through its third stage (He et al., 2016), as two streams with a fusion slot after each stage.

Stage 1 is the stem. Stage 2 has only the first of its two blocks: the other is dear, and added nothing to
the scores. Batch normalisation is frozen: it is a scale and a bias in each convolution.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from jax.typing import DTypeLike

from rgbt_jax.models.fusion import FUSIONS, FusedStreams, Streams, in_order, normalised
from rgbt_jax.models.layers import Dense, he_normal, narrowed, without_padding
from rgbt_jax.ops.compilation import stored_dtype
from rgbt_jax.ops.convolution import conv3x3
from rgbt_jax.ops.halving import halving_conv, halving_pool
from rgbt_jax.structures import FeatureMap, Pair, Params, PixelMask

# "stem" and "halfway" merge the cameras after stage 1 and stage 2.
RESNET_FUSIONS = ("stem", *FUSIONS)
CHANNELS = {1: 64, 2: 64, 3: 128, 4: 256}
STRIDES = {1: 4, 2: 4, 3: 8, 4: 16}

_BLOCKS = {2: 1, 3: 2, 4: 2}
_MERGES = {"stem": 1, "halfway": 2}
_CAT_PATCHES = {2: 8, 3: 3, 4: 2}
_DEVIATIONS = 0.25, 1.0  # as shares of ImageNet's. A flatter camera would have its noise blown up.
_AUX_SHARE = 0.6  # of the merge at first, since people stand out more there


class ScaledConv(nn.Module):
    """A convolution whose filters have a scale of their own, so that all kernels can be of one size."""

    features: int
    size: int = 3
    stride: int = 1
    relu: bool = True
    first_scale: float = 1.0
    grey: bool = False  # The input's channels are alike, so one can stand for all, at a third of the work.
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, x: FeatureMap, valid: PixelMask) -> FeatureMap:
        """`valid` is the mask of the result."""
        kernel = self.param("kernel", he_normal, (self.size, self.size, x.shape[-1], self.features))
        scale = self.param("scale", nn.initializers.constant(self.first_scale), (self.features,))
        bias = self.param("bias", nn.initializers.zeros, (self.features,))
        if self.grey:
            x, kernel = x.mean(-1, keepdims=True), kernel.sum(2, keepdims=True)
        if self.stride == 1:
            return conv3x3(x, kernel * scale, bias, valid, relu=self.relu, dtype=self.dtype)
        x, kernel, bias = (array.astype(stored_dtype(self.dtype)) for array in (x, kernel * scale, bias))
        y = halving_conv(x, kernel) + bias
        return without_padding(nn.relu(y) if self.relu else y, valid)


class Exposure(nn.Module):
    """Brings a camera to the brightness and contrast that ImageNet's filters expect. It is not trained."""

    @nn.compact
    def __call__(self, image: FeatureMap) -> FeatureMap:
        mean = self.param("mean", nn.initializers.zeros, image.shape[-1:])
        gain = self.param("gain", nn.initializers.ones, image.shape[-1:])
        return (image - jax.lax.stop_gradient(mean)) * jax.lax.stop_gradient(gain)


def with_exposures(backbone: Params, sample: Pair) -> Params:
    """Fits each stream's `Exposure` to some training crops."""
    rgb, aux = (normalised(np.asarray(image)[np.asarray(sample.valid)]) for image in (sample.rgb, sample.aux))
    fitted = dict(backbone)
    for name, pixels in {"rgb": rgb, "aux": aux, "both": np.hstack([rgb, aux])}.items():
        if f"{name}_exposure" in backbone:
            gain = 1 / np.clip(pixels.std(0, np.float64), *_DEVIATIONS)
            mean = pixels.mean(0, np.float64)
            fitted[f"{name}_exposure"] = {"mean": mean.astype(np.float32), "gain": gain.astype(np.float32)}
    return fitted


class ResNet(FusedStreams):
    frozen_stem: bool = True  # Its gradient would take a fifth of a step, at full resolution.
    grey_aux: bool = False

    def __call__(self, pair: Pair, train: bool = False) -> tuple[tuple[FeatureMap, ...], PixelMask]:
        """The last stage's features, and their mask."""
        return self.levels(pair, train)[-1], _mask(pair.valid, STRIDES[4])

    @nn.compact
    def levels(self, pair: Pair, train: bool = False) -> list[tuple[FeatureMap, ...]]:
        """The streams' features at strides of 4, 8 and 16."""
        run_stage = nn.remat(ResNet._stage, static_argnums=(1, 4)) if self.remat else ResNet._stage
        streams, levels = {}, []
        for name, image in self._inputs(pair).items():
            streams[name] = without_padding(Exposure(name=f"{name}_exposure")(image), pair.valid)
        for stage in CHANNELS:
            streams = run_stage(self, stage, streams, pair.valid, train)
            levels.append(in_order(streams))
        return levels[1:]

    def _stage(self, stage: int, streams: Streams, pixels: PixelMask, train: bool) -> Streams:
        layers, valid = self._stem if stage == 1 else self._blocks, _mask(pixels, STRIDES[stage])
        streams = {name: layers(f"{name}_conv{stage}", stage, x, pixels) for name, x in streams.items()}
        if stage == _MERGES.get(self.fusion):  # type: ignore[arg-type]
            both = jnp.concatenate(in_order(streams), -1)
            merge = Dense(both.shape[-1] // 2, False, self.dtype, kernel_init=_averaging, name="merge")
            return {"both": merge(both)}
        if stage == 1:
            return streams
        return self._fused(stage, streams, valid, train, STRIDES[stage], _CAT_PATCHES[stage])

    def _stem(self, prefix: str, stage: int, image: FeatureMap, pixels: PixelMask) -> FeatureMap:
        grey = self.grey_aux and prefix.startswith("aux")
        conv = ScaledConv(
            narrowed(CHANNELS[stage], self.width), 7, 2, grey=grey, dtype=self.dtype, name=f"{prefix}_1"
        )
        x = without_padding(halving_pool(conv(image, _mask(pixels, 2))), _mask(pixels, 4))
        return jax.lax.stop_gradient(x) if self.frozen_stem else x

    def _blocks(self, prefix: str, stage: int, x: FeatureMap, pixels: PixelMask) -> FeatureMap:
        """Layers 1 to 4 are the two blocks' convolutions, and layer 5 is the first one's shortcut."""
        conv = functools.partial(ScaledConv, narrowed(CHANNELS[stage], self.width), dtype=self.dtype)
        valid, first_stride = _mask(pixels, STRIDES[stage]), STRIDES[stage] // STRIDES[stage - 1]
        for index, stride in ((1, first_stride), (3, 1))[: _BLOCKS[stage]]:
            y = conv(stride=stride, name=f"{prefix}_{index}")(x, valid)
            y = conv(relu=False, first_scale=0.25, name=f"{prefix}_{index + 1}")(y, valid)
            if stride > 1:
                x = conv(size=1, stride=stride, relu=False, name=f"{prefix}_5")(x, valid)
            x = nn.relu(x + y)
        return x


def _mask(pixels: PixelMask, stride: int) -> PixelMask:
    return pixels[:, ::stride, ::stride]


def _averaging(key: jax.Array, shape: tuple[int, int], dtype: DTypeLike = jnp.float32) -> jax.Array:
    """A mean of the two streams, which the pretrained layers that follow can read."""
    return jnp.vstack([share * jnp.eye(shape[1], dtype=dtype) for share in (1 - _AUX_SHARE, _AUX_SHARE)])
