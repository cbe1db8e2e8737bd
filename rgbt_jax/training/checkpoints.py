"""The latest state of one stage, saved with Orbax."""

import contextlib
import shutil
import textwrap
from collections.abc import Iterator
from pathlib import Path

import orbax.checkpoint as ocp

from rgbt_jax.errors import InputError, TrainingError
from rgbt_jax.training.devices import is_lead
from rgbt_jax.training.step import State


class Checkpoints:
    """Keeps the last whole checkpoint. The one before is removed only once the new one is complete.

    A save copies the state to the host, and writes it while training goes on.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # What a kill in mid-save left. Orbax's own clean-up runs in a thread, and can delete the next save.
        for unfinished in folder.glob("*.orbax-checkpoint-tmp*") if is_lead() else ():
            shutil.rmtree(unfinished)
        self._saving = 0
        options = ocp.CheckpointManagerOptions(max_to_keep=1)
        self._manager = ocp.CheckpointManager(folder.resolve(), options=options)

    @property
    def step(self) -> int:
        """How many steps are saved."""
        return self._manager.latest_step() or 0

    def restore(self, shapes: State) -> State:
        """`shapes` carries the shardings, so that any number of devices can resume."""
        try:
            return self._manager.restore(self.step, args=ocp.args.StandardRestore(shapes))
        except Exception as error:  # Orbax raises a bare Exception for a damaged array.
            raise InputError(
                f"The checkpoint {self._folder / str(self.step)} is damaged or incomplete. "
                "Copy the run folder again."
            ) from error

    def save(self, step: int, state: State) -> None:
        self.wait()
        self._saving = step
        with self._naming_failure():
            self._manager.save(step, args=ocp.args.StandardSave(state))

    def wait(self) -> None:
        """Until the last save is whole. Its failure shows only here."""
        with self._naming_failure():
            self._manager.wait_until_finished()

    @contextlib.contextmanager
    def _naming_failure(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:  # TensorStore reports a full disk as a ValueError.
            raise TrainingError(
                f"Step {self._saving} could not be saved in {self._folder}: "
                f"{textwrap.shorten(str(error), 300)}. Earlier checkpoints are whole: free some space and "
                "run the same command again."
            ) from error

    @classmethod
    @contextlib.contextmanager
    def open(cls, folder: Path) -> Iterator["Checkpoints"]:
        checkpoints = cls(folder)
        with contextlib.closing(checkpoints._manager):
            yield checkpoints
