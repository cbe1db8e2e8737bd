"""The model that `rgbt_jax.load` returns."""

import contextlib
import dataclasses
import logging
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import numpy as np

from rgbt_jax.inference.model import Model, Result

if TYPE_CHECKING:
    from rgbt_jax.video.footage import Source

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, kw_only=True)
class TimedResult(Result):
    frame: int
    time: float  # seconds since the video's first frame, or since 1970 for a live camera
    steady: float | None  # the count without its flicker

    def to_json(self) -> dict[str, Any]:
        return {"frame": self.frame, "time": self.time} | super().to_json() | {"steady": self.steady}


class StreamingModel(Model):
    """A model that also takes videos."""

    def stream(
        self,
        rgb: "Source" = None,
        aux: "Source" = None,
        *,
        every: float | None = None,
        start: float = 0.0,
        end: float | None = None,
        offset: float | None = None,
        max_gap: float | None = None,
    ) -> Generator[TimedResult]:
        """A result for each frame of videos, or for the newest frames of streams or devices.

        The keywords are those of `rgbt predict`, in seconds. Leaving the loop closes the cameras.
        """
        from rgbt_jax.video.footage import Timing, open_footage
        from rgbt_jax.video.prediction import answers
        from rgbt_jax.video.tally import Tally

        self.require_cameras(rgb is not None, aux is not None)
        footage, tally = open_footage(rgb, aux, Timing(every, start, end, offset, max_gap)), Tally()
        try:
            with (
                contextlib.closing(footage),
                contextlib.closing(answers(self, footage, _log.warning)) as found,
            ):
                for row, result in found:
                    row = tally.add(row).row
                    fields = {field.name: getattr(result, field.name) for field in dataclasses.fields(result)}
                    fields["tracks"] = np.array(row["tracks"], int) if "tracks" in row else None
                    yield TimedResult(**fields, frame=row["frame"], time=row["time"], steady=row["steady"])
        finally:
            for note in footage.notes:
                _log.warning(note)
