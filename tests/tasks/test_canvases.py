import numpy as np

from rgbt_jax.tasks.canvases import Canvases


def test_fifty_sizes_share_a_few_canvases_and_the_first_camera_keeps_its_own():
    canvas, sizes = Canvases(), np.random.default_rng(0).integers(300, 1000, (50, 2))
    assert canvas((480, 640)) == (480, 640)
    canvases = [canvas(tuple(size)) for size in sizes.tolist()]
    assert (canvases >= sizes).all() and len(set(canvases)) <= 7
    assert canvas((480, 640)) == (480, 640)
