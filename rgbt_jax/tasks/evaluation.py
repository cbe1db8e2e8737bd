"""Running a model over a split."""

import itertools
import math
from concurrent.futures import ThreadPoolExecutor

import jax
from tqdm.auto import tqdm

from rgbt_jax.examples import Split
from rgbt_jax.predictions import Prediction
from rgbt_jax.structures import Params
from rgbt_jax.tasks.canvases import Canvases
from rgbt_jax.tasks.predictor import Predictor

# A CPU gains nothing from batches. A GPU gets up to this many pixels and images in each.
_GPU_BATCH_PIXELS = 8 * 640 * 512
_GPU_BATCH = 8


def _batch_size(image_size: tuple[int, int], wanted: int | None) -> int:
    fitting = min(_GPU_BATCH, _GPU_BATCH_PIXELS // math.prod(image_size))
    return wanted or (1 if jax.default_backend() == "cpu" else max(1, fitting))


def _batches(split: Split, batch_size: int | None) -> list[list[int]]:
    """Indices, grouped so that a batch holds images of one size."""
    batches = []
    order = sorted(range(len(split)), key=lambda index: split.labels[index].size)
    for image_size, group in itertools.groupby(order, key=lambda index: split.labels[index].size):
        indices, size = list(group), _batch_size(image_size, batch_size)
        batches += [indices[start : start + size] for start in range(0, len(indices), size)]
    return batches


def predict_split(
    predictor: Predictor, params: Params, split: Split, batch_size: int | None = None
) -> list[Prediction]:
    """One prediction for each example, in the split's order."""
    batches, canvases = _batches(split, batch_size), Canvases()
    predictions: dict[int, Prediction] = {}
    with (
        ThreadPoolExecutor() as readers,
        tqdm(total=len(split), desc="evaluate", leave=False, disable=None) as bar,
    ):
        upcoming = readers.map(split.__getitem__, batches[0])
        for indices, following in itertools.pairwise([*batches, []]):
            examples, upcoming = list(upcoming), readers.map(split.__getitem__, following)
            # Repeats fill a short batch, which would otherwise need a compilation of its own.
            examples += examples[-1:] * (_batch_size(examples[0].labels.size, batch_size) - len(examples))
            predictions.update(zip(indices, predictor.predict(params, examples, canvases), strict=False))
            bar.update(len(indices))
    return [predictions[index] for index in range(len(split))]
