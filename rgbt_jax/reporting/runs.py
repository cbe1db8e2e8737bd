"""A finished run, as its folder records it."""

import dataclasses
from pathlib import Path
from typing import Any

from rgbt_jax.errors import InputError
from rgbt_jax.formats.keys import keys_of
from rgbt_jax.formats.run_files import Settings, read_config, read_results
from rgbt_jax.reporting.methods import method_name
from rgbt_jax.tasks.kinds import TASKS
from rgbt_jax.tasks.scoring import AGREEMENT, Scored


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
        if not (results := read_results(folder)):
            raise InputError(f"{folder} has no results.json. Give the folder of a finished run.")
        config, fingerprint = read_config(folder)
        # The fingerprint stands for the data, wherever it lies.
        ignored = {"seed", *(name for name, key in keys_of(config["task"]).items() if key.bookkeeping)}
        experiment = {key: value for key, value in config.items() if key not in ignored}
        try:
            experiment["devices"] = results["devices"]  # They can round the batch size up.
            row = TASKS[config["task"]].SCORING.row
            splits: dict[str, Scored] = {
                name: row(results[name]) for name in ("val", "test") if name in results
            }
            for name, scored in splits.items():
                if results[name].get("model_labelled"):
                    rules = f"{AGREEMENT}, on model-labelled frames; {scored.rules}"
                    splits[name] = dataclasses.replace(scored, rules=rules)
            described = method_name(config), _data_in_words(config, results), fingerprint
            run = cls(folder, config, results, *described, config["seed"], experiment, splits)
            finished = results["steps"] == config["train.steps"]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{folder} is damaged, or is not a run folder ({error!r}).") from error
        if not finished:
            raise InputError(f"{folder} is being trained further. Finish it, or leave it out.")
        return run

    @property
    def name(self) -> str:
        return self.folder.resolve().name


def _data_in_words(config: Settings, results: dict[str, Any]) -> str:
    name = results["data"]
    if results["partial"]:
        return f"a partial copy of {name}"
    folder = f"the folder {Path(config['data.root']).name}".strip()
    if config["data.folds"]:
        fold = "the mean" if config["data.fold"] < 0 else f"fold {config['data.fold']}"
        folder += f", {fold} of {config['data.folds']} folds"
    return {"generated": "generated scenes", "folder": folder}.get(name, name)
