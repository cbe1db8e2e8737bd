"""VGG weights from ImageNet, cut down to a narrower network where needed."""

import re
from pathlib import Path

import numpy as np
import safetensors.numpy

from rgbt_jax.errors import InputError
from rgbt_jax.models.backbone import normalised
from rgbt_jax.models.narrowing import Layer, narrowed_layers
from rgbt_jax.structures import Pair, Params


def read_vgg(source: str) -> dict[str, Layer]:
    """Layers named like "conv3_1", from a .safetensors file or a Hugging Face repository of timm's."""
    try:
        tensors = safetensors.numpy.load_file(
            source if source.endswith(".safetensors") else _download(source)
        )
    except (OSError, ValueError, safetensors.SafetensorError) as error:
        raise InputError(
            f"The ImageNet weights {source} cannot be read ({error}). Set the config's imagenet to a "
            'downloaded .safetensors file, or to "" to start from random weights.'
        ) from error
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


def _download(repository: str) -> Path:
    import huggingface_hub  # Slow to import, and most runs never need it.

    return Path(huggingface_hub.hf_hub_download(repository, "model.safetensors"))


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
