import numpy as np
import pytest

from rgbt_jax.labels.zone_files import read_lines
from rgbt_jax.video.lines import Lines
from rgbt_jax.video.tally import Tally
from tests import scenes
from tests.scenes import DOOR, walker

ACROSS = (0, 200, 300), (3, 440, 300)
SWAY = [(1.5 + step / 2, 320 + 15 * (-1) ** step, 300) for step in range(12)]


def flicker(time):
    """For a moment every half second, on each side of the line in turn."""
    return (
        walker((0, x := 300 + 40 * (int(2 * time) % 2), 300), (9, x, 300))(time) if time % 0.5 < 0.1 else None
    )


# The people, the line, and its ins and outs.
CASES = {
    "left to right": ([walker(*ACROSS)], DOOR["door"], (1, 0)),
    "the line turned": ([walker(*ACROSS)], DOOR["door"][::-1], (0, 1)),
    "there and back": ([walker(*ACROSS, (6, 200, 300))], DOOR["door"], (1, 1)),
    "swaying, then on": ([walker((0, 200, 300), *SWAY, (8.5, 440, 300))], DOOR["door"], (1, 0)),
    "swaying, then back": ([walker((0, 200, 300), *SWAY, (8.5, 200, 300))], DOOR["door"], (0, 0)),
    "abreast": ([walker(*ACROSS), walker((0, 205, 325), (3, 445, 325))], DOOR["door"], (2, 0)),
    "abreast, downwards": (
        [walker((0, x, 180), (3, x, 420)) for x in (300, 342)],
        [[400, 280], [200, 280]],
        (2, 0),
    ),
    "passing each other": ([walker(*ACROSS), walker((0, 440, 305), (3, 200, 305))], DOOR["door"], (1, 1)),
    "hidden for a second": ([walker(*ACROSS, hidden=(1, 2))], DOOR["door"], (1, 0)),
    "a flickering box": ([flicker], DOOR["door"], (0, 0)),
    "out by the right edge": ([walker((0, 460, 300), (3, 700, 300))], [[630, 0], [630, 480]], (1, 0)),
    "in by the left edge": ([walker((1, -60, 300), (4, 180, 300))], [[10, 0], [10, 480]], (1, 0)),
    "out by the bottom": ([walker((0, 300, 350), (3, 300, 590))], [[640, 470], [0, 470]], (1, 0)),
    "in by the top": ([walker((1, 300, 0), (4, 300, 240))], [[640, 10], [0, 10]], (1, 0)),
    "stopping short of the edge": (
        [walker((0, 460, 300), (1.75, 600, 300), (4, 600, 300))],
        [[630, 0], [630, 480]],
        (0, 0),
    ),
    "slanted": ([walker(*ACROSS)], [[200, 100], [440, 460]], (1, 0)),
    "round its end": (
        [walker((0, 250, 330), (2, 250, 480), (4, 390, 480), (6, 390, 330))],
        DOOR["door"],
        (0, 0),
    ),
    "round its end, and back through": (
        [walker((0, 250, 480), (2, 390, 480), (4, 390, 330), (6, 250, 330))],
        DOOR["door"],
        (0, 1),
    ),
    "appearing across it": ([walker((1, 332, 300), (3, 492, 300))], DOOR["door"], (0, 0)),
    "vanishing just past it": ([walker((0, 200, 300), (1.7, 336, 300))], DOOR["door"], (1, 0)),
}


@pytest.mark.parametrize("points", [False, True])
@pytest.mark.parametrize("fps", [25, 9, 5])
def test_hard_cases_count_rightly(fps, points, tmp_path):
    wrong = {}
    for case, (people, line, expected) in CASES.items():
        (tmp_path / "lines.json").write_text(f'{{"door": {line}}}')
        tally = Tally(lines=Lines(tmp_path / "lines.json"))
        found = [one for row in scenes.rows(people, 9, fps, points) for one in tally.add(row).crossings]
        ways = [crossing.direction for crossing in found + tally.finish()[0]]
        if (ways.count("in"), ways.count("out")) != expected:
            wrong[case] = ways
    assert wrong == {}


def test_a_crowd_of_points_is_counted_one_by_one(tmp_path):
    """200 people, 30 pixels apart, of whom four columns of ten reach the line."""
    grid = np.mgrid[5:600:30, 105:400:30].reshape(2, -1).T
    rng = np.random.default_rng(0)
    found = [
        {
            "time": frame / 10,
            "size": [800, 480],
            "points": (np.add(grid, (3 * frame, 0)) + rng.normal(0, 1, grid.shape)).tolist(),
        }
        for frame in range(41)
    ]
    assert scenes.track(tmp_path, found, lines=DOOR)["lines"] == {"door": {"in": 40, "out": 0}}


def test_labelme_lines_are_scaled_and_may_share_a_file_with_zones(tmp_path):
    shapes = [
        {"label": "=Tür", "shape_type": "line", "points": [[160, 50], [160, 200]]},
        {"label": "left", "shape_type": "rectangle", "points": [[0, 0], [160, 240]]},
    ]
    drawn = {"shapes": shapes, "imageWidth": 320, "imageHeight": 240}
    summary = scenes.track(tmp_path, scenes.rows([walker(*ACROSS)], 4), lines=drawn, zones=drawn)
    assert summary["lines"] == {"=Tür": {"in": 1, "out": 0}} and list(summary["zones"]) == ["left"]
    (crossing,) = scenes.table(tmp_path / "out/crossings.csv")
    assert float(crossing.pop("time")) == pytest.approx(1.5, abs=0.05)
    assert crossing == {"line": "'=Tür", "direction": "in", "track": "1"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": [[5, 5], [5, 5]]}', "not two different points"),
        ('{"a": [[0, 0], [9, 9], [9, 0]]}', "not two different points"),
        ('{"a": [[0.5, 0], [0.5, 1]]}', "fractions"),
        ('[{"name": "a", "points": [[0, 0], [9, 9]]}, {"name": "a", "points": [[0, 0], [9, 5]]}]', "twice"),
        ('{"shapes": [{"label": "a", "shape_type": "rectangle", "points": [[0, 0], [9, 9]]}]}', "not a line"),
        ("{}", "no line"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(text, message, tmp_path):
    (tmp_path / "lines.json").write_text(text)
    with pytest.raises(ValueError, match=rf"lines\.json.*{message}"):
        read_lines(tmp_path / "lines.json")


def test_a_line_outside_the_frame_is_refused(tmp_path):
    (tmp_path / "lines.json").write_text('{"door": [[900, 0], [900, 700]]}')
    with pytest.raises(ValueError, match="does not pass through the 640x480"):
        Lines(tmp_path / "lines.json").placed((480, 640))
