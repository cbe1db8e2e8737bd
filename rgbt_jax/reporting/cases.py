"""The pairs that a model gets most wrong."""

from collections.abc import Sequence

from rgbt_jax.examples import Labels
from rgbt_jax.structures import Prediction
from rgbt_jax.tasks.detection import Detection
from rgbt_jax.tasks.kinds import MainTask


def worst_cases(
    task: MainTask, predictions: Sequence[Prediction], labels: Sequence[Labels], most: int
) -> dict[int, str]:
    """Each one's index and its mistake in words, worst first. A pair without a mistake is not listed."""
    mistakes = [_mistake(task, *pair) for pair in zip(predictions, labels, strict=True)]
    order = sorted(range(len(mistakes)), key=lambda index: -mistakes[index][0])
    return {index: mistakes[index][1] for index in order[:most] if mistakes[index][0]}


def _mistake(task: MainTask, prediction: Prediction, labels: Labels) -> tuple[float, str]:
    if not isinstance(task, Detection):
        people = len(labels.points)
        return abs(prediction.count - people), f"counted {prediction.count:.1f}, labelled {people}"
    curve = task.curves([prediction], [labels])["all"]
    counted = curve.scores >= task.threshold
    found, false = (
        int(total[counted].max(initial=0)) for total in (curve.true_positives, curve.false_positives)
    )
    missed = curve.people - found
    return missed + false, f"{missed} of {curve.people} missed, {false} false"
