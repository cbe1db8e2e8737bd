"""A trained model, ready to predict."""

import dataclasses
import logging
from pathlib import Path
from typing import Any, Self

import numpy as np
import PIL.Image
from jaxtyping import Int

from rgbt_jax.drawing.overlays import draw_prediction, draw_title, save_picture
from rgbt_jax.errors import InputError
from rgbt_jax.examples import Example, Image, Split
from rgbt_jax.formats.stored_model import StoredModel
from rgbt_jax.predictions import STRIDE, Prediction
from rgbt_jax.tasks.canvases import Canvases


@dataclasses.dataclass(frozen=True, kw_only=True)
class Result(Prediction):
    """A counter fills `density`, and may fill `points`. A detector fills `boxes` and `scores`."""

    # None where no camera is usable.
    count: float | None = dataclasses.field(kw_only=False)  # type: ignore[assignment]
    rgb: Image = dataclasses.field(repr=False)
    aux: Image = dataclasses.field(repr=False)  # as the model saw it: aligned and scaled
    only: str = ""  # the camera of a model that has just one
    warnings: tuple[str, ...] = ()  # short fixed words
    tracks: Int[np.ndarray, " detections"] | None = None  # on video, an id for each box or point

    def plot(self, path: str | Path | None = None) -> PIL.Image.Image:
        """Each camera with the answer drawn on it. A notebook shows it, and `path` saves it."""
        views = [getattr(self, self.only)] if self.only else [self.rgb, self.aux]
        picture = np.hstack(views) if self.count is None else draw_prediction(views, self)
        if self.warnings:
            count = "no count" if self.count is None else f"count {round(self.count, 1) + 0:g}"
            picture = draw_title(picture, f"{count}: {', '.join(self.warnings)}")
        if path is not None:
            save_picture(Path(path), picture)
        return PIL.Image.fromarray(picture)

    def to_json(self) -> dict[str, Any]:
        lists = {"boxes": self.boxes, "scores": None if self.boxes is None else self.scores}
        lists |= {"points": self.points, "tracks": self.tracks}
        count = self.count if self.boxes is None or self.count is None else int(self.count)
        row = {"count": count} | {name: rows.tolist() for name, rows in lists.items() if rows is not None}
        return row | ({"warnings": list(self.warnings)} if self.warnings else {})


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

    def nothing(self, size: tuple[int, int]) -> Result:
        """The answer where no camera is usable."""
        outputs, black = self.predictor.OUTPUTS, np.zeros((*size, 3), np.uint8)
        shapes = {
            "density": (-(-size[0] // STRIDE), -(-size[1] // STRIDE)),
            "all_boxes": (0, 4),
            "all_scores": (0,),
            "all_points": (0, 2),
        }
        density, boxes, scores, points = (
            np.zeros(shape, np.float32) if name in outputs else None for name, shape in shapes.items()
        )
        return Result(None, density, boxes, scores, points, rgb=black, aux=black, only=self.cameras.only)

    def with_threshold(self, score: float) -> Self:
        """The same model, which counts the boxes or points that reach this score."""
        if not hasattr(self.predictor, "threshold"):
            raise InputError("This model sums a density map, and has no threshold to set.")
        if not 0 < score <= 1:
            raise InputError(f"A threshold is a score above 0 and up to 1, not {score}.")
        return dataclasses.replace(self, predictor=self.predictor.replace(threshold=float(score)))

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
