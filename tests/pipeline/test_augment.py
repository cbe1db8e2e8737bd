import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rgbt_jax.datasets.generated import Scenes
from rgbt_jax.examples import BoxLabels, Example, Labels
from rgbt_jax.pipeline.augment import Augmentation
from rgbt_jax.pipeline.stream import Pipeline


@given(st.integers(0, 10_000))
def test_labels_stay_on_their_pixels_through_scale_crop_and_flip(seed):
    # Each pixel holds the coordinates of its own centre.
    image = np.dstack([*np.indices((120, 160))[::-1] + 0.5, np.zeros((120, 160))]).astype(np.float32)
    boxes = BoxLabels.of_people([[70, 50, 82, 64]])
    augment = Augmentation(crop=(64, 80), scale=(0.6, 1.6), flip=0.5, near_people=1.0)
    example = augment(
        Example(image, image, Labels("a", (120, 160), boxes.centres(), boxes)), np.random.default_rng(seed)
    )
    ((x, y),) = example.labels.points - 0.5
    found_x = np.interp(x, np.arange(example.aux.shape[1]), example.aux[0, :, 0])
    found_y = np.interp(y, np.arange(example.aux.shape[0]), example.aux[:, 0, 1])
    assert (found_x, found_y) == pytest.approx((76, 57), abs=0.02)
    np.testing.assert_allclose(example.labels.boxes.centres(), example.labels.points, atol=1e-4)


def test_batches_follow_from_the_step_and_hosts_share_them_out():
    split = Scenes(size=(32, 32), people=(1, 3), pairs=(6, 0, 0)).splits()["train"]
    pipeline = Pipeline(
        split, Augmentation(crop=(16, 16)), lambda labels: np.array(int(labels.id[-1])), 4, seed=3
    )
    first = next(pipeline.bursts(0, 3, place=lambda burst: burst))
    order = first.targets.ravel()
    assert sorted(order[:6]) == sorted(order[6:]) == list(range(6))
    assert pipeline.ids(2) == [f"train_000{index}" for index in order[8:]]
    shares = [
        next(pipeline.bursts(2, 1, lambda burst: burst, host, hosts=2)).pair.rgb[0] for host in range(2)
    ]
    np.testing.assert_array_equal(np.concatenate(shares), first.pair.rgb[2])
    np.testing.assert_array_equal(pipeline.batch(2).pair.rgb, first.pair.rgb[2])


def test_small_images_are_not_padded_to_a_large_crop():
    split = Scenes(size=(30, 100), people=(1, 3), pairs=(2, 0, 0)).splits()["train"]
    batch = Pipeline(
        split, Augmentation(crop=(256, 64), scale=(1, 1.5)), lambda labels: None, 2, seed=0
    ).batch(0)
    assert batch.pair.valid.shape == (2, 48, 64)


@pytest.mark.parametrize(("light", "aux_rate"), [(255, 0.25), (20, 0.05)])
def test_one_camera_goes_black_at_a_time_at_the_given_rates(light, aux_rate):
    grey = np.full((8, 8, 3), light, np.uint8)
    example, rng = Example(grey, grey, Labels("", (8, 8), np.zeros((0, 2)))), np.random.default_rng(0)
    drawn = [
        Augmentation(drop_rgb=0.5, drop_aux=0.25, drop_aux_in_dark=0.2)(example, rng) for _ in range(400)
    ]
    black = np.array([(not each.rgb.any(), not each.aux.any()) for each in drawn])
    assert not black.all(axis=1).any()
    np.testing.assert_allclose(black.mean(axis=0), [0.5, aux_rate], atol=0.07)


@pytest.mark.parametrize("people", [[[3, 20], [30, 12], [33, 14]], [[48, 0]]], ids=["three", "in a corner"])
def test_weighted_crops_near_people_average_as_uniform_crops_do(people):
    image, points = np.zeros((32, 48, 3), np.uint8), np.array(people, np.float32)
    example, rng = Example(image, image, Labels("", (32, 48), points)), np.random.default_rng(0)
    drawn = [Augmentation(crop=(12, 12), near_people=0.8)(example, rng).labels for _ in range(4000)]

    def held(points):
        return ((points >= 0) & (points <= 12)).all(axis=1).sum()

    uniform = np.mean([held(points - corner) for corner in np.ndindex(48 - 11, 32 - 11)])
    counts, weights = np.array([(held(each.points), each.weight) for each in drawn]).T
    assert counts.mean() > 2 * uniform
    assert (weights * counts).mean() == pytest.approx(uniform, rel=0.1)
    assert weights.mean() == pytest.approx(1, rel=0.1)


def test_uniform_crops_all_weigh_one():
    example, rng = Scenes((32, 32), (5, 5), pairs=(1, 0, 0)).splits()["train"][0], np.random.default_rng(0)
    assert {Augmentation(crop=(8, 8))(example, rng).labels.weight for _ in range(50)} == {1}


def test_crops_near_clutter_find_an_unlabelled_spot_and_pass_over_an_edge():
    image = np.zeros((240, 320, 3), np.uint8)
    image[200:], image[50:60, 250:260] = 100, 255
    example, rng = Example.unlabelled(image, image), np.random.default_rng(0)
    crops = [Augmentation(crop=(48, 48), near_clutter=1.0)(example, rng).aux for _ in range(50)]
    assert sum(crop.max() == 255 for crop in crops) >= 35  # A uniform draw would find it about twice.


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_gamma_keeps_black_and_white_and_moves_grey_within_its_range(dtype):
    image, rng = np.tile(np.array([0, 64, 255], dtype), (2, 2, 1)), np.random.default_rng(0)
    seen = np.array(
        [Augmentation(gamma=2)(Example.unlabelled(image, image), rng).aux[0, 0] for _ in range(99)]
    )
    assert (seen[:, ::2] == (0, 255)).all()
    assert 16 <= seen[:, 1].min() < 22 and 115 < seen[:, 1].max() <= 128
