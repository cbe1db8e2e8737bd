"""Prediction over the frames of one folder, video or stream, which tell more together than apart."""

from collections.abc import Iterable
from typing import Any

from rgbt_jax.inference.model import Model, Result


class Watch:
    """`sample` gives some of the (rgb, aux) pairs beforehand, where they can be had. It is read lazily."""

    def __init__(self, model: Model, sample: Iterable[tuple[Any, Any]] = ()) -> None:
        self._model = model

    def predict(self, rgb: Any, aux: Any, time: float | None = None) -> Result:
        """`time` is in seconds, for a video or a stream. There, None stands for a camera that is away."""
        return self._model.predict(rgb, aux)

    def findings(self) -> list[str]:
        """What the user should hear at the end, in whole sentences."""
        return []
