import numpy as np
import pytest
import safetensors.numpy
import torch

from benchmarks.twin import layers
from benchmarks.workloads import random_weights
from rgbt_jax.datasets.generated import Scenes
from rgbt_jax.errors import InputError
from rgbt_jax.models.backbone import LAYOUTS, Backbone
from rgbt_jax.models.counter import Counter
from rgbt_jax.models.imagenet import read_vgg, with_imagenet
from rgbt_jax.models.narrowing import narrowed_layers
from rgbt_jax.models.weights import weight_shapes, with_backbone
from rgbt_jax.pipeline.batching import stack_pairs
from tests.networks import forward

PAIR = stack_pairs(list(Scenes(size=(32, 32), pairs=(1, 0, 0)).splits()["train"]))


def made_up_vgg(path, depths, channels=16):
    """Numbered as in torchvision and timm. Returns the layers before the last pool."""
    torch.manual_seed(0)
    features = []
    for depth in depths:
        for _ in range(depth):
            features += [
                torch.nn.Conv2d(channels if features else 3, channels, 3, padding=1),
                torch.nn.ReLU(),
            ]
        features.append(torch.nn.MaxPool2d(2))
    network = torch.nn.Sequential(*features[:-1])
    safetensors.numpy.save_file({f"features.{k}": v.numpy() for k, v in network.state_dict().items()}, path)
    return network


def test_vgg19_weights_give_vgg19s_features(tmp_path):
    path = str(tmp_path / "vgg19.safetensors")
    network = made_up_vgg(path, (2, 2, 4, 4, 4))
    model = Backbone("aux", layout="bl", width=0.01)
    (features,), _ = forward(model, with_imagenet(weight_shapes(model), read_vgg(path), path, PAIR, 4), PAIR)
    expected = network((layers.channels_first(PAIR.aux) - layers.IMAGENET_MEAN) / layers.IMAGENET_STD)
    np.testing.assert_allclose(layers.channels_first(features), expected.detach(), atol=1e-6)


def test_a_wider_vgg_is_cut_to_fit_and_another_depth_is_refused(tmp_path):
    path = str(tmp_path / "vgg16.safetensors")
    made_up_vgg(path, (2, 2, 3, 3, 3), channels=40)
    shapes = weight_shapes(Backbone("early", layout="csrnet", width=0.01))
    started = with_imagenet(shapes, read_vgg(path), path, PAIR, 3)
    assert all(started[name]["kernel"].shape == layer["kernel"].shape for name, layer in shapes.items())
    with pytest.raises(InputError, match="BL needs VGG-19"):
        with_imagenet(weight_shapes(Backbone("rgb", layout="bl", width=0.01)), read_vgg(path), path, PAIR, 3)


def test_transfer_names_a_weight_that_does_not_fit():
    narrow, wide = (random_weights(Counter("csrnet", "late", width)) for width in (0.01, 0.06))
    with pytest.raises(InputError, match=r"aux_conv4_1/bias is \(32,\) there and \(16,\)"):
        with_backbone(narrow, wide, "the pretrained backbone")


def test_narrowing_keeps_one_of_each_set_of_equal_filters():
    rng = np.random.default_rng(0)
    filters = rng.standard_normal((3, 3, 3, 4), np.float32)
    wide = {"conv1_1": (np.repeat(filters, 5, axis=3), np.zeros(20, np.float32))}
    kernel, _ = narrowed_layers(wide, [4], rng.standard_normal((4, 64, 64, 3), np.float32), 0)["conv1_1"]
    # On white noise, a response with a spread of one needs a filter of length one.
    np.testing.assert_allclose(kernel, filters / np.linalg.norm(filters.reshape(-1, 4), axis=0), atol=0.02)


@pytest.mark.parametrize("layout", ["bl", "detector"])
def test_narrowed_filters_have_a_spread_of_one_behind_the_networks_own_pools(layout, tmp_path):
    path, model = str(tmp_path / "vgg.safetensors"), Backbone("rgb", layout=layout, width=0.01)
    made_up_vgg(path, LAYOUTS[layout].depths, channels=24)
    # The same image for both cameras, so that the network sees just what it was fitted to.
    pair = stack_pairs(list(Scenes(size=(64, 64), pairs=(2, 0, 0)).splits()["train"]))
    pair, pools = pair.replace(aux=pair.rgb), LAYOUTS[layout].pools
    weights = with_imagenet(weight_shapes(model), read_vgg(path), path, pair, pools)
    last = weights[max(weights)]
    last["bias"] = last["bias"] + 50  # Clear of the ReLU.
    (features,), _ = forward(model, weights, pair)
    np.testing.assert_allclose(np.std(features, axis=(0, 1, 2)), 1, rtol=0.02)
