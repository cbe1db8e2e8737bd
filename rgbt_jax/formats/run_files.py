"""A run folder's records: config.json, results.json and metrics.jsonl. Nothing else reads them."""

import json
from pathlib import Path
from typing import Any

from flax import traverse_util
from ml_collections import ConfigDict

from rgbt_jax.errors import InputError
from rgbt_jax.files import write_json
from rgbt_jax.formats.blocks import describe_block
from rgbt_jax.formats.keys import keys_of
from rgbt_jax.formats.migrations import FORMAT_VERSION, current_config

CONFIG_FILE, RESULTS_FILE, LOG_FILE = "config.json", "results.json", "metrics.jsonl"
# Stored in full, so that a run goes on from any working directory.
_PATHS = ("data.root", "data.data_dir", "data.rig", "data.train_frames")

# A config by dotted key. A user's block is "model.fusion.own_block" and "model.fusion.arguments".
Settings = dict[str, Any]


def is_run_folder(path: Path) -> bool:
    return has_config(path) or (path / RESULTS_FILE).exists()


def fold_folder(folder: Path, fold: int) -> Path:
    """A cross-validation has a run folder for each fold, and their mean scores in its own results.json."""
    return folder / f"fold_{fold}"


def has_config(folder: Path) -> bool:
    return any((place / CONFIG_FILE).exists() for place in (folder, fold_folder(folder, 0)))


def as_settings(config: ConfigDict) -> Settings:
    settings = _flat(json.loads(json.dumps(config.to_dict(), default=describe_block)))
    return settings | {
        key: str(Path(settings[key]).expanduser().absolute()) for key in _PATHS if settings[key]
    }


def write_config(folder: Path, config: ConfigDict, fingerprint: str) -> None:
    settings = {"format_version": FORMAT_VERSION, **as_settings(config), "data.fingerprint": fingerprint}
    write_json(folder / CONFIG_FILE, traverse_util.unflatten_dict(settings, sep="."))


def read_config(folder: Path) -> tuple[Settings, str]:
    """Every one of today's keys, and the fingerprint of the data."""
    path = folder / CONFIG_FILE
    if has_config(folder) and not path.exists():
        settings, fingerprint = read_config(fold_folder(folder, 0))
        return settings | {"data.fold": -1}, f"{fingerprint} and the other folds"
    try:
        settings = current_config(_flat(json.loads(path.read_bytes())))
        present = {key.removesuffix(".own_block") for key in settings}
        if missing := keys_of(settings["task"]).keys() - present:
            raise KeyError(min(missing))
        del settings["format_version"]
        return settings, settings.pop("data.fingerprint")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (OSError, ValueError, KeyError, TypeError, AssertionError) as error:
        raise InputError(f"{path} is damaged or missing ({error!r}). Copy it again.") from None


def read_results(folder: Path) -> dict[str, Any]:
    """Empty for a run that has not finished."""
    path = folder / RESULTS_FILE
    try:
        return {**json.loads(path.read_bytes())} if path.exists() else {}
    except (ValueError, TypeError) as error:
        raise InputError(
            f"{path} is damaged ({error}). Copy it again, or delete it and repeat the training command, "
            "which scores the model again."
        ) from None


def read_log(folder: Path) -> list[dict[str, Any]]:
    path = folder / LOG_FILE
    # A line without its ending was cut short by a crash.
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    try:
        return [json.loads(line) for line in lines]
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}). Copy it again, or delete it.") from None


def _flat(values: dict[str, Any]) -> Settings:
    flat = traverse_util.flatten_dict(values, sep=".")
    return {key: tuple(value) if isinstance(value, list) else value for key, value in flat.items()}
