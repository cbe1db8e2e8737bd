"""From every released format to today's. Each function takes one format and returns the next."""

from collections.abc import Callable, Mapping
from typing import Any

from rgbt_jax.errors import InputError

FORMAT_VERSION = 2  # of model files, run folders and ONNX metadata

Stored = dict[str, Any]


def current_config(settings: Stored) -> Stored:
    """For config.json, by dotted key."""
    return _migrated(settings, {1: _config_1})


def current_description(description: Stored) -> Stored:
    """For a model file's metadata."""
    return _migrated(description, {1: _description_1})


def current_contract(contract: Stored) -> Stored:
    """For an ONNX file's metadata."""
    return _migrated(contract, {1: _contract_1})


def _migrated(stored: Stored, steps: Mapping[int, Callable[[Stored], Stored]]) -> Stored:
    version = stored["format_version"]
    if version > FORMAT_VERSION:
        raise InputError(
            f"it has format {version}, and this release reads up to {FORMAT_VERSION}. Upgrade rgbt-jax."
        )
    for earlier in range(version, FORMAT_VERSION):
        stored = steps[earlier](stored)
    return stored | {"format_version": FORMAT_VERSION}


def _config_1(stored: Stored) -> Stored:
    # Its first release lacked these keys, and did as their values say.
    absent: dict[str, Stored] = {
        "counting": {"counting.calibrate_scale": False, "counting.floor": 0.0},
        "detection": {"model.undo_drift": False},
    }
    settings: Stored = {"data.augment.drop_aux": 0.0} | absent[stored["task"]] | stored
    settings |= {"data.rgb_folder": "", "data.aux_folder": "", "data.folds": 0, "data.fold": -1}
    # Only a user's folder has a choice. Any other run keeps the preset's value, and so still matches it.
    settings["data.holdout"] = "last" if stored["data.name"] in ("folder", "auto") else "balanced"
    if "model.fusion.own_block" in settings:
        settings.setdefault("model.fusion.arguments", None)
    if settings.pop("counting.calibrate_floor", False):
        settings["counting.floor"] = 0.002  # own_count's, in place of one that validation chose
    trained_at, predicted_at = (
        settings.pop("data.augment.short_side"),
        settings.pop("detection.short_side", 0),
    )
    settings["data.short_side"] = trained_at and (predicted_at or trained_at)
    if trained_at and predicted_at:  # The zoom takes up any difference, so that the crops stay as they were.
        ratio = trained_at / predicted_at
        settings["data.augment.scale"] = tuple(end * ratio for end in settings["data.augment.scale"])
    return settings


def _description_1(stored: Stored) -> Stored:
    """It also held the settings of training, which the schema passes over."""
    settings = {"short_side": 0, "floor": 0.0} | stored["settings"]
    return stored | {
        "architecture": {"undo_drift": False} | stored["architecture"],
        "settings": settings,
        "scoring": settings,
        "provenance": stored["provenance"] | {"holdout": "last"},
    }


def _contract_1(stored: Stored) -> Stored:
    """It did not describe the network. One that reads a single camera is fed black for the other."""
    settings = {name: stored[name] for name in ("short_side", "floor", "threshold") if name in stored}
    return stored | {
        "architecture": {"fusion": "unknown"},
        "settings": {"short_side": 0} | settings,
        "scoring": {},
        "provenance": stored["provenance"] | {"holdout": "last"},
    }
