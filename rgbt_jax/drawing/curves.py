"""Plots: miss rate against false positives, predicted against true counts, and a run's history."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter

from rgbt_jax.metrics.miss_rate import REFERENCE_FPPI, Curve

Series = dict[int, float]  # by step

_FPPI_RANGE = (1e-3, 10)
_MISS_RATE_TICKS = (1, 2, 5, 10, 20, 50, 100)


def plot_miss_rate(curves: Mapping[str, Curve], title: str = "") -> Figure:
    """Draws each curve that has people in it. The range that the log-average covers is shaded."""
    figure = Figure(figsize=(6, 4.5), dpi=120, layout="constrained")
    axes = figure.subplots()
    axes.axvspan(REFERENCE_FPPI[0], REFERENCE_FPPI[-1], color="0.94")
    for name, curve in curves.items():
        if not curve.people:
            continue
        # From no detections to the right edge, held inside the axes: a logarithmic scale has no zero.
        fppi = np.clip([0, *curve.fppi, np.inf], *_FPPI_RANGE)
        misses = np.maximum(100 * np.concatenate([[1], curve.miss_rate]), _MISS_RATE_TICKS[0])
        axes.step(fppi, [*misses, misses[-1]], where="post", label=f"{name}: {curve.log_average():.2f}%")
    axes.set(xscale="log", yscale="log", xlim=_FPPI_RANGE, ylim=(0.95, 105), title=title)
    axes.set(xlabel="False positives per image", ylabel="Miss rate (%)")
    axes.set_yticks(_MISS_RATE_TICKS, [str(tick) for tick in _MISS_RATE_TICKS])
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.grid(alpha=0.4)
    if axes.lines:
        axes.legend(title="Log-average miss rate", loc="lower left")
    return figure


def plot_counts(true: Sequence[float], predicted: Sequence[float]) -> Figure:
    figure = Figure(figsize=(4.5, 4.5), dpi=120, layout="constrained")
    axes = figure.subplots()
    axes.axline((0, 0), slope=1, color="0.6", linewidth=1)
    axes.scatter(true, predicted, s=18, alpha=0.6, linewidths=0)
    lowest, highest = min(0, *predicted), max(1, *true, *predicted)
    limits = lowest - 0.04 * highest, 1.04 * highest
    axes.set(xlim=limits, ylim=limits, aspect="equal", xlabel="Labelled people", ylabel="Predicted count")
    axes.grid(alpha=0.4)
    return figure


def plot_history(panels: Mapping[str, Mapping[str, Series]], marks: Mapping[str, int]) -> Figure:
    """A panel of named curves for each title. `marks` gives some panels a step to point out."""
    figure = Figure(figsize=(4 * len(panels), 3.4), dpi=110, layout="constrained")
    for axes, (title, curves) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        for name, series in curves.items():
            axes.plot(list(series), list(series.values()), marker="." * (len(series) < 30), label=name)
        if title in marks:
            axes.axvline(marks[title], color="0.4", linestyle="--", linewidth=1)
        values = [value for series in curves.values() for value in series.values()]
        if min(values) > 0 and max(values) > 30 * min(values):
            axes.set_yscale("log")
        axes.set(title=title, xlabel="Step", xlim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.grid(alpha=0.4)
        axes.legend(fontsize="small")
    return figure
