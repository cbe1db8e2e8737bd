"""The run folder: one run at a time, and only ever the same experiment."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
from flax import traverse_util
from ml_collections import ConfigDict

from rgbt_jax.errors import InputError
from rgbt_jax.inference.model_file import FILE_NAME, describe_block

FORMAT_VERSION = 1

# These change how a run is carried out, or how long it is, but not what it is.
_FREE_KEYS = (
    *("log_every", "checkpoint_every", "eval_every", "parallel", "model.remat", "train.steps"),
    *("data.root", "data.data_dir", "data.rig", "data.train_frames"),
)


@contextlib.contextmanager
def claimed(workdir: Path) -> Iterator[None]:
    """The system drops the lock when its holder dies, so a killed run leaves nothing to clean up."""
    workdir.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(workdir / ".lock", blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(
            f"Another run is using {workdir}. Wait for it, or choose another --workdir."
        ) from None
    try:
        yield
    finally:
        lock.release()


def check_same_run(workdir: Path, record: dict[str, Any], steps_done: dict[str, int]) -> None:
    """Refuses to mix two experiments. A folder in which nothing was saved yet is free for any."""
    path = workdir / "config.json"
    if not any(steps_done.values()):
        if (workdir / FILE_NAME).exists():
            raise InputError(
                f"{workdir} holds a model but no checkpoint to resume. Choose another --workdir."
            )
        return
    try:
        before = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path} cannot be read ({error}). Restore it, or choose another --workdir."
        ) from error
    if before.get("format_version", 0) > FORMAT_VERSION:
        raise InputError(f"{workdir} was written by a newer release. Upgrade rgbt-jax.")
    old, new = (traverse_util.flatten_dict(values, sep=".") for values in (before, record))
    changes = [
        "the data under data.root differs"
        if key == "data.fingerprint"
        else f"{key} was {old[key]} and is {value}"
        for key, value in new.items()
        if key not in _FREE_KEYS and old.get(key, value) != value
    ]
    if new["train.steps"] < old["train.steps"] and new["train.steps"] <= steps_done["train"]:
        changes.append(f"train.steps is {new['train.steps']}, but {steps_done['train']} are done")
    if changes:
        raise InputError(
            f"{workdir} holds another experiment: {'; '.join(changes)}. Choose another --workdir."
        )


def run_record(config: ConfigDict, fingerprint: str) -> dict[str, Any]:
    """The content of config.json."""
    values = json.loads(json.dumps(config.to_dict(), default=describe_block))
    values["data"]["fingerprint"] = fingerprint
    return {"format_version": FORMAT_VERSION} | values
