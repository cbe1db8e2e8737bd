"""Masked cross-modal pretraining (Wu et al., section 3.3). It needs no labels."""

import dataclasses
from typing import Any

import jax
from jaxtyping import Array, PRNGKeyArray, UInt32

from rgbt_jax.examples import Labels
from rgbt_jax.losses.reconstruction import reconstruction_loss
from rgbt_jax.models.reconstructor import MaskedAutoencoder
from rgbt_jax.ops.masking import mask_rectangles
from rgbt_jax.structures import Batch, Pair, Params, PixelMask, Scalar


@dataclasses.dataclass(frozen=True)
class Pretraining:
    model: MaskedAutoencoder
    rectangles: tuple[int, int] = (4, 12)  # the fewest and the most, in each image
    rectangle_sides: tuple[float, float] = (0.1, 0.3)  # as shares of the image's sides

    def targets(self, labels: Labels) -> None:
        return None

    def mask(self, pair: Pair, keys: UInt32[Array, "batch 2"]) -> tuple[Pair, PixelMask]:
        """Masks each camera on its own. Returns the masked pair and the union of its masks."""

        def mask_camera(images: Array, camera: int) -> tuple[Array, Array]:
            def mask_image(key: Array, image: Array, valid: Array) -> tuple[Array, Array]:
                key = jax.random.fold_in(key, camera)
                return mask_rectangles(key, image, valid, self.rectangles, self.rectangle_sides)

            return jax.vmap(mask_image)(keys, images, pair.valid)

        (rgb, rgb_mask), (aux, aux_mask) = mask_camera(pair.rgb, 0), mask_camera(pair.aux, 1)
        return Pair(rgb, aux, pair.valid), rgb_mask | aux_mask

    def loss(
        self, params: Params, batch: Batch, dropout_key: PRNGKeyArray
    ) -> tuple[Scalar, dict[str, Scalar]]:
        masked, union = self.mask(batch.pair, batch.keys)
        rebuilt: Any = self.model.apply({"params": params}, masked, train=True, rngs={"dropout": dropout_key})
        return reconstruction_loss(rebuilt, batch.pair, union), {}
