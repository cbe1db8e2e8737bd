"""The plot of count over time."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rgbt_jax.drawing.zones import zone_colour
from rgbt_jax.files import whole_file

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BINS = 2048


class Timeline:
    """Counts in a fixed number of bins, which widen as time goes on, so that memory does not grow."""

    def __init__(self, zones: Sequence[str]) -> None:
        self.time_label, self._start = "Time (s)", np.nan
        self._names = ["Whole image", *zones]
        self._seconds_a_bin = 1 / 256
        # Column 0 is the time, and the rest are the counts.
        self._sums = np.zeros((_BINS, 1 + len(self._names)))
        self._frames = np.zeros_like(self._sums)
        self._lows, self._highs = np.full_like(self._sums, np.inf), np.full_like(self._sums, -np.inf)

    def add(self, time: float, counts: Sequence[float | None]) -> None:
        """A count of None breaks the line."""
        self._start = np.fmin(self._start, time)
        while (index := int((time - self._start) / self._seconds_a_bin)) >= _BINS:
            self._widen()
        row = np.array([time, *counts], float)
        known = ~np.isnan(row)
        self._sums[index, known] += row[known]
        self._lows[index] = np.fmin(self._lows[index], row)
        self._highs[index] = np.fmax(self._highs[index], row)
        self._frames[index] += known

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

    def plot(self, title: str) -> "Figure":
        """A line through each bin's mean, in a band from its lowest count to its highest."""
        from matplotlib.figure import Figure  # slow to import

        used = self._frames[:, 0] > 0
        times, *means = (self._sums[used] / np.where(self._frames[used], self._frames[used], np.nan)).T
        figure = Figure(figsize=(9, 4), dpi=120, layout="constrained")
        axes = figure.subplots()
        for index, mean in enumerate(means):
            colour = zone_colour(index - 1) if index else "0.15"
            lows, highs = self._lows[used, index + 1], self._highs[used, index + 1]
            axes.fill_between(times, lows, highs, color=colour, alpha=0.25, linewidth=0)
            axes.plot(times, mean, ".-", color=colour, linewidth=1, markersize=2.5)
        axes.update_datalim([(times[0], 0), (times[-1], 0)])
        axes.autoscale_view()
        axes.set(xlabel=self.time_label, ylabel="People", ylim=(min(0, self._lows[used, 1:].min()), None))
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
