"""A trained model, ready to predict."""

import dataclasses
import logging
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from jaxtyping import Int

from rgbt_jax.drawing.overlays import draw_prediction, save_picture
from rgbt_jax.errors import InputError
from rgbt_jax.examples import Example, Image, Split
from rgbt_jax.formats.model_file import StoredModel
from rgbt_jax.structures import Prediction
from rgbt_jax.tasks.canvases import Canvases


@dataclasses.dataclass(frozen=True, kw_only=True)
class Result(Prediction):
    """A counter fills `density`, and may fill `points`. A detector fills `boxes` and `scores`."""

    rgb: Image = dataclasses.field(repr=False)
    aux: Image = dataclasses.field(repr=False)  # as the model saw it: aligned and scaled
    only: str = ""  # the camera of a model that has just one
    warnings: tuple[str, ...] = ()  # short fixed words
    tracks: Int[np.ndarray, " detections"] | None = None  # on video, an id for each box or point

    def plot(self, path: str | Path | None = None) -> PIL.Image.Image:
        """Each camera with the answer drawn on it. A notebook shows it, and `path` saves it."""
        picture = draw_prediction([getattr(self, self.only)] if self.only else [self.rgb, self.aux], self)
        if path is not None:
            save_picture(Path(path), picture)
        return PIL.Image.fromarray(picture)

    def to_json(self) -> dict[str, Any]:
        if self.boxes is None or self.scores is None:
            return {"count": self.count} | ({} if self.points is None else {"points": self.points.tolist()})
        return {"count": int(self.count), "boxes": self.boxes.tolist(), "scores": self.scores.tolist()}


@dataclasses.dataclass(frozen=True)
class Model(StoredModel):
    _canvases: Canvases = dataclasses.field(default_factory=Canvases, init=False, repr=False, compare=False)

    def predict(self, rgb: Any = None, aux: Any = None) -> Result:
        """Takes paths, arrays or PIL images. The answer is in the pixels of the upright RGB image.

        A camera that the model has learnt to do without may be None.
        """
        self.require_cameras(rgb is not None, aux is not None)
        # A one-camera model takes its own frame, or the only one where its data named no camera.
        if (only := self.cameras.only) == "rgb":
            rgb, aux = aux if rgb is None else rgb, None
        elif only == "aux":
            rgb, aux = None, rgb if aux is None else aux
        rgb, aux = (self.cameras.prepare_one if rgb is None or aux is None else self.cameras.prepare)(
            rgb, aux
        )
        (found,) = self.predictor.predict(self.params, [Example.unlabelled(rgb, aux)], self._canvases)
        counted = int(found.count) if found.points is None else found.found
        boxes, scores, points = (
            None if rows is None else rows[:counted] for rows in (found.boxes, found.scores, found.points)
        )
        return Result(found.count, found.density, boxes, scores, points, counted, rgb=rgb, aux=aux, only=only)

    def require_cameras(self, rgb: bool, aux: bool) -> None:
        """Raises unless the model can work with the cameras that are present."""
        if not (rgb or aux):
            raise InputError("There is nothing to predict on. Give rgb, aux or both.")
        if self.cameras.unnamed:
            if rgb and aux:
                raise InputError(
                    "This model was trained on one camera, which its data did not name. Give only that one."
                )
            return
        fusion = self.predictor.network.fusion
        for camera, present, other in (("rgb", rgb, "aux"), ("aux", aux, "rgb")):
            if not present and fusion == camera:
                raise InputError(f"This model has one stream, which reads {camera}. Give it that camera.")
            if not (present or camera in self.cameras.optional or fusion == other):
                raise InputError(
                    f"This model was not trained to work without {camera}. Give both cameras, or train one "
                    f"with data.augment.drop_{camera} above 0."
                )

    def usable(self, split: Split) -> Split:
        """The frames that have the cameras it needs. Raises if there are none."""
        refusals = {}
        for missing in {labels.missing for labels in split.labels}:
            try:
                self.require_cameras(missing != "rgb", missing != "aux")
            except InputError as error:
                refusals[missing] = error
        kept = [index for index, labels in enumerate(split.labels) if labels.missing not in refusals]
        for refusal in refusals.values():
            if not kept:
                raise refusal
            logging.getLogger(__name__).warning("Scoring %d of %d frames. %s", len(kept), len(split), refusal)
        return split.select(kept)
