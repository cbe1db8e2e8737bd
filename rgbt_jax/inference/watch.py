"""What stands between the cameras and the network: it puts right what it can, and names what it cannot."""

import collections
import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from rgbt_jax.cameras import drift, health
from rgbt_jax.cameras.cameras import NAMES, View
from rgbt_jax.cameras.freezing import Freezes, StaleFrames
from rgbt_jax.cameras.polarity import Polarity
from rgbt_jax.errors import InputError
from rgbt_jax.examples import Image
from rgbt_jax.predictions import Prediction

if TYPE_CHECKING:
    from rgbt_jax.inference.model import Model, Result

MOST_SAMPLED, _MOST_TRIED = 24, 6  # pairs of the sample: for the shift, and for the polarity
_SECONDS_BETWEEN_SHIFTS = 0.25
_SURE = 0.4  # the score from which a find is evidence
_PEAK, _LEAST_IN_PEAKS = 0.1, 0.25  # people in a density cell, and a share of the count

_CAMERAS = {"rgb": "The RGB camera", "aux": "The second camera"}
_FAULTS = {
    "missing": "gave nothing",
    "black": "was black",
    "saturated": "was all white",
    "blank": "showed no scene, as with a capped lens,",
    "noisy": "was drowned in noise",
    "frozen": "repeated an old picture",
}
_FINDINGS = {
    f"{name}_{word}": f"{camera} {fault} in {{frames}}, and was left out there."
    for name, camera in _CAMERAS.items()
    for word, fault in _FAULTS.items()
} | {
    "swapped": "The cameras were given the wrong way round in {frames}, and were swapped back.",
    "aux_colours": "The second camera's colours were not what the model reads in {frames}. Those counts may "
    "be wrong: check which camera it is, and its palette.",
    "aux_shifted": "The second camera has slipped, and was moved back in {frames}, last by {shift}.",
    "inverted": "Black and white were exchanged in the thermal picture of {frames}, to suit the model.",
    "uncounted": "There is no count for {frames}, because the model cannot work with what was left.",
}


