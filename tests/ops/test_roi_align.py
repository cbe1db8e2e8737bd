import jax
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates

from rgbt_jax.ops.roi_align import roi_align

align = jax.jit(roi_align, static_argnums=2)


@given(st.floats(-20, 70), st.floats(-20, 50), st.floats(0, 90), st.floats(0, 90), st.sampled_from([3, 6]))
def test_equals_the_mean_of_scipys_bilinear_samples(x, y, width, height, size):
    features = np.random.default_rng(0).normal(size=(5, 7, 2))
    steps = (np.arange(2 * size) + 0.5) / (2 * size)
    points = np.meshgrid((y + height * steps) / 8 - 0.5, (x + width * steps) / 8 - 0.5, indexing="ij")
    samples = np.stack(
        [map_coordinates(features[..., c], points, order=1, mode="nearest") for c in (0, 1)], -1
    )

    found = align(features, np.array([[x, y, x + width, y + height]]), size)

    np.testing.assert_allclose(found[0], samples.reshape(size, 2, size, 2, 2).mean((1, 3)), atol=1e-4)


def test_a_box_on_whole_cells_of_a_ramp_reads_those_cells():
    ramp = np.arange(48, dtype=np.float32).reshape(6, 8, 1)
    np.testing.assert_allclose(align(ramp, np.array([[16.0, 8, 40, 32]]), 3)[0], ramp[1:4, 2:5], atol=1e-5)
