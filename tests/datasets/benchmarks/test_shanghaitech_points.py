import numpy as np

from rgbt_jax.datasets import sources
from tests import trees


def test_points_inside_image_info_are_read(tmp_path):
    root, heads = trees.shanghaitech_rgbd(tmp_path / "data"), np.array([[3.5, 7.0], [40.0, 9.25]])
    cell = np.empty((1, 1), object)
    cell[0, 0] = {"location": heads, "number": 2}
    trees.save(root / "train_data/train_gt/GT_0000.mat", {"image_info": cell})
    survey = sources.survey_benchmark(sources.BENCHMARKS["shanghaitech_rgbd"], root, tmp_path)
    np.testing.assert_array_equal(survey.splits["train"][0].labels.points, heads)
