"""What `predict` would answer on a labelled split, in the form that is scored."""

import numpy as np
from tqdm.auto import tqdm

from rgbt_jax.cameras.cameras import View
from rgbt_jax.examples import Split
from rgbt_jax.inference.model import Model
from rgbt_jax.inference.watch import MOST_SAMPLED, Watch
from rgbt_jax.predictions import Prediction


def watch_split(model: Model, split: Split) -> tuple[list[Prediction], list[str]]:
    """Also what the user should hear of the frames."""

    def view(index: int) -> View:
        example = split[index]
        return View(example.rgb, example.aux, (example.labels.missing,))

    watch = Watch(
        model, map(view, np.unique(np.linspace(0, len(split) - 1, MOST_SAMPLED).astype(int)).tolist())
    )
    answers = [
        watch.answer(view(index))[0]
        for index in tqdm(range(len(split)), "evaluate", leave=False, disable=None)
    ]
    findings = watch.findings()
    if not all(answers):
        findings.append("A frame with no count is scored as one in which nobody was found.")
    return [answer or model.nobody(x.size) for answer, x in zip(answers, split.labels, strict=True)], findings
