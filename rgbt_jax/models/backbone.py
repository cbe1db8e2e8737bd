"""Two VGG streams with a fusion slot after every stage: the trunk of the papers' models."""

import dataclasses
import functools
from collections.abc import Callable

import jax.numpy as jnp
from flax import linen as nn

from rgbt_jax.models.fusion import FusedStreams, Streams, in_order
from rgbt_jax.models.layers import Conv3x3, Dense, he_normal, narrowed, without_padding
from rgbt_jax.ops.convolution import max_pool
from rgbt_jax.structures import FeatureMap, Pair, PixelMask

VGG_CHANNELS = (64, 128, 256, 512, 512)

_CAT_PATCHES = {3: 16, 4: 3, 5: 3}
_HALFWAY_STAGE = 4


@dataclasses.dataclass(frozen=True)
class Layout:
    depths: tuple[int, ...]  # convolutions in each stage
    pools: int  # how many stages are followed by a pool
    vgg: str  # whose ImageNet weights fit


LAYOUTS = {
    "csrnet": Layout((2, 2, 3, 3), pools=3, vgg="vgg16"),
    "bl": Layout((2, 2, 4, 4, 4), pools=4, vgg="vgg19"),
    "detector": Layout((2, 2, 3, 3, 3), pools=3, vgg="vgg16"),
}


class Backbone(FusedStreams):
    """Returns (rgb, aux) features, or one map where the streams have merged, and their mask."""

    layout: str = "csrnet"
    kernel_init: Callable = he_normal

    @nn.compact
    def __call__(self, pair: Pair, train: bool = False) -> tuple[tuple[FeatureMap, ...], PixelMask]:
        streams, valid = self._inputs(pair), pair.valid
        run_stage = nn.remat(Backbone._stage, static_argnums=(1, 4)) if self.remat else Backbone._stage
        for stage in range(1, len(LAYOUTS[self.layout].depths) + 1):
            streams, valid = run_stage(self, stage, streams, valid, train)
        return in_order(streams), valid

    def _stage(
        self, stage: int, streams: Streams, valid: PixelMask, train: bool
    ) -> tuple[Streams, PixelMask]:
        layout, channels = LAYOUTS[self.layout], narrowed(VGG_CHANNELS[stage - 1], self.width)
        conv = functools.partial(Conv3x3, channels, kernel_init=self.kernel_init, dtype=self.dtype)
        for index in range(1, layout.depths[stage - 1] + 1):
            streams = {
                name: conv(name=f"{name}_conv{stage}_{index}")(x, valid) for name, x in streams.items()
            }
        stride = 2 ** min(stage - 1, layout.pools)
        streams = self._fused(stage, streams, valid, train, stride, _CAT_PATCHES.get(stage))
        if self.fusion == "halfway" and stage == _HALFWAY_STAGE:
            merge = Dense(channels, kernel_init=he_normal, dtype=self.dtype, name="merge")
            merged = merge(jnp.concatenate([streams["rgb"], streams["aux"]], axis=-1))
            streams = {"both": nn.relu(without_padding(merged, valid))}
        if stage > layout.pools:
            return streams, valid
        return {name: max_pool(x) for name, x in streams.items()}, valid[:, ::2, ::2]
