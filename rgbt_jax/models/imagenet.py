"""Weights from ImageNet: ResNet-18's, and VGG's, which are cut down to a narrower network where needed."""

import re
from collections.abc import Mapping

import numpy as np
import safetensors.numpy

from rgbt_jax.errors import InputError
from rgbt_jax.models.downloads import published_weights
from rgbt_jax.models.fusion import normalised
from rgbt_jax.models.narrowing import Layer, narrowed_layers
from rgbt_jax.structures import Pair, Params


def read_vgg(source: str) -> dict[str, Layer]:
    """Layers named like "conv3_1", from a .safetensors file or a Hugging Face repository of timm's."""
    tensors = _read(source)
    indices = sorted(
        int(match[1]) for name in tensors if (match := re.fullmatch(r"features\.(\d+)\.weight", name))
    )
    layers, stage, depth = {}, 1, 0
    for previous, index in zip([0, *indices], indices, strict=False):
        # Convolutions are two apart, around their ReLU, and three apart across a pool.
        stage, depth = (stage + 1, 1) if index - previous > 2 else (stage, depth + 1)
        kernel = tensors[f"features.{index}.weight"]
        if kernel.ndim != 4:
            raise InputError(
                f"{source} has batch normalisation: use a plain VGG, such as timm/vgg16.tv_in1k."
            )
        layers[f"conv{stage}_{depth}"] = kernel.transpose(2, 3, 1, 0), tensors[f"features.{index}.bias"]
    return layers


def _read(source: str) -> dict[str, np.ndarray]:
    try:
        return safetensors.numpy.load_file(
            source if source.endswith(".safetensors") else published_weights(source)
        )
    except InputError:
        raise
    except (OSError, ValueError, safetensors.SafetensorError) as error:
        raise InputError(
            f"The ImageNet weights {source} cannot be read ({error}). Set the config's imagenet to a "
            'downloaded .safetensors file, or to "" to start from random weights.'
        ) from error


def with_imagenet(backbone: Params, vgg: dict[str, Layer], source: str, sample: Pair, pools: int) -> Params:
    """Starts every stream from VGG, narrowed on `sample` where needed. Fusion blocks keep their weights."""
    shapes = {
        name.partition("_")[2]: layer["kernel"].shape for name, layer in backbone.items() if "_conv" in name
    }
    names = sorted(shapes)
    stages = {name.partition("_")[0] for name in names}
    if names != [name for name in vgg if name.partition("_")[0] in stages]:
        raise InputError(f"{source} has other layers than this backbone: BL needs VGG-19, the others VGG-16.")
    layers, widths = {name: vgg[name] for name in names}, [shapes[name][-1] for name in names]
    spare = [len(bias) - width for (_, bias), width in zip(layers.values(), widths, strict=True)]
    if min(spare) < 0:
        raise InputError("ImageNet weights need a model.width of 1 or less.")
    if any(spare):
        images = normalised(np.concatenate([sample.rgb, sample.aux]))
        layers = narrowed_layers(layers, widths, images, pools)
    started = dict(backbone)
    for name in (name for name in backbone if "_conv" in name):
        kernel, bias = layers[name.partition("_")[2]]
        # Early fusion's first layer sees both cameras, and takes their mean.
        cameras = backbone[name]["kernel"].shape[2] // kernel.shape[2]
        started[name] = {"kernel": np.tile(kernel, (1, 1, cameras, 1)) / np.float32(cameras), "bias": bias}
    return started


def with_resnet(backbone: Params, source: str) -> Params:
    """Starts every stream from a ResNet-18 of timm's or torchvision's. Fusion blocks keep their weights."""
    tensors, started = _read(source), dict(backbone)
    for name in (name for name in backbone if "_conv" in name):
        conv, norm = _resnet_names(*map(int, name.partition("_conv")[2].split("_")))
        shape = backbone[name]["kernel"].shape
        if f"{norm}.running_var" not in tensors or len(tensors[f"{conv}.weight"]) != shape[3]:
            raise InputError(
                f"{source} does not fit: this model takes ResNet-18's weights, with a model.width of 1. "
                'Set imagenet to "" for another width, or use the variant :vgg.'
            )
        kernel = tensors[f"{conv}.weight"].transpose(2, 3, 1, 0)
        # Early fusion's first layer sees both cameras, and takes their mean.
        cameras = shape[2] // kernel.shape[2]
        kernel = np.tile(kernel, (1, 1, cameras, 1)) / np.float32(cameras)
        gain, bias = frozen_norm(tensors, norm)
        # Filters of He's length, so that one learning rate suits every layer.
        lengths = np.maximum(np.sqrt(np.square(kernel).sum((0, 1, 2)) / 2), 1e-6)
        started[name] = {"kernel": kernel / lengths, "scale": gain * lengths, "bias": bias}
    return started


def frozen_norm(tensors: Mapping[str, np.ndarray], name: str) -> tuple[np.ndarray, np.ndarray]:
    """The gain and the bias that one of PyTorch's batch normalisations comes to in prediction."""
    gain = tensors[f"{name}.weight"] / np.sqrt(tensors[f"{name}.running_var"] + 1e-5)
    return gain, tensors[f"{name}.bias"] - gain * tensors[f"{name}.running_mean"]


def _resnet_names(stage: int, layer: int) -> tuple[str, str]:
    """Of a convolution and of its batch normalisation."""
    if stage == 1:
        return "conv1", "bn1"
    if layer == 5:
        return f"layer{stage - 1}.0.downsample.0", f"layer{stage - 1}.0.downsample.1"
    block, place = divmod(layer - 1, 2)
    return f"layer{stage - 1}.{block}.conv{place + 1}", f"layer{stage - 1}.{block}.bn{place + 1}"
