"""Prediction over the frames of one folder, video or stream, which tell more together than apart."""

import dataclasses
from collections.abc import Iterable
from typing import Any

from rgbt_jax.errors import InputError
from rgbt_jax.inference.model import Model, Result


class Watch:
    """`sample` gives some of the (rgb, aux) pairs beforehand, where they can be had. It is read lazily."""

    def __init__(self, model: Model, sample: Iterable[tuple[Any, Any]] = ()) -> None:
        self._model, self._size = model, (480, 640)
        self._seen: set[str] = set()

    def predict(self, rgb: Any, aux: Any, time: float | None = None) -> Result:
        """`time` is in seconds, for a video or a stream. There, None stands for a camera that is away."""
        given = {name for name, frame in (("rgb", rgb), ("aux", aux)) if frame is not None}
        away = () if time is None else tuple(f"{name}_missing" for name in sorted(self._seen - given))
        self._seen |= given
        try:
            self._model.require_cameras(rgb is not None, aux is not None)
        except InputError:
            if time is None:
                raise
            away = away or tuple(f"{name}_missing" for name in ("rgb", "aux") if name not in given)
            return dataclasses.replace(self._model.nothing(self._size), warnings=away)
        result = self._model.predict(rgb, aux)
        self._size = result.rgb.shape[:2]
        return dataclasses.replace(result, warnings=away)

    def findings(self) -> list[str]:
        """What the user should hear at the end, in whole sentences."""
        return []
