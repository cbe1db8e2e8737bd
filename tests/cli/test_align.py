import json

import numpy as np
import PIL.Image
import pytest

from rgbt_jax.cameras.rig import Rig
from rgbt_jax.cli.main import main
from tests import trees

AUX = [[0, 0], [40, 0], [40, 40], [0, 40], [20.5, 10]]
RGB = [[14, 3], [94, 3], [94, 83], [14, 83], [55, 23]]
ROWS = "".join(f"{x},{y},{u},{v}\n" for (x, y), (u, v) in zip(RGB, AUX, strict=True))
SWAPPED = "".join(f"{u},{v},{x},{y}\n" for (x, y), (u, v) in zip(RGB, AUX, strict=True))


@pytest.fixture
def align(tmp_path):
    rgb = trees.save(tmp_path / "rgb.png", trees.frames(0)[0])
    aux = trees.save(tmp_path / "aux.png", trees.frames(7, (50, 50), [[5, 5, 9, 9]])[1])
    return lambda *options: main(
        ["align", f"--rgb={rgb}", f"--aux={aux}", f"--out={tmp_path}/rig.json", *options]
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "rgb_x,rgb_y,aux_x,aux_y\n" + ROWS),
        ("a.csv", "\ufeff" + ROWS.replace(",", ";").replace(".", ",").replace("\n", "\r\n")),
        ("a.csv", "x_thermal,y_thermal,x_visible,y_visible\n" + SWAPPED),
        ("a.txt", ROWS.replace(",", " ")),
        ("a.json", json.dumps({"aux": AUX, "rgb": RGB})),
    ],
)
def test_points_give_a_rig_a_residual_and_an_overlay(tmp_path, align, capsys, name, text):
    assert align(f"--points={trees.save(tmp_path / name, text)}") == 0
    rig = Rig.load(tmp_path / "rig.json")
    np.testing.assert_allclose(rig.homography, [[2, 0, 14], [0, 2, 3], [0, 0, 1]], atol=1e-4)
    assert (rig.rgb_size, rig.aux_size) == ((96, 128), (50, 50))
    assert "Residual: 0.00 px" in capsys.readouterr().out
    assert PIL.Image.open(tmp_path / "rig_overlay.png").size == (256, 96)


@pytest.mark.parametrize(
    ("text", "words"), [(SWAPPED, "far outside"), ("1,2,3\n", "line 1"), ("", "four or more")]
)
def test_bad_points_are_named(tmp_path, align, capsys, text, words):
    assert align(f"--points={trees.save(tmp_path / 'a.csv', text)}") == 1
    error = capsys.readouterr().err
    assert "a.csv" in error and words in error


def test_a_failed_alignment_writes_no_rig(tmp_path, align, capsys):
    assert align() == 1
    assert "alignment failed" in capsys.readouterr().err and not (tmp_path / "rig.json").exists()
