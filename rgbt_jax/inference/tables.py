"""What every run of predictions leaves: predictions.jsonl, counts.csv, and an account of how it went."""

import contextlib
import dataclasses
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from rgbt_jax.errors import InputError
from rgbt_jax.files import LineFile, last_lines
from rgbt_jax.inference.out_folder import ROWS, SHEET
from rgbt_jax.spreadsheet import BYTE_ORDER_MARK, csv_line

Row = dict[str, Any]  # a line of predictions.jsonl
_FIRST_COLUMNS = ("id", "frame", "time", "clock", "aux_frame", "aux_time")


@dataclasses.dataclass
class Outcome:
    rows: int = 0
    counted: int = 0  # the rows that have a count
    people: float = 0.0  # summed over those
    lines: Mapping[str, Mapping[str, int]] = dataclasses.field(
        default_factory=dict
    )  # each one's ins and outs
    notes: list[str] = dataclasses.field(default_factory=list)  # what the user should hear at the end
    failures: int = 0
    messages: list[str] = dataclasses.field(default_factory=list)
    most_messages: int | None = None
    interrupted: bool = False
    unwritten: OSError | None = None  # what stopped the writing, such as a full disk

    def fail(self, message: str) -> None:
        self.failures += 1
        if len(self.messages) != self.most_messages:
            self.messages.append(message)

    @contextlib.contextmanager
    def keeping(self) -> Iterator[None]:
        """Notes Ctrl-C, or a file that cannot be written, and lets the run be closed in good order."""
        try:
            yield
        except KeyboardInterrupt:
            self.interrupted = True
        except OSError as error:
            self.unwritten = self.unwritten or error


class Sheet(LineFile):
    """A CSV file that takes a row at a time. One that is there already must have the same columns."""

    def __init__(self, path: Path, columns: Iterable[str]) -> None:
        header = BYTE_ORDER_MARK + csv_line(columns)
        if any(last_lines(path)):
            with path.open("rb") as file:
                if file.readline() != header:
                    raise InputError(
                        f"{path} has other columns than this run would add. Give the same zones and lines "
                        "as before, or choose another --out."
                    )
        super().__init__(path, header)

    def add(self, cells: Iterable[str | float | None]) -> None:
        self.write(csv_line(cells))


def rounded(count: float | None) -> float | None:
    return None if count is None else round(count, 3) + 0


class Tables:
    """Both files, whose rows are written as they come. `like` is a row that shows which columns there are."""

    def __init__(self, out: Path, like: Row, outcome: Outcome) -> None:
        self._first = [name for name in _FIRST_COLUMNS if name in like]
        self._steady = ["steady"] if "steady" in like else []
        before, after = [*self._first, "count"], [*self._steady, "warnings"]
        zones = (f"{name} (zone)" if name in before + after else name for name in like.get("zones", ()))
        self._sheet = Sheet(out / SHEET, [*before, *zones, *after])
        self._rows, self._outcome = LineFile(out / ROWS), outcome

    def add(self, row: Row) -> None:
        counts = row["count"], *row.get("zones", {}).values(), *(row[name] for name in self._steady)
        self._rows.write(json.dumps(row).encode() + b"\n")
        self._outcome.rows += 1
        if row["count"] is not None:
            self._outcome.counted += 1
            self._outcome.people += row["count"]
        self._sheet.add(
            [*map(row.get, self._first), *map(rounded, counts), " ".join(row.get("warnings", ()))]
        )

    def close(self) -> None:
        with contextlib.closing(self._sheet):
            self._rows.close()
