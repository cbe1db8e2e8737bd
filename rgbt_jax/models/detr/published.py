"""DETR's weights, from the names and layouts of the published file to ours."""

from collections.abc import Mapping

import numpy as np

from rgbt_jax.models.detr.network import Detr
from rgbt_jax.models.imagenet import frozen_norm
from rgbt_jax.structures import Params

Tensors = Mapping[str, np.ndarray]

_RESNET = "model.backbone.conv_encoder.model"


def detr_weights(tensors: Tensors, network: Detr) -> Params:
    projection = tensors["model.input_projection.weight"].transpose(2, 3, 1, 0)
    params = {
        "resnet": _resnet(tensors, network),
        "projection": {"kernel": projection, "bias": tensors["model.input_projection.bias"]},
        "queries": tensors["model.query_position_embeddings.weight"],
        "decoder_norm": _norm(tensors, "model.decoder.layernorm"),
        "classes": _dense(tensors, "class_labels_classifier"),
    }
    params |= {f"box{index}": _dense(tensors, f"bbox_predictor.layers.{index}") for index in range(3)}
    for half in ("encoder", "decoder"):
        for index in range(network.layers):
            params[f"{half}{index}"] = _layer(tensors, f"model.{half}.layers.{index}", half == "decoder")
    return params


def _resnet(tensors: Tensors, network: Detr) -> Params:
    params: Params = {"stem": _folded(tensors, f"{_RESNET}.conv1", f"{_RESNET}.bn1")}
    for stage, blocks in enumerate(network.blocks, 1):
        for block in range(blocks):
            prefix = f"{_RESNET}.layer{stage}.{block}"
            names = {f"conv{index}": (f"conv{index}", f"bn{index}") for index in (1, 2, 3)}
            names |= {} if block else {"shortcut": ("downsample.0", "downsample.1")}
            params[f"layer{stage}_{block}"] = {
                name: _folded(tensors, f"{prefix}.{conv}", f"{prefix}.{norm}")
                for name, (conv, norm) in names.items()
            }
            for conv in params[f"layer{stage}_{block}"].values():
                # Once here, and not in every call.
                conv["kernel"] = conv["kernel"].astype(network.dtype)
    return params


def _folded(tensors: Tensors, conv: str, norm: str) -> Params:
    gain, bias = frozen_norm(tensors, norm)
    return {"kernel": tensors[f"{conv}.weight"].transpose(2, 3, 1, 0) * gain, "bias": bias}


def _layer(tensors: Tensors, prefix: str, decodes: bool) -> Params:
    dense = {"expand": _dense(tensors, f"{prefix}.fc1"), "contract": _dense(tensors, f"{prefix}.fc2")}
    params = {"feed_forward": dense, "last_norm": _norm(tensors, f"{prefix}.final_layer_norm")}
    for name, theirs in [("self", "self_attn"), ("cross", "encoder_attn")][: 1 + decodes]:
        parts = {"query": "q", "key": "k", "value": "v", "out": "out"}
        params[name] = {
            ours: _dense(tensors, f"{prefix}.{theirs}.{part}_proj") for ours, part in parts.items()
        }
        del params[name]["key"]["bias"]  # It cancels in the softmax.
        params[f"{name}_norm"] = _norm(tensors, f"{prefix}.{theirs}_layer_norm")
    return params


def _dense(tensors: Tensors, name: str) -> Params:
    return {"kernel": tensors[f"{name}.weight"].T, "bias": tensors[f"{name}.bias"]}


def _norm(tensors: Tensors, name: str) -> Params:
    return {"scale": tensors[f"{name}.weight"], "bias": tensors[f"{name}.bias"]}
