"""The weights that `init_from` names: a trained model's, or the backbone that pretraining left."""

import json
from pathlib import Path

import numpy as np
import safetensors.numpy
from flax import linen as nn

from rgbt_jax.errors import InputError
from rgbt_jax.files import write_whole
from rgbt_jax.inference.model_file import load_model
from rgbt_jax.models.backbone import Fusion
from rgbt_jax.models.detector import Detector
from rgbt_jax.models.weights import flat, nested, with_nearest_anchors
from rgbt_jax.structures import Params

BACKBONE_FILE = "pretrained.safetensors"

_METADATA = {"rgbt_jax_backbone": json.dumps({"format_version": 1})}


def save_backbone(path: Path, params: Params) -> None:
    weights = flat({"backbone": params["backbone"]})
    arrays = {name: np.asarray(weight, order="C") for name, weight in weights.items()}
    write_whole(path, safetensors.numpy.save(arrays, _METADATA))


def donor_weights(source: str, model: nn.Module, fusion: Fusion) -> Params:
    """The weights at `source`. A detector's are first laid out for `model`'s anchors."""
    if (backbone := _read_backbone(Path(source).expanduser())) is not None:
        return backbone
    try:
        donor = load_model(source, fusion, retrains=True)
    except InputError as error:
        raise InputError(f"init_from: {error}") from error
    if isinstance(model, Detector) and isinstance(donor.task.model, Detector):
        return with_nearest_anchors(donor.params, donor.task.model.anchor_heights, model.anchor_heights)
    return donor.params


def _read_backbone(path: Path) -> Params | None:
    """None for anything else: `load_model` then reads it, or says what is wrong."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            return nested(file.get_tensors()) if file.metadata() == _METADATA else None
    except (OSError, safetensors.SafetensorError):
        return None
