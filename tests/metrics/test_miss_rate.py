import numpy as np
import pytest

from rgbt_jax.drawing.curves import plot_miss_rate
from rgbt_jax.examples import BoxLabels, Labels
from rgbt_jax.labels.kaist_files import read_test_labels
from rgbt_jax.metrics.average_precision import average_precision
from rgbt_jax.metrics.miss_rate import Bounds, miss_rate_curve
from rgbt_jax.metrics.protocols import BENCHMARKS
from rgbt_jax.predictions import Prediction


def frame(*spans, ignore=()):
    """People 100 px tall, given by their left and right edges."""
    boxes = BoxLabels.of_people([[left, 10, right, 110] for left, right in spans])
    boxes.ignore[list(ignore)] = True
    return Labels("frame", (512, 640), boxes.centres(), boxes)


def found(*detections):
    table = np.array([[left, 10, right, 110, score] for left, right, score in detections], float).reshape(
        -1, 5
    )
    return Prediction(len(table), boxes=table[:, :4], scores=table[:, 4])


def two_hits_around_a_false_positive():
    labels = [frame((0, 40), (100, 140)), frame((0, 40), (100, 140))] + [frame()] * 8
    return [found((0, 40, 0.9), (300, 340, 0.8), (100, 140, 0.7))] + [found()] * 9, labels


def test_the_log_average_counts_frames_without_detections_or_people():
    curve = miss_rate_curve(*two_hits_around_a_false_positive(), Bounds())
    # One false positive in ten frames is the fifth of the nine points.
    assert curve.log_average() == pytest.approx(100 * (0.75**4 * 0.5**5) ** (1 / 9))


def test_the_plot_shows_the_curve_and_its_log_average():
    curve = miss_rate_curve(*two_hits_around_a_false_positive(), Bounds())
    nobody = miss_rate_curve([], [], Bounds())
    (line,) = plot_miss_rate({"all": curve, "night": nobody}).axes[0].lines
    assert line.get_label() == "all: 59.87%"
    assert line.get_xydata()[2:4].tolist() == [[0.1, 75], [0.1, 50]]


def test_average_precision_is_the_area_under_cocos_101_points():
    scores = average_precision(*two_hits_around_a_false_positive(), Bounds())
    assert scores == pytest.approx(dict.fromkeys(["ap50", "ap"], (26 + 25 * 2 / 3) / 101))


def test_average_precision_spares_ignore_regions_and_large_crowds():
    spans = [(20 * i, 20 * i + 10) for i in range(150)]
    labels = frame(*spans, (5000, 6000), ignore=[150])
    prediction = found((5000, 5010, 0.9), *[(*span, 0.5) for span in spans])
    assert average_precision([prediction], [labels], Bounds())["ap50"] == pytest.approx(1)


def test_a_person_is_found_once_and_an_ignore_region_absorbs_any_number():
    labels = frame((0, 40), (100, 300), ignore=[1])
    prediction = found((0, 20, 0.9), (0, 40, 0.8), (110, 120, 0.7), (290, 310, 0.6), (291, 311, 0.5))
    curve = miss_rate_curve([prediction], [labels], Bounds())
    assert curve.scores.tolist() == [0.9, 0.8, 0.5]
    assert curve.true_positives.tolist() == [1, 1, 1]


def test_the_later_person_wins_an_exact_tie():
    curve = miss_rate_curve([found((10, 50, 0.9), (0, 30, 0.8))], [frame((0, 40), (20, 60))], Bounds())
    assert curve.true_positives.tolist() == [1, 2]


def test_the_best_threshold_parts_hits_from_false_positives_but_not_equal_scores():
    labels = [frame((0, 40), (100, 140))]
    wrong = [(200 + 50 * i, 240 + 50 * i, 0.4) for i in range(4)]
    assert (
        miss_rate_curve([found((0, 40, 0.8), (100, 140, 0.6), *wrong)], labels, Bounds()).best_threshold()
        == 0.5
    )
    tied = miss_rate_curve([found((0, 40, 0.8), (100, 140, 0.4), *wrong)], labels, Bounds())
    assert tied.best_threshold() == pytest.approx(0.6)


def test_scores_are_none_where_nobody_counts():
    scores = BENCHMARKS["kaist"].score([found((0, 40, 0.5))], [frame((0, 40))])
    assert scores["people"] == 0
    assert scores["miss_rate"]["all"] is scores["ap50"] is None


@pytest.mark.parametrize(
    ("name", "file", "people"),
    [
        ("kaist", "kaist/labels/KAIST_annotation.json", [1455, 989, 466]),
        ("cvc14", "cvc14/test_labels.json", [2917, 1697, 1220]),
    ],
)
def test_the_benchmarks_count_their_published_numbers_of_people(real_data, name, file, people):
    labels = read_test_labels(real_data / file)
    assert [
        curve.people for curve in BENCHMARKS[name].curves([found()] * len(labels), labels).values()
    ] == people