class Watch:
    """Follows one folder, video or stream, whose frames tell more together than apart.

    `sample` gives some of the (rgb, aux) pairs beforehand, where they can be had. It is read lazily.
    `lone` is for a single pair, which cannot show a shift. It holds all that is kept from one to the next.
    """

    def __init__(
        self,
        model: "Model",
        sample: Iterable[tuple[Any, Any] | View] = (),
        lone: StaleFrames | None = None,
    ) -> None:
        self._model, self._sample, self._freezes = model, sample, lone or Freezes()
        self._polarity = Polarity(model.cameras.polarity)
        self._drift = None if lone or not model.cameras.shift else drift.Drift(model.cameras.shift)
        self._shift_time, self._shift = -np.inf, (0, 0)
        self._present: set[str] = set()
        self._size: tuple[int, int] | None = None
        self._frames, self._counts = 0, collections.Counter[str]()

    def predict(self, rgb: Any, aux: Any, time: float | None = None) -> "Result":
        """`time` is in seconds, for a video or a stream. There, None stands for a camera that is away."""
        if time is None:
            self._model.require_cameras(rgb is not None, aux is not None)
        # While the RGB camera is away, answers stay in its pixels.
        size = self._size if time is not None and ("rgb" in self._present or aux is None) else None
        view = self._model.view(rgb, aux, size)
        return self._model.result(*self.answer(view, time))

    def answer(self, view: View, time: float | None = None) -> tuple[Prediction | None, View]:
        """The predictor's whole answer if a camera is usable, and the frames as they were put right."""
        self._study_sample()
        frames, faults = self._sound(view)
        faults |= dict.fromkeys(self._freezes(frames, time), "frozen")
        frames = {name: frame for name, frame in frames.items() if name not in faults}
        shifted = self._move_back(frames, time)
        found, inverted = self._read(frames) if self._model.works_with(frames) else (None, False)
        if found and "aux" in self._model.reads and "aux" not in frames and _guesses(found):
            found = None
        for name in self._model.reads:
            # A camera that the caller never gives is no news, unless the count is lost by it.
            if name not in view.absent:
                self._present.add(name)
            elif not found or (time is not None and name in self._present):
                faults[name] = "missing"
        warnings = [*view.warnings, *(f"{name}_{faults[name]}" for name in NAMES if name in faults)]
        warnings += ["aux_shifted"] * shifted
        self._frames, self._size = self._frames + 1, view.rgb.shape[:2]
        self._counts.update([*warnings, *["inverted"] * inverted, *["uncounted"] * (not found)])
        shown = {"rgb": view.rgb, "aux": view.aux} | frames
        return found, dataclasses.replace(view, rgb=shown["rgb"], aux=shown["aux"], warnings=tuple(warnings))

    def findings(self) -> list[str]:
        """What the user should hear at the end, in whole sentences."""
        sides = zip(self._shift, (("right", "left"), ("down", "up")), strict=True)
        shift = " and ".join(f"{abs(pixels)} px {words[pixels > 0]}" for pixels, words in sides if pixels)
        return [
            sentence.format(frames=f"{self._counts[word]} of {self._frames} frames", shift=shift)
            for word, sentence in _FINDINGS.items()
            if self._counts[word]
        ]

    def _sound(self, view: View) -> tuple[dict[str, Image], dict[str, str]]:
        """The frames that show a scene, and what is wrong with the others."""
        cameras, frames, faults = self._model.cameras, {}, {}
        for name in self._model.reads:
            if name not in view.absent:
                frame = getattr(view, name)
                # In depth, a floor is as flat as a fault, holes are as speckled, and all holes are white.
                depth = name == "aux" and cameras.scaling == "depth"
                judged = cameras.covered(frame) if name == "aux" else frame
                if fault := health.fault(judged, name, bare=depth or name in cameras.bare):
                    faults[name] = "blank" if depth else fault
                else:
                    frames[name] = frame
        return frames, faults

    def _study_sample(self) -> None:
        sample, self._sample = self._sample, ()
        for index, pair in enumerate(itertools.islice(sample, MOST_SAMPLED if self._drift else _MOST_TRIED)):
            try:
                frames, _ = self._sound(pair if isinstance(pair, View) else self._model.view(*pair))
                if self._drift and len(frames) == len(NAMES):
                    self._drift.see(drift.shift_of(frames["rgb"], frames["aux"]), in_order=False)
                if index < _MOST_TRIED and not self._polarity.settled and self._model.works_with(frames):
                    self._inverts(frames, functools.partial(self._run, frames))
            except InputError:
                continue  # It is named when its own turn comes.

    def _move_back(self, frames: dict[str, Image], time: float | None) -> bool:
        if self._drift is None or "aux" not in frames:
            return False
        if "rgb" in frames and (time is None or abs(time - self._shift_time) >= _SECONDS_BETWEEN_SHIFTS):
            self._drift.see(drift.shift_of(frames["rgb"], frames["aux"]))
            self._shift_time = time or 0.0
        right, down = np.rint(self._drift.shift * min(frames["aux"].shape[:2])).astype(int).tolist()
        if right or down:
            frames["aux"], self._shift = drift.moved_back(frames["aux"], right, down), (right, down)
        return bool(right or down)

    def _read(self, frames: dict[str, Image]) -> tuple[Prediction, bool]:
        """Also whether it took the thermal frame inverted. If so, it leaves it so."""
        run = functools.cache(functools.partial(self._run, frames))
        found = run(inverted := self._inverts(frames, run))
        frames |= self._inverted(frames) if inverted else {}
        return found, inverted

    def _inverts(self, frames: Mapping[str, Image], run: Callable[[bool], Prediction]) -> bool:
        cameras = self._model.cameras
        if cameras.thermal not in frames:
            return False
        return self._polarity.inverts(
            cameras.covered(frames[cameras.thermal]), lambda way: _evidence(run(way))
        )

    def _run(self, frames: Mapping[str, Image], inverted: bool) -> Prediction:
        return self._model.run({**frames, **(self._inverted(frames) if inverted else {})})

    def _inverted(self, frames: Mapping[str, Image]) -> dict[str, Image]:
        cameras = self._model.cameras
        return {cameras.thermal: cameras.inverted(frames[cameras.thermal])}


def _guesses(found: Prediction) -> bool:
    """A counter that has not learnt to see people in RGB spreads its usual crowd thinly over any frame."""
    density = found.density
    return (
        density is not None
        and found.count > 0.3
        and density[density > _PEAK].sum() < _LEAST_IN_PEAKS * found.count
    )


def _evidence(found: Prediction) -> float:
    """About a half for each person that the model is sure of."""
    if found.scores is None:
        return _SURE * max(found.count, 0)
    return float(np.maximum(found.scores - _SURE, 0).sum())
