import numpy as np
import pytest

from rgbt_jax.drawing.timeline import Timeline


def test_a_long_recording_keeps_its_peak_in_a_bounded_plot():
    timeline = Timeline([])
    for second in range(10_000):
        timeline.add(second, [50 if second == 777 else 2])
    (axes,) = timeline.plot("").axes
    times, means = axes.lines[0].get_data()
    assert len(times) <= 2048 and times[-1] == pytest.approx(10_000, abs=8) and np.median(means) == 2
    assert axes.collections[0].get_paths()[0].vertices[:, 1].max() == 50


def test_frames_without_a_count_break_the_line():
    timeline = Timeline([])
    for second, count in enumerate([3, None, 5]):
        timeline.add(second, [count])
    np.testing.assert_array_equal(timeline.plot("").axes[0].lines[0].get_ydata(), [3, np.nan, 5])


def test_names_are_drawn_as_typed(tmp_path):
    names = ["<b>", "$x$", "_hidden", r"$\nonsense$"]  # the last one does not parse as mathematics
    timeline = Timeline(names)
    timeline.add(0, [4, 1, 1, 1, 1])
    timeline.save(tmp_path / "counts.png", names[-1])
    assert [text.get_text() for text in timeline.plot("").legends[0].get_texts()][1:] == names
