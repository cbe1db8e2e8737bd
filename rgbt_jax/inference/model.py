"""A trained model, ready to predict."""

import dataclasses
import logging
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
import PIL.Image
from jaxtyping import Int

from rgbt_jax import addresses
from rgbt_jax.cameras.cameras import NAMES, View
from rgbt_jax.cameras.freezing import StaleFrames
from rgbt_jax.drawing.overlays import draw_prediction, draw_title, save_picture
from rgbt_jax.errors import InputError
from rgbt_jax.examples import Example, Image, Split
from rgbt_jax.formats.stored_model import StoredModel
from rgbt_jax.inference.watch import Watch
from rgbt_jax.predictions import STRIDE, Prediction
from rgbt_jax.tasks.canvases import Canvases

# The threshold was chosen with both cameras, and RGB alone takes more things for people. So without the
# second camera it rises by this share of the way to 1.
_CAUTION = 0.1


@dataclasses.dataclass(frozen=True, kw_only=True)
class Result(Prediction):
    """A counter fills `density`, and may fill `points`. A detector fills `boxes` and `scores`."""

    # None where no camera is usable.
    count: float | None = dataclasses.field(kw_only=False)  # type: ignore[assignment]
    rgb: Image = dataclasses.field(repr=False)
    aux: Image = dataclasses.field(repr=False)  # aligned, scaled and put right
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
    _stale: StaleFrames = dataclasses.field(
        default_factory=StaleFrames, init=False, repr=False, compare=False
    )

    def predict(self, rgb: Any = None, aux: Any = None) -> Result:
        """Takes paths, arrays or PIL images. The answer is in the pixels of the upright RGB image.

        A camera that the model has learnt to do without may be None.
        """
        for source in (rgb, aux):
            if isinstance(source, str) and addresses.is_live(source):
                raise InputError(f"{addresses.shown(source)} is a live camera. Use model.stream for that.")
        return Watch(self, lone=self._stale).predict(rgb, aux)

    @property
    def reads(self) -> tuple[str, ...]:
        """The cameras that reach the network."""
        stream = self.cameras.only or self.predictor.network.fusion
        return (stream,) if stream in NAMES else NAMES

    def works_with(self, cameras: Collection[str]) -> bool:
        """Whether it has learnt to do without all the others."""
        absent = [name for name in self.reads if name not in cameras]
        return len(absent) < len(self.reads) and all(name in self.cameras.optional for name in absent)

    def view(self, rgb: Any, aux: Any, size: tuple[int, int] | None = None) -> View:
        # A one-camera model takes its own frame, or the only one where its data named no camera.
        if self.cameras.unnamed:
            rgb = aux = aux if rgb is None else rgb
        only = self.cameras.only
        return self.cameras.view(None if only == "aux" else rgb, None if only == "rgb" else aux, size)

    def run(self, frames: Mapping[str, Image]) -> Prediction:
        """The network's answer. A camera that is not among the frames is black, as it was in training."""
        some = next(iter(frames.values()))
        pair = Example.unlabelled(
            *(frames[name] if name in frames else np.zeros_like(some) for name in NAMES)
        )
        predictor = self.predictor
        if "aux" in self.reads and "aux" not in frames and hasattr(predictor, "threshold"):
            predictor = predictor.replace(
                threshold=predictor.threshold + _CAUTION * (1 - predictor.threshold)
            )
        return predictor.predict(self.params, [pair], self._canvases)[0]

    def nobody(self, size: tuple[int, int]) -> Prediction:
        shapes = {
            "density": (-(-size[0] // STRIDE), -(-size[1] // STRIDE)),
            "all_boxes": (0, 4),
            "all_scores": (0,),
            "all_points": (0, 2),
        }
        density, boxes, scores, points = (
            np.zeros(shape, np.float32) if name in self.predictor.OUTPUTS else None
            for name, shape in shapes.items()
        )
        return Prediction(0, density, boxes, scores, points)

    def result(self, answer: Prediction | None, view: View) -> Result:
        """Keeps the boxes or points that count."""
        found = answer or self.nobody(view.rgb.shape[:2])
        counted = int(found.count) if found.points is None else found.found
        boxes, scores, points = (
            None if rows is None else rows[:counted] for rows in (found.boxes, found.scores, found.points)
        )
        count = None if answer is None else found.count
        result = Result(count, found.density, boxes, scores, points, counted, rgb=view.rgb, aux=view.aux)
        return dataclasses.replace(result, only=self.cameras.only, warnings=view.warnings)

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
