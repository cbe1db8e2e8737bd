"""model.safetensors: the weights, with everything else that prediction needs as JSON in the metadata."""

import dataclasses
import functools
import json
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors.numpy

from rgbt_jax.cameras.cameras import Cameras
from rgbt_jax.errors import InputError
from rgbt_jax.files import write_whole
from rgbt_jax.inference.model import Model
from rgbt_jax.labels.marks import PARSING_ERRORS
from rgbt_jax.models.backbone import Fusion
from rgbt_jax.models.weights import flat, matched, nested, weight_shapes
from rgbt_jax.ops.compilation import compute_dtype
from rgbt_jax.tasks.kinds import NETWORKS, TASKS

FILE_NAME = "model.safetensors"
FORMAT_VERSION = 1

# One key, because safetensors writes several in a random order, and equal models should give equal bytes.
_METADATA_KEY = "rgbt_jax"


def _fields(instance: Any, *but: str) -> dict[str, Any]:
    return {
        field.name: getattr(instance, field.name)
        for field in dataclasses.fields(instance)
        if field.name not in but
    }


def describe_block(block: Any) -> dict[str, str]:
    """A user's fusion block as JSON. The name is a label for people: nothing is ever imported by it."""
    block = functools.partial(block)
    arguments = dict([*enumerate(block.args), *sorted(block.keywords.items())])
    # An object goes by its name, if it has one. Its repr may change with the process or with its library.
    text = json.dumps(arguments, skipkeys=True, default=lambda value: getattr(value, "__name__", "?"))
    return {"own_block": block.func.__name__, "arguments": text}


def save_model(path: Path, model: Model) -> None:
    description = {
        "format_version": FORMAT_VERSION,
        "task": next(name for name, kind in TASKS.items() if isinstance(model.task, kind)),
        "architecture": _fields(model.task.model, "dtype", "remat", "name", "parent"),
        "settings": _fields(model.task, "model"),
        "cameras": model.cameras.to_json(),
        "provenance": model.provenance,
    }
    weights = {name: np.asarray(weight, order="C") for name, weight in flat(model.params).items()}
    write_whole(
        path,
        safetensors.numpy.save(weights, {_METADATA_KEY: json.dumps(description, default=describe_block)}),
    )


def load_model(
    path: str | Path, fusion: Fusion | None = None, dtype: str = "auto", retrains: bool = False
) -> Model:
    """`path` is a model file or a run folder. `fusion` is needed only for a user's own block.

    Only a caller that `retrains` the weights may give that block other arguments than it had.
    """
    path = Path(path).expanduser()
    path = path / FILE_NAME if path.is_dir() else path
    if not path.is_file():
        raise InputError(f"There is no model at {path}. Give a finished run's folder or its {FILE_NAME}.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            description = json.loads(file.metadata()[_METADATA_KEY])
            if description["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"it has format {description['format_version']}, and this release reads up to "
                    f"{FORMAT_VERSION}. Upgrade rgbt-jax."
                )
            params = nested(file.get_tensors())
        if not retrains:
            _check_arguments(description["architecture"]["fusion"], fusion)
        return _assemble(description, params, fusion, dtype)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (safetensors.SafetensorError, *PARSING_ERRORS) as error:
        raise InputError(
            f"{path} is damaged, or is not an rgbt-jax model file ({error!r}). Copy it again."
        ) from error


def _check_arguments(stored: str | dict[str, str], fusion: Fusion | None) -> None:
    if isinstance(stored, dict) and callable(fusion):
        given = describe_block(fusion)["arguments"]
        if stored.get("arguments", given) != given:
            raise InputError(
                f"its fusion block was trained with the arguments {stored['arguments']}, and the config "
                f"gives {given}. Pass the config that trained it."
            )


def _assemble(
    description: dict[str, Any], params: dict[str, Any], fusion: Fusion | None, dtype: str
) -> Model:
    architecture, settings = _with_tuples(description["architecture"]), _with_tuples(description["settings"])
    if not isinstance(architecture["fusion"], str):
        if not callable(fusion):
            raise InputError(
                f"it was trained with your own fusion block, {architecture['fusion']['own_block']}. "
                "Pass the config that defines it, with --config or load(path, config=...)."
            )
        architecture["fusion"] = fusion
    network: Any = NETWORKS[description["task"]](**architecture, dtype=compute_dtype(dtype))
    matched(weight_shapes(network), params, "the file")
    if not all(np.isfinite(weight).all() for weight in flat(params).values()):
        raise ValueError("some weights are not finite")
    task = TASKS[description["task"]](network, **settings)
    return Model(
        task, jax.device_put(params), Cameras.from_json(description["cameras"]), description["provenance"]
    )


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    """JSON gives lists, and a module's fields must be hashable."""
    return {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}
