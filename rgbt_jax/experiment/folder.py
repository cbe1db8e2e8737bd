"""The run folder: one run at a time, and only ever the same experiment."""

import contextlib
import shlex
from collections.abc import Iterator
from pathlib import Path

import filelock
from ml_collections import ConfigDict

from rgbt_jax.errors import InputError
from rgbt_jax.formats.keys import keys_of
from rgbt_jax.formats.model_file import FILE_NAME
from rgbt_jax.formats.run_files import as_settings, fold_folder, has_config, read_config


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


def check_same_run(workdir: Path, config: ConfigDict, fingerprint: str, steps_done: dict[str, int]) -> None:
    """Refuses to mix two experiments. A folder in which nothing was saved yet is free for any."""
    if has_config(fold_folder(workdir, 0)):
        raise InputError(f"{workdir} holds a cross-validation. Choose another --workdir for a single run.")
    if not any(steps_done.values()):
        if (workdir / FILE_NAME).exists():
            raise InputError(
                f"{workdir} holds a model but no checkpoint to resume. Choose another --workdir."
            )
        return
    (old, old_fingerprint), new = read_config(workdir), as_settings(config)
    free = {name for name, key in keys_of(config.task).items() if key.may_change}
    if old.get("model.fusion.arguments", "") is None:  # The first release did not record them.
        free.add("model.fusion.arguments")
    changes = [
        f"{name} was {old.get(name, 'not set')} and is {new.get(name, 'not set')}"
        for name in old | new
        if name not in free and old.get(name) != new.get(name)
    ]
    if new["train.steps"] < old["train.steps"] and new["train.steps"] <= steps_done["train"]:
        changes.append(f"train.steps is {new['train.steps']}, but {steps_done['train']} are done")
    if fingerprint != old_fingerprint:
        changes.append("the data under data.root differs")
    if changes:
        command = f"rgbt train --workdir={shlex.quote(str(workdir))}"
        remedy = "set those keys back" if "model.fusion.own_block" in old else f"run `{command}`"
        remedy += " on the data that it had" * (fingerprint != old_fingerprint)
        raise InputError(
            f"{workdir} holds another experiment: {'; '.join(changes)}. To go on with that one, {remedy}. "
            "For a new one, choose another --workdir."
        )
