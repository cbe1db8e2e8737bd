"""What a file of a model holds, once it is read."""

import dataclasses
from typing import TYPE_CHECKING, Any

from rgbt_jax.cameras.cameras import Cameras

if TYPE_CHECKING:  # An exported file predicts without JAX.
    from rgbt_jax.structures import Params
    from rgbt_jax.tasks.predictor import Predictor
    from rgbt_jax.tasks.scoring import Scoring


@dataclasses.dataclass(frozen=True)
class StoredModel:
    predictor: "Predictor"
    params: "Params" = dataclasses.field(repr=False)
    cameras: Cameras
    scoring: "Scoring"  # `for_dataset` gives it the rules of the data at hand
    # What it was trained on, and how it did on validation.
    provenance: dict[str, Any] = dataclasses.field(default_factory=dict)
