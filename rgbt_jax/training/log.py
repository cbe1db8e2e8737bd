"""What a run records as it goes: metrics.jsonl, TensorBoard events and pictures."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorboardX

from rgbt_jax.drawing.overlays import Picture, save_picture
from rgbt_jax.files import write_whole
from rgbt_jax.formats.run_files import LOG_FILE, read_log


def _scalars(prefix: str, value: Any) -> Iterator[tuple[str, float]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _scalars(f"{prefix}/{key}", item)
    elif isinstance(value, int | float):
        yield prefix, value


class StageLog:
    """Forgets, on opening, what the stage logged after the step that it resumes from."""

    def __init__(self, workdir: Path, stage: str, resumed_from: int, writes: bool = True) -> None:
        self._workdir, self._stage, self._rows = workdir, stage, workdir / LOG_FILE
        self._events: tensorboardX.SummaryWriter | None = None
        if not writes:
            return
        kept = (row for row in read_log(workdir) if row["stage"] != stage or row["step"] <= resumed_from)
        write_whole(self._rows, "".join(json.dumps(row) + "\n" for row in kept).encode())
        self._events = tensorboardX.SummaryWriter(
            str(workdir / "events" / stage), purge_step=resumed_from + 1
        )

    def write(self, step: int, **values: Any) -> None:
        if self._events is None:
            return
        with self._rows.open("a") as file:
            file.write(json.dumps({"stage": self._stage, "step": step, **values}) + "\n")
        for name, value in _scalars(self._stage, values):
            self._events.add_scalar(name, value, step)

    def show(self, step: int, name: str, picture: Picture) -> None:
        if self._events is None:
            return
        self._events.add_image(name, picture, step, dataformats="HWC")
        save_picture(self._workdir / "pictures" / f"{name}.png", picture)

    def close(self) -> None:
        if self._events is not None:
            self._events.close()
