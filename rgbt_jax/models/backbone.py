"""Two VGG streams with a fusion slot after every stage: the trunk of every model."""

import dataclasses
import functools
from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from jax.typing import DTypeLike
from jaxtyping import Float, Real

from rgbt_jax.errors import InputError
from rgbt_jax.models.cat import CAT
from rgbt_jax.models.layers import Conv3x3, Dense, he_normal, narrowed, without_padding
from rgbt_jax.models.mat import MAT
from rgbt_jax.ops.convolution import max_pool
from rgbt_jax.structures import AnyArray, FeatureMap, Pair, PixelMask

# A name from FUSIONS, or a module class whose call is (rgb, aux, valid, train) -> (rgb, aux).
Fusion = str | Callable[..., nn.Module]
Streams = dict[str, FeatureMap]

FUSIONS = ("mat", "cat", "cat_pairwise", "late", "halfway", "early", "rgb", "aux")
VGG_CHANNELS = (64, 128, 256, 512, 512)
IMAGENET_MEAN = 255 * np.array([0.485, 0.456, 0.406], np.float32)
IMAGENET_STD = 255 * np.array([0.229, 0.224, 0.225], np.float32)

_STREAMS = ("rgb", "aux", "both")
_MAT_TOKEN_PIXELS = 16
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


def normalised(image: Real[AnyArray, "*pixels 3"]) -> Float[AnyArray, "*pixels 3"]:
    return (image - IMAGENET_MEAN) / IMAGENET_STD


class Backbone(nn.Module):
    """Returns (rgb, aux) features, or one map where the streams have merged, and their mask."""

    layout: str
    fusion: Fusion
    width: float = 1.0
    fusion_dim: int = 128
    fusion_heads: int = 4
    dropout: float = 0.0
    kernel_init: Callable = he_normal
    dtype: DTypeLike = jnp.float32
    remat: bool = False  # recompute each stage for its gradient, instead of keeping its activations

    @nn.compact
    def __call__(self, pair: Pair, train: bool = False) -> tuple[tuple[FeatureMap, ...], PixelMask]:
        self._check()
        streams, valid = self._inputs(pair), pair.valid
        run_stage = nn.remat(Backbone._stage, static_argnums=(1, 4)) if self.remat else Backbone._stage
        for stage in range(1, len(LAYOUTS[self.layout].depths) + 1):
            streams, valid = run_stage(self, stage, streams, valid, train)
        return tuple(streams[name] for name in _STREAMS if name in streams), valid

    def _stage(
        self, stage: int, streams: Streams, valid: PixelMask, train: bool
    ) -> tuple[Streams, PixelMask]:
        layout, channels = LAYOUTS[self.layout], narrowed(VGG_CHANNELS[stage - 1], self.width)
        conv = functools.partial(Conv3x3, channels, kernel_init=self.kernel_init, dtype=self.dtype)
        for index in range(1, layout.depths[stage - 1] + 1):
            streams = {
                name: conv(name=f"{name}_conv{stage}_{index}")(x, valid) for name, x in streams.items()
            }
        if (block := self._fusion_block(stage, channels)) is not None:
            rgb, aux = block(streams["rgb"], streams["aux"], valid, train)
            streams = {"rgb": without_padding(rgb, valid), "aux": without_padding(aux, valid)}
        if self.fusion == "halfway" and stage == _HALFWAY_STAGE:
            merge = Dense(channels, kernel_init=he_normal, dtype=self.dtype, name="merge")
            merged = merge(jnp.concatenate([streams["rgb"], streams["aux"]], axis=-1))
            streams = {"both": nn.relu(without_padding(merged, valid))}
        if stage > layout.pools:
            return streams, valid
        return {name: max_pool(x) for name, x in streams.items()}, valid[:, ::2, ::2]

    def _check(self) -> None:
        if self.fusion_dim % self.fusion_heads:
            raise InputError("model.fusion_dim must be a multiple of model.fusion_heads.")

    def _inputs(self, pair: Pair) -> Streams:
        rgb, aux = (without_padding(normalised(image), pair.valid) for image in (pair.rgb, pair.aux))
        match self.fusion:
            case "early":
                return {"both": jnp.concatenate([rgb, aux], axis=-1)}
            case "rgb":
                return {"rgb": rgb}
            case "aux":
                return {"aux": aux}
        return {"rgb": rgb, "aux": aux}

    def _fusion_block(self, stage: int, channels: int) -> nn.Module | None:
        name = f"fusion{stage}"
        if not isinstance(self.fusion, str):
            return self.fusion(name=name)
        if self.fusion == "mat":
            stride = 2 ** min(stage - 1, LAYOUTS[self.layout].pools)
            reduced = min(channels, max(4, self.fusion_dim * stride // _MAT_TOKEN_PIXELS))
            patch = _MAT_TOKEN_PIXELS // stride
            return MAT(
                patch,
                reduced,
                self.fusion_dim,
                self.fusion_heads,
                self.dropout,
                self.dtype,
                name=name,
            )
        if self.fusion in ("cat", "cat_pairwise") and stage in _CAT_PATCHES:
            return CAT(
                patch=_CAT_PATCHES[stage],
                dim=self.fusion_dim,
                heads=self.fusion_heads,
                dropout=self.dropout,
                pairwise=self.fusion == "cat_pairwise",
                dtype=self.dtype,
                name=name,
            )
        return None
