"""The tasks that a config or a model file can name."""

from rgbt_jax.models.counter import Counter
from rgbt_jax.models.detector import Detector
from rgbt_jax.tasks.counting import Counting
from rgbt_jax.tasks.detection import Detection

MainTask = Counting | Detection

TASKS: dict[str, type[MainTask]] = {"counting": Counting, "detection": Detection}
NETWORKS: dict[str, type[Counter | Detector]] = {"counting": Counter, "detection": Detector}
