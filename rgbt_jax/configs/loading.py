"""From `--config=NAME[:variant]` and `--config.KEY=VALUE` to a checked config."""

import ast
import difflib
import importlib
import math
import runpy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from flax import traverse_util
from ml_collections import ConfigDict

from rgbt_jax.errors import InputError

PRESETS = ("demo", "demo_detect", "own_count", "own_detect", "rgbtcc", "shanghaitech_rgbd", "kaist", "cvc14")

_POSITIVE = (
    *(
        "log_every",
        "checkpoint_every",
        "accumulate",
        "train.steps",
        "data.batch_size",
        "model.width",
        "model.fusion_dim",
    ),
    *("model.fusion_heads", "model.density_unit", "counting.sigma_bounds", "data.augment.crop"),
    *("data.augment.scale", "data.augment.gain", "data.augment.smallest_crop", "data.generated.size"),
)
_RANGES = (
    *("data.augment.scale", "counting.sigma_bounds", "data.generated.people"),
    *("masking.rectangles", "masking.rectangle_sides"),
)


def _split(spec: str) -> tuple[str, str]:
    source, colon, variant = spec.rpartition(":")
    return (source, variant) if colon and not spec.endswith(".py") else (spec, "")


def run_name(spec: str) -> str:
    source, variant = _split(spec)
    return "_".join(filter(None, [Path(source).stem, *variant.split(",")]))


def load_config(spec: str, overrides: Mapping[str, str] | None = None) -> ConfigDict:
    """`spec` is a preset's name or a Python file with `get_config`, then optionally `:variant`."""
    source, variant = _split(spec)
    if source in PRESETS:
        get_config = importlib.import_module(f"rgbt_jax.configs.{source}").get_config
    elif not Path(source).is_file():
        raise InputError(f"The config {source} is neither a file nor a preset ({', '.join(PRESETS)}).")
    elif (get_config := runpy.run_path(source).get("get_config")) is None:
        raise InputError(f"{source} defines no get_config(variant). Copy one of the files in configs/.")
    try:
        config = get_config(variant) if variant else get_config()
    except (
        AttributeError,
        KeyError,
        TypeError,
    ) as error:  # A locked config's answers to a wrong key or type.
        raise InputError(f"{source}: {error}") from error
    current = flat_config(config)
    for key, text in (overrides or {}).items():
        if key not in current:
            close = difflib.get_close_matches(key, current, n=3)
            raise InputError(
                f"The config has no key {key}." + (f" Did you mean {' or '.join(close)}?" if close else "")
            )
        config.update_from_flattened_dict({key: _parse(key, text, current[key])})
    return config


def flat_config(config: ConfigDict) -> dict[str, Any]:
    return traverse_util.flatten_dict(config.to_dict(), sep=".")


def check_numbers(config: ConfigDict) -> None:
    for key, value in flat_config(config).items():
        if key in _RANGES and value[0] > value[1]:
            raise InputError(f"{key} is {value}: give the lower end first.")
        for number in value if isinstance(value, tuple) else [value]:
            if isinstance(number, int | float) and (
                not 0 <= number < math.inf or (number == 0 and key in _POSITIVE)
            ):
                raise InputError(
                    f"{key} is {value}: it must be {'above 0' if key in _POSITIVE else '0 or more'}."
                )


def _parse(key: str, text: str, current: Any) -> Any:
    """Reads `text` as a value of the type that the key has now."""
    if isinstance(current, str) or callable(current):
        return text
    if isinstance(current, tuple):
        items = [item.strip(" '\"") for item in text.strip("()[] ").split(",") if item.strip()]
        if len(current) == 2 and len(items) != 2 and not isinstance(current[0], str):
            raise InputError(
                f"{key} cannot be {text!r}: it takes two values, such as {current[0]},{current[1]}."
            )
        return tuple(_parse(key, item, current[0] if current else 0.0) for item in items)
    try:
        value = ast.literal_eval(text.capitalize())
        if isinstance(value, int | float) and type(current)(value) == value:
            return type(current)(value)
    except (ValueError, SyntaxError, OverflowError):
        pass
    raise InputError(f"{key} cannot be {text!r}: it takes a value like {current!r}.")
