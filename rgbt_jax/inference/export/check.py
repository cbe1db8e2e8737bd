"""Runs an ONNX file beside JAX on one pair: do they agree, and how long does each take?"""

import dataclasses
import statistics
import timeit
from collections.abc import Callable

import jax
import numpy as np
import onnx
import onnxruntime

from rgbt_jax.cameras.levels import HOLE_DISTANCE
from rgbt_jax.errors import InputError, RgbtError
from rgbt_jax.examples import Example
from rgbt_jax.inference.model import Model
from rgbt_jax.structures import Prediction
from rgbt_jax.tasks.counting import Counting

COUNT_TOLERANCE = 0.001  # a share of the count
BOX_TOLERANCE = 0.5  # pixels
SCORE_TOLERANCE = 0.01
# So that a pair with nobody in it still tests a detector.
_FEWEST_BOXES = 3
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
            return model.task.predict(model.params, [pair])[0]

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
    if isinstance(model.task, Counting):
        agrees, difference = _compare_densities(found, expected, model.task.floor)
    else:
        agrees, difference = _compare_boxes(found, expected, model.task.threshold)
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
    cameras, rgb = model.cameras, np.rint(pair.rgb).astype(np.uint8)
    aux = fed = pair.aux.astype(np.float32)
    if cameras.scaling == "eight_bit":
        aux = fed = np.rint(aux).astype(np.uint8)
    elif cameras.scaling == "depth":
        fed = aux[..., 0] * np.float32(HOLE_DISTANCE * cameras.high / 255)
        aux = np.dstack([cameras.scale_aux(fed, "The second camera's image")] * 3)
    return Example(rgb, aux, pair.labels), {"rgb": rgb, "aux": fed}


def _compare_densities(found: Outputs, expected: Prediction, floor: float) -> tuple[bool, str]:
    """Cell by cell, so that errors cannot cancel."""
    ours, theirs = found["density"], np.asarray(expected.density)
    # Rounding can put a cell at the floor on either side of it.
    at_floor = np.isclose(np.maximum(ours, theirs), floor, rtol=COUNT_TOLERANCE, atol=0)
    error = np.abs(ours - theirs)[~at_floor].sum() + abs(found["count"] - ours.sum())
    share = error / max(np.abs(theirs).sum(), 0.1)
    return share <= COUNT_TOLERANCE, f"the densities differ by {share:.5%} of the count"


def _compare_boxes(found: Outputs, expected: Prediction, threshold: float) -> tuple[bool, str]:
    """Each of JAX's boxes against the nearest in the file, since equal scores can change places."""
    compared = max(int(expected.count), _FEWEST_BOXES)
    boxes, scores = np.asarray(expected.boxes)[:compared], np.asarray(expected.scores)
    distances = np.abs(boxes[:, None] - found["all_boxes"]).max(axis=2)
    pixels = distances.min(axis=1).max(initial=0)
    score = np.abs(scores[:compared] - found["all_scores"][distances.argmin(axis=1)]).max(initial=0)
    most, fewest = ((scores >= threshold + margin).sum() for margin in (-SCORE_TOLERANCE, SCORE_TOLERANCE))
    agrees = pixels <= BOX_TOLERANCE and score <= SCORE_TOLERANCE and fewest <= found["count"] <= most
    return agrees, (
        f"the file counts {found['count']}, and the best {len(boxes)} boxes differ by up to {pixels:.4f} px "
        f"and {score:.5f} in score"
    )


def _seconds(call: Callable[[], object]) -> float:
    return statistics.median(timeit.repeat(call, number=1, repeat=_TIMED_CALLS))
