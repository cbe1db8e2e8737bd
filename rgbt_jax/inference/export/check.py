"""Runs an ONNX file beside JAX on one pair: do they agree, and how long does each take?"""

import dataclasses
import statistics
import timeit
from collections.abc import Callable

import jax
import numpy as np
import onnx
import onnxruntime

from rgbt_jax.errors import InputError, RgbtError
from rgbt_jax.examples import Example
from rgbt_jax.inference.exported import as_inputs
from rgbt_jax.inference.model import Model
from rgbt_jax.predictions import Prediction

_TIMED_CALLS = 3

Outputs = dict[str, np.ndarray]


@dataclasses.dataclass(frozen=True)
class Comparison:
    count: float  # JAX's
    difference: str  # in words
    onnx_seconds: float
    jax_seconds: float


def compare(file: bytes, model: Model, pair: Example) -> Comparison:
    """`pair` is aligned and scaled. Raises where the file does not run, or disagrees with JAX."""
    pair, feed = _as_inputs(model, pair)

    def run_jax() -> Prediction:
        # A GPU would otherwise round its float32 products, and be the one that is wrong.
        with jax.default_matmul_precision("highest"):
            return model.predictor.predict(model.params, [pair])[0]

    try:
        onnx.checker.check_model(file, full_check=True)
        session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
        names = [output.name for output in session.get_outputs()]
        found = dict(zip(names, session.run(None, feed), strict=True))
    except Exception as error:  # ONNX Runtime's errors have no base class of their own.
        raise InputError(
            f"ONNX Runtime cannot run the model: {error}\nIf it has your own fusion block, keep that to "
            "float32 and int32 arrays. Otherwise upgrade onnxruntime."
        ) from None
    expected = run_jax()
    agrees, difference = model.predictor.compare(found, expected)
    if not agrees:
        raise RgbtError(
            f"The ONNX file was not kept, because it disagrees with JAX: {difference}. "
            "A near tie in one pair can cause this: try another with --rgb and --aux."
        )
    return Comparison(
        expected.count, difference, _seconds(lambda: session.run(None, feed)), _seconds(run_jax)
    )


def _as_inputs(model: Model, pair: Example) -> tuple[Example, Outputs]:
    """The same pair twice: as the network takes it, and as the file does."""
    feed = as_inputs(model.cameras, pair)
    aux = feed["aux"]
    if model.cameras.scaling == "depth":
        aux = np.dstack([model.cameras.scale_aux(aux, "The second camera's image")] * 3)
    return Example(feed["rgb"], aux, pair.labels), feed


def _seconds(call: Callable[[], object]) -> float:
    return statistics.median(timeit.repeat(call, number=1, repeat=_TIMED_CALLS))
