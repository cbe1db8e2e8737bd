"""The tasks that a config or a model file can name."""

from rgbt_jax.tasks.centres.training import CentreCounting, CentreDetection
from rgbt_jax.tasks.counting.training import Counting
from rgbt_jax.tasks.detection.training import Detection
from rgbt_jax.tasks.people.prediction import PeoplePredictor
from rgbt_jax.tasks.predictor import Predictor
from rgbt_jax.tasks.task import Task

TASKS: dict[str, type[Task]] = {
    "counting": Counting,
    "detection": Detection,
    "centre_counting": CentreCounting,
    "centre_detection": CentreDetection,
}
READY = "ready_detection"  # It predicts, and cannot be trained.


def task_name(predictor: Predictor) -> str:
    if isinstance(predictor, PeoplePredictor):
        return READY
    return next(name for name, task in TASKS.items() if type(predictor) is task.PREDICTOR)
