"""The points that a user has matched between the two cameras, for `rgbt align`."""

import json
from pathlib import Path

import numpy as np
from jaxtyping import Float

from rgbt_jax.cameras import naming
from rgbt_jax.labels import marks, tables

_EXPECTED = "a row of rgb_x, rgb_y, aux_x, aux_y for each point"


def read_matches(path: Path) -> tuple[Float[np.ndarray, "points 2"], Float[np.ndarray, "points 2"]]:
    """The points in the RGB image and in the second camera's, from a table or from JSON."""
    table = _from_json(path) if path.suffix.lower() == ".json" else _from_table(path)
    return table[:, :2].copy(), table[:, 2:].copy()


def _from_json(path: Path) -> Float[np.ndarray, "points 4"]:
    with marks.expecting('{"rgb": [[x, y], ...], "aux": [[x, y], ...]}', path):
        rows = json.loads(marks.read_bytes(path, marks.MAX_TEXT_BYTES))
        if isinstance(rows, dict):
            sides = {naming.place_of((key,)).camera: points for key, points in rows.items()}
            second = sides.get("thermal") or sides.get("depth") or rows["aux"]
            rows = list(zip(sides["rgb"], second, strict=True))
        return np.array([[marks.number(value) for value in np.reshape(row, 4)] for row in rows]).reshape(
            -1, 4
        )


def _from_table(path: Path) -> Float[np.ndarray, "points 4"]:
    order = None
    table: list[list[float]] = []
    for line, cells in tables.read_rows(path):
        cells = cells[0].split() if len(cells) == 1 else cells
        if not table and not any(map(tables.is_number, cells)):  # a title, or the headings
            order = _column_order(cells) or order
            continue
        with marks.expecting(_EXPECTED, f"{path}, line {line}"):
            chosen = [cells[index] for index in order] if order else [cell for cell in cells if cell]
            if len(chosen) != 4:
                raise ValueError(f"it has {len(chosen)} cells")
            table.append([marks.number(cell) for cell in chosen])
    return np.array(table).reshape(-1, 4)


def _column_order(cells: list[str]) -> list[int] | None:
    """Where rgb_x, rgb_y, aux_x and aux_y are, if the headings name their cameras."""
    columns = {}
    for index, heading in enumerate(tables.headings_of(cells)):
        for axis, rest in ((heading[-1:], heading[:-1]), (heading[:1], heading[1:])):
            if camera := naming.place_of((rest,)).camera:
                columns[camera == "rgb", axis] = index
    wanted = [(True, "x"), (True, "y"), (False, "x"), (False, "y")]
    return [columns[key] for key in wanted] if columns.keys() >= set(wanted) else None
