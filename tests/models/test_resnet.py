import jax
import numpy as np
import pytest
import safetensors.numpy
import torch
import torch.nn.functional as F

from benchmarks.twin import layers
from benchmarks.workloads import random_weights
from rgbt_jax.datasets.generated import Scenes
from rgbt_jax.errors import InputError
from rgbt_jax.models.centres import CentreNetwork
from rgbt_jax.models.imagenet import with_resnet
from rgbt_jax.models.resnet import ResNet, with_exposures
from rgbt_jax.models.weights import initial_weights, weight_shapes
from rgbt_jax.pipeline.batching import stack_pairs
from rgbt_jax.structures import Pair
from tests import tiny
from tests.networks import forward

WIDTH, CHANNELS = 0.25, (16, 16, 32, 64)


def made_up_resnet(path, image):
    """Writes random weights under torchvision's names, and returns the third stage's features."""
    rng, tensors = np.random.default_rng(0), {}

    def layer(x, conv, norm, channels, size, stride):
        kernel = rng.normal(0, 1 / size / x.shape[1] ** 0.5, (channels, x.shape[1], size, size))
        names = ("running_mean", "running_var", "weight", "bias")
        new = {f"{norm}.{name}": rng.uniform(0.5, 1.5, channels) for name in names} | {
            f"{conv}.weight": kernel
        }
        tensors.update({name: value.astype(np.float32) for name, value in new.items()})
        *statistics, kernel = (torch.tensor(tensors[name]) for name in new)
        return F.batch_norm(F.conv2d(x, kernel, None, stride, size // 2), *statistics)

    x = F.max_pool2d(F.relu(layer(image, "conv1", "bn1", CHANNELS[0], 7, 2)), 3, 2, 1)
    for stage, block in ((0, 0), (1, 0), (1, 1), (2, 0), (2, 1)):
        name, channels, stride = (
            f"layer{stage + 1}.{block}",
            CHANNELS[stage + 1],
            1 + (stage > 0 and block == 0),
        )
        y = F.relu(layer(x, f"{name}.conv1", f"{name}.bn1", channels, 3, stride))
        if stride > 1:
            x = layer(x, f"{name}.downsample.0", f"{name}.downsample.1", channels, 1, stride)
        x = F.relu(x + layer(y, f"{name}.conv2", f"{name}.bn2", channels, 3, 1))
    safetensors.numpy.save_file(tensors, path)
    return x


def test_resnet_weights_give_resnets_features_where_both_cameras_show_the_same(tmp_path):
    path, model = str(tmp_path / "resnet.safetensors"), ResNet("stem", WIDTH)
    pair = stack_pairs(list(Scenes(size=(64, 80), pairs=(1, 0, 0)).splits()["train"]))
    pair = pair.replace(aux=pair.rgb)
    expected = made_up_resnet(
        path, (layers.channels_first(pair.rgb) - layers.IMAGENET_MEAN) / layers.IMAGENET_STD
    )
    start = initial_weights(model, 0)
    (features,), _ = forward(model, with_resnet(start, path), pair)
    np.testing.assert_allclose(layers.channels_first(features), expected, rtol=1e-3, atol=1e-3)
    with pytest.raises(InputError, match="takes ResNet-18's weights"):
        with_resnet(weight_shapes(ResNet("stem", 0.5)), path)


def test_a_fitted_exposure_makes_a_dim_flat_camera_look_the_same_as_a_bright_one():
    model, noise = ResNet("stem", WIDTH), np.random.default_rng(0).uniform(0, 1, (2, 1, 32, 32, 3))
    start, features = initial_weights(model, 0), []
    for lowest, span in ((0, 60), (90, 160)):
        pair = Pair(*np.float32([200 * noise[0], lowest + span * noise[1]]), np.ones((1, 32, 32), bool))
        features.append(forward(model, with_exposures(start, pair), pair)[0][0])
    assert features[0].std() > 0.01
    np.testing.assert_allclose(*features, atol=1e-3)


def test_reading_a_grey_camera_as_one_channel_changes_nothing():
    model = ResNet("stem", WIDTH)
    pair = stack_pairs(list(Scenes(size=(32, 32), pairs=(1, 0, 0)).splits()["train"]))
    params = with_exposures(initial_weights(model, 0), pair)
    whole, grey = (forward(each, params, pair)[0][0] for each in (model, model.clone(grey_aux=True)))
    assert whole.std() > 0.01
    np.testing.assert_allclose(grey, whole, atol=1e-3)


def test_padding_changes_no_detection_and_no_density():
    model = CentreNetwork(width=0.01)
    params, examples = random_weights(model), list(Scenes(size=(30, 45), pairs=(1, 0, 0)).splits()["train"])
    (found, density), (padded, wider) = (
        jax.device_get(forward(model, params, stack_pairs(examples, size))) for size in (None, (48, 64))
    )
    np.testing.assert_allclose(wider, np.pad(density, ((0, 0), (0, 2), (0, 2))), rtol=1e-3, atol=1e-7)
    assert found.valid.sum() > 1
    np.testing.assert_allclose(padded.boxes[0, :2], found.boxes[0, :2], atol=1e-2)


@pytest.mark.parametrize("fusion", ["mat", "cat", tiny.Swap])
def test_a_fusion_block_follows_each_stage_after_the_stem(fusion):
    blocks = [name for name in weight_shapes(CentreNetwork(fusion, 0.01))["backbone"] if "fusion" in name]
    assert blocks == ["fusion2", "fusion3", "fusion4"]
