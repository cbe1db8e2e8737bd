"""Prediction over many files."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from tqdm.auto import tqdm

from rgbt_jax.errors import InputError
from rgbt_jax.inference.model import Model
from rgbt_jax.inference.tables import ROWS, SHEET, Outcome, Tables, protect_inputs
from rgbt_jax.inference.zones import Zones


def predict_files(
    model: Model,
    pairs: Sequence[tuple[str, Path | None, Path | None]],
    out: Path,
    overlays: bool = True,
    zones: Zones | None = None,
) -> Outcome:
    """Writes the tables and the overlays. What was done before a failure or Ctrl-C is kept."""
    pictures = out / "overlays"
    inputs = [zones.path if zones else None, *(path for _, *paths in pairs for path in paths)]
    protect_inputs(inputs, [pictures, out / ROWS, out / SHEET])
    outcome = Outcome()
    with contextlib.closing(Tables(out, outcome)) as tables:
        try:
            for name, rgb, aux in tqdm(pairs, desc="predict", unit="pair", leave=False, disable=None):
                result = None
                try:
                    result = model.predict(rgb, aux)
                    in_zones = zones.count(result) if zones else {}
                except InputError as error:
                    # The model's messages name the image, and the zones' do not.
                    outcome.fail(str(error) if result is None else f"{rgb or aux}: {error}")
                    continue
                tables.add({"id": name}, result, in_zones)
                if overlays and zones:
                    zones.plot(result, pictures / f"{name}.jpg")
                elif overlays:
                    result.plot(pictures / f"{name}.jpg")
        except KeyboardInterrupt:
            outcome.interrupted = True
    return outcome
