"""What a run of predictions leaves: predictions.jsonl, counts.csv, and an account of what failed."""

import contextlib
import dataclasses
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, BinaryIO

from rgbt_jax.errors import InputError
from rgbt_jax.files import whole_file
from rgbt_jax.inference.model import Result
from rgbt_jax.spreadsheet import BYTE_ORDER_MARK, csv_line

ROWS, SHEET = "predictions.jsonl", "counts.csv"


@dataclasses.dataclass
class Outcome:
    rows: int = 0
    people: float = 0.0  # summed over the rows
    failures: int = 0
    messages: list[str] = dataclasses.field(default_factory=list)
    most_messages: int | None = None
    interrupted: bool = False

    def fail(self, message: str) -> None:
        self.failures += 1
        if len(self.messages) != self.most_messages:
            self.messages.append(message)


def protect_inputs(inputs: Iterable[Path | None], outputs: Iterable[Path]) -> None:
    """Refuses to write a file that is an input, or into a folder that holds one."""
    targets = [output.resolve() for output in outputs]
    for path in filter(None, inputs):
        if any(map(path.resolve().is_relative_to, targets)):
            raise InputError(f"{path} is an input, which the results could replace. Choose another --out.")


class Tables:
    """Both files, a row at a time. `close` puts them in place; with no rows, earlier results stay."""

    def __init__(self, out: Path, outcome: Outcome) -> None:
        out.mkdir(parents=True, exist_ok=True)
        self._out, self._outcome = out, outcome
        self._stack = contextlib.ExitStack()
        self._files: list[BinaryIO] = []

    def add(self, source: Mapping[str, str | float], result: Result, zones: Mapping[str, float]) -> None:
        """`source` holds the first columns, which say what was predicted on."""
        if not self._files:
            self._files = [self._stack.enter_context(whole_file(self._out / name)) for name in (ROWS, SHEET)]
            fixed = [*source, "count"]
            columns = [*fixed, *(f"{name} (zone)" if name in fixed else name for name in zones)]
            self._files[1].write(BYTE_ORDER_MARK + csv_line(columns))
        row: dict[str, Any] = {**source, **result.to_json()} | ({"zones": zones} if zones else {})
        counts = (round(count, 3) + 0 for count in (row["count"], *zones.values()))
        lines = json.dumps(row).encode() + b"\n", csv_line([*source.values(), *counts])
        for file, line in zip(self._files, lines, strict=True):
            file.write(line)
        self._outcome.rows += 1
        self._outcome.people += result.count

    def close(self) -> None:
        self._stack.close()
