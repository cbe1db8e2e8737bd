"""A trained model, ready to predict."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from rgbt_jax.cameras.cameras import Cameras
from rgbt_jax.drawing.overlays import draw_prediction, save_picture
from rgbt_jax.errors import InputError
from rgbt_jax.examples import Example, Image, Labels
from rgbt_jax.structures import Params, Prediction
from rgbt_jax.tasks.kinds import MainTask


@dataclasses.dataclass(frozen=True, kw_only=True)
class Result(Prediction):
    """A counter fills `density`. A detector fills `boxes` and `scores`, down to its threshold."""

    rgb: Image = dataclasses.field(repr=False)
    aux: Image = dataclasses.field(repr=False)  # as the model saw it: aligned and scaled

    def plot(self, path: str | Path | None = None) -> PIL.Image.Image:
        """Both cameras with the answer drawn on them. A notebook shows it, and `path` saves it."""
        picture = draw_prediction(self.rgb, self.aux, self)
        if path is not None:
            save_picture(Path(path), picture)
        return PIL.Image.fromarray(picture)

    def to_json(self) -> dict[str, Any]:
        if self.boxes is None or self.scores is None:
            return {"count": self.count}
        return {"count": int(self.count), "boxes": self.boxes.tolist(), "scores": self.scores.tolist()}


@dataclasses.dataclass(frozen=True)
class Model:
    task: MainTask
    params: Params = dataclasses.field(repr=False)
    cameras: Cameras
    # What it was trained on, and how it did on validation.
    provenance: dict[str, Any] = dataclasses.field(default_factory=dict)

    def predict(self, rgb: Any = None, aux: Any = None) -> Result:
        """Takes paths, arrays or PIL images. The answer is in the pixels of the upright RGB image.

        A camera that the model has learnt to do without may be None.
        """
        self.require_cameras(rgb is not None, aux is not None)
        rgb, aux = (self.cameras.prepare_one if rgb is None or aux is None else self.cameras.prepare)(
            rgb, aux
        )
        unlabelled = Labels("", rgb.shape[:2], np.zeros((0, 2), np.float32))
        (found,) = self.task.predict(self.params, [Example(rgb, aux, unlabelled)])
        boxes, scores = (
            None if rows is None else rows[: int(found.count)] for rows in (found.boxes, found.scores)
        )
        return Result(found.count, found.density, boxes, scores, rgb=rgb, aux=aux)

    def require_cameras(self, rgb: bool, aux: bool) -> None:
        """Raises unless the model can work with the cameras that are present."""
        if not (rgb or aux):
            raise InputError("There is nothing to predict on. Give rgb, aux or both.")
        for camera, present, other in (("rgb", rgb, "aux"), ("aux", aux, "rgb")):
            if not (present or camera in self.cameras.optional or self.task.model.fusion == other):
                raise InputError(
                    f"This model was not trained to work without {camera}. Give both cameras, or train one "
                    f"with data.augment.drop_{camera} above 0."
                )
