import shutil

import cv2
import numpy as np
import pytest

import rgbt_jax
from rgbt_jax.cli.main import main
from rgbt_jax.tasks.people.merging import Found, Look, averaged, of_both_cameras
from rgbt_jax.tasks.people.prediction import PeoplePredictor, as_photograph, doubting_the_faint, search
from rgbt_jax.tasks.people.windows import windows_for
from tests import runs, videos

EVERYWHERE = np.array([-np.inf, -np.inf, np.inf, np.inf])


def found(*rows):
    rows = np.reshape(rows, (-1, 5)).astype(float)
    return Found(rows[:, :4], rows[:, 4])


def test_a_look_votes_only_on_those_whom_it_could_see():
    whole = Look(found([10, 10, 20, 40, 0.6], [50, 10, 60, 40, 0.8], [200, 10, 210, 40, 0.9]), EVERYWHERE)
    window = Look(found([11, 10, 21, 40, 0.8], [11, 11, 21, 41, 0.1]), np.array([0, 0, 100, 100]))
    people = averaged([whole, window])
    np.testing.assert_allclose(people.scores, [0.9, 0.7, 0.4])
    np.testing.assert_allclose(people.boxes[:, 0], [200, (10 * 0.36 + 11 * 0.64), 50])


def test_either_camera_can_find_a_person_and_both_are_surer():
    rgb, aux = (
        found([0, 0, 10, 30, 0.99], [50, 0, 60, 30, 0.99]),
        found([0, 0, 10, 30, 0.99], [90, 0, 99, 30, 0.99]),
    )
    people = of_both_cameras(rgb, aux)
    assert people.boxes[:, 0].tolist() == [0, 90, 50]
    assert people.scores.min() > PeoplePredictor.threshold
    assert len(of_both_cameras(Found.nobody(), Found.nobody()).scores) == 0


def test_the_top_half_that_rgb_sees_is_not_a_second_person():
    people = of_both_cameras(found([0, 0, 30, 40, 0.99]), found([0, 0, 30, 100, 0.99]))
    assert (people.scores > 0.2).sum() == 1


def test_a_box_without_thermal_contrast_needs_a_surer_score():
    frame = np.full((60, 80, 3), 20, np.uint8)
    frame[10:50, 10:20] = 200
    people = doubting_the_faint(
        found([60, 5, 75, 55, 0.99], [40, 5, 55, 55, 0.8], [5, 5, 25, 55, 0.8]), frame
    )
    np.testing.assert_allclose(people.scores, [0.99**4, 0.8, 0.8**4])


def test_windows_go_to_small_people_and_cover_a_crowd():
    assert not windows_for(found([100, 100, 150, 300, 0.9]), (480, 640), 2.5)
    ((left, top, right, bottom),) = windows_for(found([600, 440, 615, 480, 0.9]), (480, 640), 2.5)
    assert (right - left, bottom - top, right, bottom) == (256, 192, 640, 480)
    crowd = found(*([x, y, x + 20, y + 80, 0.9] for x in range(0, 620, 30) for y in range(0, 400, 90)))
    assert len(windows_for(crowd, (480, 640), 2.5)) > 4


def test_boxes_from_zoomed_and_mirrored_looks_come_back_in_the_frames_pixels():
    image, widths = np.zeros((480, 640, 3), np.uint8), []
    image[20:50, 30:42] = 255

    def detect(part):
        x, y, width, height = cv2.boundingRect(part[..., 0].copy())
        widths.append(part.shape[1])
        shares = np.array([x, y, x + width, y + height]) / np.tile(part.shape[1::-1], 2)
        return found([*shares, 0.3 if len(part) == 480 else 0.9])

    people = search(image, detect, 1.0, thermal=False)
    assert widths == [640, 256, 320]
    np.testing.assert_allclose(people.boxes, [[30, 20, 42, 50]])
    np.testing.assert_allclose(people.scores, [0.7])


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_warm_people_become_dark_on_light(dtype):
    frame = np.full((60, 80, 3), 20, dtype)
    frame[10:50, 30:50] = 60
    picture = as_photograph(frame, 2.0)
    assert (picture[30, 40] == 0).all() and (picture[5, 5] > 254).all()


def test_a_path_called_people_wins(tiny_detector, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "people").mkdir()
    with pytest.raises(rgbt_jax.InputError, match="For the ready model, rename"):
        rgbt_jax.load("people")
    shutil.copy(tiny_detector / "model.safetensors", "people")
    assert rgbt_jax.load("people", f"{runs.TINY}:detect").provenance["data"] == "generated"


def test_it_finds_people_in_smoke_and_nobody_before_they_come(real_data, tmp_path, capsys):
    folder = real_data / "cameras/video_smoke"
    frames = [videos.read(folder / name) for name in ("rgb.mp4", "thermal.mp4")]
    empty, peopled = ([each[index].to_ndarray(format="rgb24") for each in frames] for index in (65, 570))
    model = rgbt_jax.load("people")
    assert model.predict(*empty).count == 0
    assert model.predict(*peopled).count == 2
    assert main(["export", "people", f"--out={tmp_path / 'people.onnx'}"]) == 1
    assert "cannot be exported" in capsys.readouterr().err
