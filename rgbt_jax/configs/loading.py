"""From `--config=NAME[:variant]` and `--config.KEY=VALUE` to a checked config."""

import ast
import difflib
import importlib
import runpy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from flax import traverse_util
from ml_collections import ConfigDict

from rgbt_jax.configs.base import as_config
from rgbt_jax.errors import InputError
from rgbt_jax.formats.keys import keys_of
from rgbt_jax.formats.run_files import CONFIG_FILE, has_config, read_config
from rgbt_jax.tasks.kinds import TASKS

PRESETS = ("demo", "demo_detect", "own_count", "own_detect", "rgbtcc", "shanghaitech_rgbd", "kaist", "cvc14")


def _split(spec: str) -> tuple[str, str]:
    source, colon, variant = spec.rpartition(":")
    return (source, variant) if colon and not spec.endswith(".py") else (spec, "")


def run_name(spec: str) -> str:
    source, variant = _split(spec)
    return "_".join(filter(None, [Path(source).stem, *variant.split(",")]))


def load_config(spec: str, overrides: Mapping[str, str] | None = None) -> ConfigDict:
    """`spec` is a run folder, or a preset's name or a Python file with `get_config`, then any `:variant`."""
    is_run = spec not in PRESETS and Path(spec).expanduser().is_dir()
    config = _of_run(Path(spec).expanduser()) if is_run else _of_code(*_split(spec))
    current = flat_config(config)
    for key, text in (overrides or {}).items():
        if key not in current:
            close = _nearest_keys(key, list(current))
            raise InputError(
                f"The config has no key {key}." + (f" Did you mean {' or '.join(close)}?" if close else "")
            )
        config.update_from_flattened_dict({key: _parse(key, text, current[key])})
    return config


def _of_run(folder: Path) -> ConfigDict:
    if not has_config(folder):
        raise InputError(
            f"{folder} has no {CONFIG_FILE}. Give --config a preset ({', '.join(PRESETS)}) or a file."
        )
    settings, _ = read_config(folder)
    if block := settings.get("model.fusion.own_block"):
        raise InputError(
            f"{folder} has your own fusion block, {block}, whose code is not stored. Give --config the file "
            "that defines it."
        )
    return as_config(settings)


def _of_code(source: str, variant: str) -> ConfigDict:
    if source in PRESETS:
        get_config = importlib.import_module(f"rgbt_jax.configs.{source}").get_config
    elif not Path(source).is_file():
        raise InputError(f"The config {source} is neither a file nor a preset ({', '.join(PRESETS)}).")
    elif (get_config := runpy.run_path(source).get("get_config")) is None:
        raise InputError(f"{source} defines no get_config(variant). Copy one of the files in configs/.")
    try:
        return get_config(variant) if variant else get_config()
    except (
        AttributeError,
        KeyError,
        TypeError,
    ) as error:  # A locked config's answers to a mistake.
        raise InputError(f"{source}: {error}") from error


def _nearest_keys(wanted: str, keys: list[str]) -> list[str]:
    """Keys of that name in another section, or those that it abbreviates, or else those spelt like it."""
    section, _, name = wanted.rpartition(".")

    def is_meant(key: str) -> bool:
        its_section, _, its_name = key.rpartition(".")
        initials = "".join(word[0] for word in its_name.split("_"))
        return its_name == name or (section in ("", its_section) and (name == initials or name in its_name))

    return list(filter(is_meant, keys))[:3] or difflib.get_close_matches(wanted, keys, n=3)


def flat_config(config: ConfigDict) -> dict[str, Any]:
    return traverse_util.flatten_dict(config.to_dict(), sep=".")


def check_values(config: ConfigDict, begun_with: Mapping[str, Any] | None = None) -> None:
    """A run keeps the values that it has `begun_with`, even those that a later release refuses."""
    if config.task not in TASKS or not keys_of(config.task).keys() <= flat_config(config).keys():
        raise InputError(
            f"task is {config.task!r}, which this config is not made for. Start from another preset."
        )
    values = flat_config(config)
    changed = {name for name, value in values.items() if (begun_with or {}).get(name) != value}
    for name, key in keys_of(config.task).items():
        if name in changed and values[name] not in key.allowed:
            raise InputError(f"{name} is {values[name]!r}: it must be {key.allowed}.")
    drops = {"data.augment.drop_rgb", "data.augment.drop_aux"}
    if drops & changed and sum(values[name] for name in drops) > 1:
        raise InputError("data.augment.drop_rgb and drop_aux are chances of one draw: keep their sum to 1.")


def _parse(key: str, text: str, current: Any) -> Any:
    """Reads `text` as a value of the type that the key has now."""
    if isinstance(current, str) or callable(current):
        return text
    if isinstance(current, tuple):
        items = [item.strip(" '\"") for item in text.strip("()[] ").split(",") if item.strip()]
        return tuple(_parse(key, item, current[0] if current else 0.0) for item in items)
    try:
        value = ast.literal_eval(text.capitalize())
        if isinstance(value, int | float) and type(current)(value) == value:
            return type(current)(value)
    except (ValueError, SyntaxError, OverflowError):
        pass
    raise InputError(f"{key} cannot be {text!r}: it takes a value like {current!r}.")
