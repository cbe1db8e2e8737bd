"""The plot of count over time."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from rgbt_jax.drawing.zones import zone_colour
from rgbt_jax.files import whole_file

_BINS = 2048


class Timeline:
    """Counts in a fixed number of bins, which widen as time goes on, so that memory does not grow."""

    def __init__(self, zones: Sequence[str]) -> None:
        self._names = ["Whole image", *zones]
        self._seconds_a_bin = 1 / 256
        self._frames = np.zeros(_BINS)
        # Column 0 is the time, and the rest are the counts.
        self._sums = np.zeros((_BINS, 1 + len(self._names)))
        self._lows, self._highs = np.full_like(self._sums, np.inf), np.full_like(self._sums, -np.inf)

    def add(self, time: float, counts: Sequence[float]) -> None:
        while (index := int(max(time, 0) / self._seconds_a_bin)) >= _BINS:
            self._widen()
        row = [time, *counts]
        self._sums[index] += row
        self._lows[index] = np.minimum(self._lows[index], row)
        self._highs[index] = np.maximum(self._highs[index], row)
        self._frames[index] += 1

    def _widen(self) -> None:
        self._seconds_a_bin *= 2
        for bins, merge, empty in (
            (self._frames, np.add, 0),
            (self._sums, np.add, 0),
            (self._lows, np.minimum, np.inf),
            (self._highs, np.maximum, -np.inf),
        ):
            bins[: _BINS // 2] = merge(bins[::2], bins[1::2])
            bins[_BINS // 2 :] = empty

    def plot(self, title: str) -> Figure:
        """A line through each bin's mean, in a band from its lowest count to its highest."""
        used = self._frames > 0
        times, *means = (self._sums[used] / self._frames[used, None]).T
        figure = Figure(figsize=(9, 4), dpi=120, layout="constrained")
        axes = figure.subplots()
        for index, mean in enumerate(means):
            colour = zone_colour(index - 1) if index else "0.15"
            lows, highs = self._lows[used, index + 1], self._highs[used, index + 1]
            axes.fill_between(times, lows, highs, color=colour, alpha=0.25, linewidth=0)
            axes.plot(times, mean, ".-", color=colour, linewidth=1, markersize=2.5)
        axes.set(xlabel="Time (s)", ylabel="People", ylim=(min(0, self._lows[used, 1:].min()), None))
        # A file's name need not be valid Unicode.
        axes.set_title(title.encode(errors="replace").decode(), parse_math=False)
        axes.grid(alpha=0.4)
        if len(means) > 1:
            legend = figure.legend(list(axes.lines), ["zone"] * len(means), loc="outside right upper")
            # Named afterwards: a legend reads $x$ as mathematics, and may hide a name that starts with _.
            for text, name in zip(legend.get_texts(), self._names, strict=True):
                text.set(text=name, parse_math=False)
        return figure

    def save(self, path: Path, title: str) -> None:
        with whole_file(path) as file, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            self.plot(title).savefig(file, format="png")
