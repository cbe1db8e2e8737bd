"""The cameras' streams, and the slot in which a block lets them meet. Every backbone uses these."""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from jax.typing import DTypeLike
from jaxtyping import Float, Real

from rgbt_jax.errors import InputError
from rgbt_jax.models.cat import CAT
from rgbt_jax.models.layers import without_padding
from rgbt_jax.models.mat import MAT
from rgbt_jax.structures import AnyArray, FeatureMap, Pair, PixelMask

# A name from FUSIONS, or a module class whose call is (rgb, aux, valid, train) -> (rgb, aux).
Fusion = str | Callable[..., nn.Module]
Streams = dict[str, FeatureMap]  # under "rgb" and "aux", or under "both" once they have merged

FUSIONS = ("mat", "cat", "cat_pairwise", "late", "halfway", "early", "rgb", "aux")
IMAGENET_MEAN = 255 * np.array([0.485, 0.456, 0.406], np.float32)
IMAGENET_STD = 255 * np.array([0.229, 0.224, 0.225], np.float32)

_MAT_TOKEN_PIXELS = 16


def normalised(image: Real[AnyArray, "*pixels 3"]) -> Float[AnyArray, "*pixels 3"]:
    return (image - IMAGENET_MEAN) / IMAGENET_STD


def in_order(streams: Streams) -> tuple[FeatureMap, ...]:
    return tuple(streams[name] for name in ("rgb", "aux", "both") if name in streams)


class FusedStreams(nn.Module):
    """What a backbone knows of fusion."""

    fusion: Fusion
    width: float = 1.0
    fusion_dim: int = 128
    fusion_heads: int = 4
    dropout: float = 0.0
    dtype: DTypeLike = jnp.float32
    remat: bool = False  # recompute each stage for its gradient, instead of keeping its activations

    def _inputs(self, pair: Pair) -> Streams:
        if self.fusion_dim % self.fusion_heads:
            raise InputError("model.fusion_dim must be a multiple of model.fusion_heads.")
        rgb, aux = (without_padding(normalised(image), pair.valid) for image in (pair.rgb, pair.aux))
        match self.fusion:
            case "early":
                return {"both": jnp.concatenate([rgb, aux], axis=-1)}
            case "rgb":
                return {"rgb": rgb}
            case "aux":
                return {"aux": aux}
        return {"rgb": rgb, "aux": aux}

    def _fused(
        self, stage: int, streams: Streams, valid: PixelMask, train: bool, stride: int, cat_patch: int | None
    ) -> Streams:
        """Through the stage's block, if there is one. CAT follows only the stages that give it a patch."""
        name, sizes = f"fusion{stage}", (self.fusion_dim, self.fusion_heads, self.dropout)
        if not isinstance(self.fusion, str):
            block = self.fusion(name=name)
        elif self.fusion == "mat":
            reduced = min(streams["rgb"].shape[-1], max(4, self.fusion_dim * stride // _MAT_TOKEN_PIXELS))
            block = MAT(_MAT_TOKEN_PIXELS // stride, reduced, *sizes, self.dtype, name=name)
        elif self.fusion in ("cat", "cat_pairwise") and cat_patch:
            block = CAT(cat_patch, *sizes, self.fusion == "cat_pairwise", self.dtype, name=name)
        else:
            return streams
        rgb, aux = block(streams["rgb"], streams["aux"], valid, train)
        return {"rgb": without_padding(rgb, valid), "aux": without_padding(aux, valid)}
