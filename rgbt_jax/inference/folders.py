"""Prediction over many files."""

import json
from collections.abc import Sequence
from pathlib import Path

from tqdm.auto import tqdm

from rgbt_jax.errors import InputError
from rgbt_jax.files import whole_file
from rgbt_jax.inference.model import Model


def predict_files(
    model: Model, pairs: Sequence[tuple[str, Path, Path]], out: Path, overlays: bool = True
) -> tuple[list[float], list[str]]:
    """Writes predictions.jsonl and overlays. Returns the counts, and a message for each pair that failed."""
    pictures = out / "overlays"
    if any(path.resolve().is_relative_to(pictures.resolve()) for _, *paths in pairs for path in paths):
        raise InputError(
            f"{pictures} holds input images, which overlays could replace. Choose another --out."
        )
    out.mkdir(parents=True, exist_ok=True)
    counts, failures = [], []
    with whole_file(out / "predictions.jsonl") as rows:
        for name, rgb, aux in tqdm(pairs, desc="predict", unit="pair", leave=False, disable=None):
            try:
                result = model.predict(rgb, aux)
            except InputError as error:
                failures.append(str(error))
                continue
            counts.append(result.count)
            rows.write(json.dumps({"id": name} | result.to_json()).encode() + b"\n")
            if overlays:
                result.plot(pictures / f"{name}.jpg")
    return counts, failures
