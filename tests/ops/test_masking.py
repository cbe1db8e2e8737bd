import jax
import numpy as np

from rgbt_jax.ops.masking import mask_rectangles


def test_a_rectangle_lies_inside_the_image_and_takes_its_own_mean():
    image = np.random.default_rng(0).random((32, 48, 3), np.float32)
    valid = np.zeros((32, 48), bool)
    valid[:20, :40] = True
    mask_with = jax.jit(jax.vmap(lambda key: mask_rectangles(key, image, valid, (1, 1), (0.5, 0.5))))
    images, masks = map(np.asarray, mask_with(jax.random.split(jax.random.key(0), 3000)))
    np.testing.assert_array_equal(masks.any(axis=0), valid)
    for masked, mask in zip(images, masks, strict=True):
        assert mask.sum() == 10 * 20
        np.testing.assert_array_equal(masked[~mask], image[~mask])
        assert np.abs(masked[mask] - image[mask].mean(axis=0)).max() < 1e-5
