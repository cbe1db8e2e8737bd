import numpy as np

from rgbt_jax.drawing.overlays import draw_density


def test_a_densitys_colour_does_not_depend_on_the_rest_of_the_frame():
    image, density = np.full((16, 64, 3), 90, np.uint8), np.zeros((2, 8), np.float32)
    density[:, :2] = 0.1
    crowded = density + 2 * (np.arange(8) > 5)
    alone, beside = draw_density(image, density), draw_density(image, crowded)
    np.testing.assert_array_equal(alone[:, :32], beside[:, :32])
    assert (alone[:, 32:] == 90).all() and len({tuple(beside[8, x]) for x in (4, 32, 60)}) == 3
