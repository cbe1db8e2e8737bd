"""A finished run, as its folder records it."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from flax import traverse_util

from rgbt_jax.errors import InputError
from rgbt_jax.reporting.figures import Scored
from rgbt_jax.reporting.methods import Settings, method_name

# These cannot change a score. The fingerprint stands for the data, wherever it lies.
_BOOKKEEPING = (
    *("format_version", "log_every", "checkpoint_every"),
    *("data.root", "data.data_dir", "data.rig", "data.train_frames"),
)
# Release 0.1.0 lacked these keys, and did as their values say.
_LATER_KEYS = {
    "counting": {"data.augment.drop_aux": 0.0, "counting.calibrate_scale": False, "counting.floor": 0.0},
    "detection": {"data.augment.drop_aux": 0.0, "model.undo_drift": False},
}


@dataclasses.dataclass(frozen=True)
class Run:
    folder: Path
    config: Settings
    results: dict[str, Any]
    method: str
    data: str  # in words
    fingerprint: str
    seed: int
    experiment: Settings  # all that two seeds of one experiment share
    splits: dict[str, Scored]

    @classmethod
    def read(cls, folder: Path) -> "Run":
        if not (folder / "results.json").is_file():
            raise InputError(f"{folder} has no results.json. Give the folder of a finished run.")
        try:
            config = traverse_util.flatten_dict(json.loads((folder / "config.json").read_bytes()), sep=".")
            config = _LATER_KEYS[config["task"]] | config
            results = json.loads((folder / "results.json").read_bytes())
            experiment = {key: value for key, value in config.items() if key not in ("seed", *_BOOKKEEPING)}
            experiment["devices"] = results["devices"]  # They can round the batch size up.
            splits = {name: Scored.of(results[name]) for name in ("val", "test") if name in results}
            described = method_name(config), _data_in_words(config, results), config["data.fingerprint"]
            run = cls(folder, config, results, *described, config["seed"], experiment, splits)
            finished = results["steps"] == config["train.steps"]
        except (OSError, ValueError, KeyError, TypeError, AssertionError) as error:
            raise InputError(f"{folder} is damaged, or is not a run folder ({error!r}).") from error
        if not finished:
            raise InputError(f"{folder} is being trained further. Finish it, or leave it out.")
        return run

    @property
    def name(self) -> str:
        return self.folder.resolve().name

    def log(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in (self.folder / "metrics.jsonl").read_bytes().splitlines()]


def _data_in_words(config: Settings, results: dict[str, Any]) -> str:
    name = results["data"]
    if results["partial"]:
        return f"a partial copy of {name}"
    folder = f"the folder {Path(config['data.root']).name}".strip()
    return {"generated": "generated scenes", "folder": folder}.get(name, name)
