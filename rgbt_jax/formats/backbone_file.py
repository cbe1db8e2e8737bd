"""pretrained.safetensors: the backbone that pretraining leaves."""

import json
from pathlib import Path

import safetensors

from rgbt_jax.formats.model_file import write_weights
from rgbt_jax.models.weights import nested
from rgbt_jax.structures import Params

BACKBONE_FILE = "pretrained.safetensors"

_METADATA = {"rgbt_jax_backbone": json.dumps({"format_version": 1})}


def save_backbone(path: Path, params: Params) -> None:
    write_weights(path, {"backbone": params["backbone"]}, _METADATA)


def read_backbone(path: Path) -> Params | None:
    """None for anything else: `read_model` then reads it, or says what is wrong."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            return nested(file.get_tensors()) if file.metadata() == _METADATA else None
    except (OSError, safetensors.SafetensorError):
        return None
