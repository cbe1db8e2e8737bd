"""What `predict` would answer on a labelled split, in the form that is scored."""

import numpy as np
from tqdm.auto import tqdm

from rgbt_jax.cameras.cameras import View
from rgbt_jax.examples import Split
from rgbt_jax.inference.model import Model
from rgbt_jax.inference.watch import MOST_SAMPLED, Watch
from rgbt_jax.predictions import Prediction


def watch_split(model: Model, split: Split) -> tuple[list[Prediction], list[str]]:
    """Also the findings. A frame that gets no count is scored as one in which nobody was found."""

    def view(index: int) -> View:
        example = split[index]
        return View(example.rgb, example.aux, (example.labels.missing,))

    watch = Watch(
        model, map(view, np.unique(np.linspace(0, len(split) - 1, MOST_SAMPLED).astype(int)).tolist())
    )
    predictions = [
        watch.answer(view(index))[0] or model.nobody(labels.size)
        for index, labels in enumerate(tqdm(split.labels, "evaluate", leave=False, disable=None))
    ]
    return predictions, watch.findings()
