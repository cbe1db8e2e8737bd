"""model.safetensors: the weights, with everything else that prediction needs as JSON in the metadata."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import safetensors.numpy

from rgbt_jax.cameras.cameras import Cameras
from rgbt_jax.errors import InputError
from rgbt_jax.files import write_whole
from rgbt_jax.formats import ready_model
from rgbt_jax.formats.blocks import describe_block
from rgbt_jax.formats.keys import keys_of
from rgbt_jax.formats.migrations import FORMAT_VERSION, current_description
from rgbt_jax.formats.stored_model import StoredModel
from rgbt_jax.labels.marks import PARSING_ERRORS
from rgbt_jax.models.fusion import Fusion
from rgbt_jax.models.weights import flat, matched, nested, weight_shapes
from rgbt_jax.ops.compilation import compute_dtype
from rgbt_jax.structures import Params
from rgbt_jax.tasks.detection.scoring import BoxScoring
from rgbt_jax.tasks.kinds import READY, TASKS, task_name
from rgbt_jax.tasks.predictor import Predictor

FILE_NAME = "model.safetensors"

# One key, because safetensors writes several in a random order, and equal models should give equal bytes.
_METADATA_KEY = "rgbt_jax"


class Schema(NamedTuple):
    """The fields that are stored. To change one, raise FORMAT_VERSION and write the migration."""

    architecture: tuple[str, ...]  # of the network
    settings: tuple[str, ...]  # of the Predictor
    scoring: tuple[str, ...] = ()  # of the Scoring


_TRUNK = ("fusion", "width", "fusion_dim", "fusion_heads")
_CENTRES = (*_TRUNK, "grey_aux", "pixels_per_person")
SCHEMAS = {
    "centre_counting": Schema(_CENTRES, ("short_side", "threshold", "point_share"), ("reach",)),
    "centre_detection": Schema(_CENTRES, ("short_side", "threshold"), ("min_height",)),
    "counting": Schema(("backbone", *_TRUNK, "output", "density_unit"), ("short_side", "floor")),
    "detection": Schema(
        (
            *(*_TRUNK, "anchor_heights", "anchor_aspect", "rpns", "dense_rpn", "pair_iou", "roi_size"),
            *("head", "head_dim", "head_heads", "candidates", "proposals", "nms_iou", "undo_drift"),
        ),
        ("short_side", "threshold"),
        ("min_height",),
    ),
    READY: Schema(
        ("fusion", "blocks", "dim", "layers", "queries"), ("threshold",)
    ),  # described, never stored
}


def settings_of(predictor: Predictor) -> dict[str, Any]:
    return _fields(predictor, SCHEMAS[task_name(predictor)].settings)


def description_of(model: StoredModel) -> str:
    """All but the weights, as JSON."""
    task = task_name(model.predictor)
    description = {
        "format_version": FORMAT_VERSION,
        "task": task,
        "architecture": _fields(model.predictor.network, SCHEMAS[task].architecture),
        "settings": settings_of(model.predictor),
        "scoring": _fields(model.scoring, SCHEMAS[task].scoring),
        "cameras": model.cameras.to_json(),
        "provenance": model.provenance,
    }
    return json.dumps(description, default=describe_block)


def save_model(path: Path, model: StoredModel) -> None:
    write_weights(path, model.params, {_METADATA_KEY: description_of(model)})


def write_weights(path: Path, params: Params, metadata: dict[str, str]) -> None:
    weights = {name: np.asarray(weight, order="C") for name, weight in flat(params).items()}
    write_whole(path, safetensors.numpy.save(weights, metadata))


def open_model(name: str | Path, fusion: Fusion | None = None, dtype: str = "auto") -> StoredModel:
    """As `read_model`, or the ready model by its name. A path of that name wins."""
    if str(name) != ready_model.NAME:
        return read_model(name, fusion, dtype)
    if not Path(name).exists():
        predictor, params = ready_model.ready_predictor(dtype)
        return StoredModel(predictor, params, ready_model.CAMERAS, BoxScoring(), dict(ready_model.PROVENANCE))
    try:
        return read_model(name, fusion, dtype)
    except InputError as error:
        raise InputError(
            f"{error} For the ready model, rename ./{name}, or work in another folder."
        ) from error


def read_model(
    path: str | Path, fusion: Fusion | None = None, dtype: str = "auto", retrains: bool = False
) -> StoredModel:
    """`path` is a model file or a run folder. `fusion` is needed only for a user's own block.

    Only a caller that `retrains` the weights may give that block other arguments than it had.
    """
    path = Path(path).expanduser()
    path = path / FILE_NAME if path.is_dir() else path
    if not path.is_file():
        raise InputError(f"There is no model at {path}. Give a finished run's folder or its {FILE_NAME}.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            description = current_description(json.loads(file.metadata()[_METADATA_KEY]))
            params = nested(file.get_tensors())
        architecture = description["architecture"]
        architecture["fusion"] = _fusion(architecture["fusion"], fusion, retrains)
        return _assemble(description, params, dtype)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (safetensors.SafetensorError, *PARSING_ERRORS) as error:
        raise InputError(
            f"{path} is damaged, or is not an rgbt-jax model file ({error!r}). Copy it again."
        ) from error


def _fusion(stored: str | dict[str, str], given: Fusion | None, retrains: bool) -> Fusion:
    if isinstance(stored, str):
        return stored
    if not callable(given):
        raise InputError(
            f"it was trained with your own fusion block, {stored['own_block']}. "
            "Pass the config that defines it, with --config or load(path, config=...)."
        )
    arguments = describe_block(given)["arguments"]
    if not retrains and stored.get("arguments", arguments) != arguments:
        raise InputError(
            f"its fusion block was trained with the arguments {stored['arguments']}, and the config "
            f"gives {arguments}. Pass the config that trained it."
        )
    return given


def _assemble(description: dict[str, Any], params: Params, dtype: str) -> StoredModel:
    name = description["task"]
    task, keys = TASKS[name], keys_of(name)
    architecture, settings, scoring = (
        _picked(description[part], fields) for part, fields in SCHEMAS[name]._asdict().items()
    )
    for field, value in architecture.items():
        if (key := keys.get(f"model.{field}")) and value not in key.allowed:
            raise ValueError(f"{field} is {value!r}")
    network = task.PREDICTOR.NETWORK(**architecture, dtype=compute_dtype(dtype))
    matched(weight_shapes(network), params, "the file")
    if not all(np.isfinite(weight).all() for weight in flat(params).values()):
        raise ValueError("some weights are not finite")
    return StoredModel(
        task.PREDICTOR(network, **settings),
        # Committed to a device, as training's weights are, so that both share their compiled programs.
        jax.device_put(params, jax.local_devices()[0]),
        Cameras.from_json(description["cameras"]),
        task.SCORING(**scoring),
        description["provenance"],
    )


def _fields(instance: Any, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(instance, name) for name in names}


def _picked(stored: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    """JSON gives lists, and a module's fields must be hashable."""
    return {name: tuple(stored[name]) if isinstance(stored[name], list) else stored[name] for name in names}
