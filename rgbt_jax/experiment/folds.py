"""Cross-validation: a whole run for each fold, and the mean of their scores."""

import copy
import logging
import statistics
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from rgbt_jax.errors import InputError
from rgbt_jax.files import write_json
from rgbt_jax.formats.run_files import CONFIG_FILE, RESULTS_FILE, fold_folder
from rgbt_jax.training.devices import is_lead

Results = dict[str, Any]


def cross_validate(config: ConfigDict, workdir: Path, run: Callable[[ConfigDict, Path], Results]) -> Results:
    """Each fold is the test split of one run, which takes its validation split from the other folds."""
    if (workdir / CONFIG_FILE).exists():
        raise InputError(f"{workdir} holds a single run. Choose another --workdir for the folds.")
    folds = []
    for fold in range(config.data.folds):
        logging.getLogger(__name__).info("Fold %d of 0 to %d.", fold, config.data.folds - 1)
        own = copy.deepcopy(config)
        own.data.fold = fold
        folds.append(run(own, fold_folder(workdir, fold)))
    if not is_lead():
        return {}
    results = {name: folds[0][name] for name in ("data", "partial", "steps", "devices")}
    results |= {split: _mean([fold[split] for fold in folds]) for split in ("val", "test")} | {"folds": folds}
    write_json(workdir / RESULTS_FILE, results)
    return results


def _mean(values: Sequence[Any]) -> Any:
    """Of scores, number by number. A figure that some fold lacks is left out, or is None."""
    match values[0]:
        case _ if None in values:
            return None
        case dict(first):
            return {
                key: _mean([each[key] for each in values]) for key in first if all(key in v for v in values)
            }
        case list():
            return [_mean(column) for column in zip(*values, strict=True)]
        case str():
            return " or ".join(sorted(set(values)))
    return statistics.mean(values)
