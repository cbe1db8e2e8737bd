import numpy as np

from rgbt_jax.models.counter import Counter
from rgbt_jax.tasks.canvases import canvas


def test_fifty_sizes_share_a_few_canvases_and_the_first_camera_keeps_its_own():
    model, sizes = Counter(width=0.123), np.random.default_rng(0).integers(300, 1000, (50, 2))
    assert canvas(model, (480, 640)) == (480, 640)
    canvases = [canvas(model, tuple(size)) for size in sizes.tolist()]
    assert (canvases >= sizes).all() and len(set(canvases)) <= 7
    assert canvas(model, (480, 640)) == (480, 640)
