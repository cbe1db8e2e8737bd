"""Prediction over many files."""

import contextlib
import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm.auto import tqdm

from rgbt_jax.errors import InputError
from rgbt_jax.files import write_whole
from rgbt_jax.inference.model import Model, Result
from rgbt_jax.inference.out_folder import OVERLAYS, OutFolder
from rgbt_jax.inference.tables import Outcome, Row, Tables
from rgbt_jax.inference.threads import writing_behind
from rgbt_jax.inference.watch import Watch
from rgbt_jax.inference.zones import Zones

_SAMPLE = 24


def predict_files(
    model: Model,
    pairs: Sequence[tuple[str, Path | None, Path | None]],
    out: Path,
    overlays: bool = True,
    zones: Zones | None = None,
) -> Outcome:
    """Writes the tables and the overlays. What was done before a failure or Ctrl-C is kept."""
    inputs = [zones.path if zones else None, *(path for _, *paths in pairs for path in paths)]
    spread = np.linspace(0, len(pairs) - 1, min(len(pairs), _SAMPLE)).round().astype(int)
    watch, outcome = Watch(model, (pairs[index][1:] for index in spread)), Outcome()
    tables: Tables | None = None

    def write(row: Row, result: Result) -> None:
        nonlocal tables
        if tables is None:  # Only now, so that a run with no answers leaves the earlier ones.
            folder.clear()
            tables = files.enter_context(contextlib.closing(Tables(out, row, outcome)))
        tables.add(row)  # before the overlay, so that the table names every overlay that is ours
        if overlays:
            path = out / OVERLAYS / f"{row['id']}.jpg"
            path.parent.mkdir(parents=True, exist_ok=True)
            # Given a file, Pillow does not notice when a full disk takes only part of it.
            (zones.plot(result) if zones else result.plot()).save(jpeg := io.BytesIO(), "JPEG")
            write_whole(path, jpeg.getvalue())

    with (
        contextlib.closing(OutFolder(out, inputs)) as folder,
        outcome.keeping(),
        contextlib.ExitStack() as files,
        writing_behind(write) as keep,
    ):
        for name, rgb, aux in tqdm(pairs, desc="predict", unit="pair", leave=False, disable=None):
            result = None
            try:
                result = watch.predict(rgb, aux)
                in_zones = {"zones": zones.count(result)} if zones else {}
            except InputError as error:
                # The model's messages name the image, and the zones' do not.
                outcome.fail(str(error) if result is None else f"{rgb or aux}: {error}")
                continue
            keep({"id": name} | result.to_json() | in_zones, result)
    outcome.notes += watch.findings()
    return outcome
