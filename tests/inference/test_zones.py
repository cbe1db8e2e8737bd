import json

import numpy as np
import pytest

import rgbt_jax
from rgbt_jax.inference.model import Result

IMAGE = np.zeros((20, 36, 3), np.uint8)  # its last row and column of cells are half cells
DOOR = [[4, 0], [16, 0], [16, 8], [4, 8]]


def counted(density):
    return Result(float(density.sum()), density, rgb=IMAGE, aux=IMAGE)


def test_a_cell_counts_by_the_share_of_it_in_the_zone():
    density = np.arange(1.0, 16).reshape(3, 5)
    zones = rgbt_jax.load_zones({"door": DOOR, "corner": [[32, 16], [99, 16], [99, 99], [32, 99]]})
    assert zones.count(counted(density)) == {"door": 1 / 2 + 2, "corner": 15}


def test_zones_that_tile_the_image_add_up_to_its_count():
    result = counted(np.random.default_rng(0).random((3, 5)))
    # The shared edge runs through pixel centres.
    halves = {"a": [[0, 0], [20, 20], [0, 20]], "b": [[0, 0], [36, 0], [36, 20], [20, 20]]}
    assert sum(rgbt_jax.load_zones(halves).count(result).values()) == pytest.approx(result.count)


def test_a_box_counts_where_its_feet_are():
    boxes = np.array([[2, 0, 6, 14], [10, 2, 14, 20], [20, 0, 24, 6]], np.float32)
    result = Result(3, None, boxes, np.ones(3), rgb=IMAGE, aux=IMAGE)
    zones = {"far": [[0, 0], [36, 0], [36, 10], [0, 10]], "near": [[0, 10], [36, 10], [36, 20], [0, 20]]}
    assert rgbt_jax.load_zones(zones).count(result) == {"far": 1, "near": 2}


def test_no_count_is_not_zero_in_a_zone():
    blind = Result(None, np.zeros((3, 5)), rgb=IMAGE, aux=IMAGE)
    assert rgbt_jax.load_zones({"door": DOOR}).count(blind) == {"door": None}


def labelme(*shapes, height=40, width=72):
    shapes = [{"label": "Tür", "shape_type": kind, "points": points} for kind, points in shapes]
    return {"version": "5.4.1", "flags": {}, "shapes": shapes, "imageHeight": height, "imageWidth": width}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "document",
    [
        {"Tür": DOOR},
        {"zones": {"Tür": [*DOOR, DOOR[0]]}},
        [{"name": "Tür", "polygon": DOOR}],
        labelme(("polygon", (2 * np.array(DOOR)).tolist())),
        labelme(("rectangle", [[24, 16], [8, 0]]), ("rectangle", [[16, 0], [32, 16]])),
    ],
)
def test_every_form_of_file_gives_the_same_zone(document, encoding, tmp_path):
    path = tmp_path / "zones.json"
    path.write_text(json.dumps(document, indent=1, ensure_ascii=False), encoding, newline="\r\n")
    assert rgbt_jax.load_zones(path).count(counted(np.ones((3, 5)))) == {"Tür": 1.5}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": [[0, 0], [9, 9]]}', "'a' has no area"),
        ('{"a": [0, 0, 9, 9]}', r"'a' is not a list of \[x, y\]"),
        ('{"a": [[0, 0], [9, NaN], [0, 9]]}', r"'a' is not a list of \[x, y\]"),
        ('{"a": [[0, 0], [1, 0.5], [0, 1]]}', "fractions"),
        ('{"a": [[50, 50], [90, 90], [50, 90]]}', "'a' covers no pixel of the 36x20"),
        (f'{{"a": {DOOR}, "a": {DOOR}}}', "'a' is named twice"),
        (f"[{DOOR}]", "no names"),
        ("{}", "no zone"),
        ("door: 1", "line 1"),
        (json.dumps(labelme(("line", [[0, 0], [9, 9]]))), "is a line"),
        (json.dumps(labelme(("polygon", DOOR), height=20)), "72x20, but this one is 36x20"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(text, message, tmp_path):
    (tmp_path / "zones.json").write_text(text)
    with pytest.raises(rgbt_jax.InputError, match=rf"zones\.json.*{message}"):
        rgbt_jax.load_zones(tmp_path / "zones.json").count(counted(np.ones((3, 5))))
