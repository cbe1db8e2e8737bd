"""The plot of miss rate against false positives per image."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from rgbt_jax.metrics.miss_rate import REFERENCE_FPPI, Curve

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
