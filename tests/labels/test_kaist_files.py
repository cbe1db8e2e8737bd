import json
import shutil

import numpy as np
import pytest

from rgbt_jax.errors import InputError
from rgbt_jax.labels.kaist_files import parse_bbgt, read_test_labels

HEADER = "% bbGt version=3\n"
FRAME = HEADER + "person 10 20 30 60 1 0 0 0 0 0 0\npeople -4 5 50 40 0 0 0 0 0 0 0\n"


def test_bbgt_gives_corners_and_ignores_all_but_person():
    boxes = parse_bbgt(FRAME, "a.txt")
    assert boxes.xyxy.tolist() == [[10, 20, 40, 80], [-4, 5, 46, 45]]
    assert boxes.ignore.tolist() == [False, True]
    assert boxes.occlusion.tolist() == [1, 0]
    assert parse_bbgt(HEADER, "a.txt").xyxy.shape == (0, 4)


@pytest.mark.parametrize(
    "line", ["person 1 2 3", "person 1 2 -3 4 0", "person nan 2 3 4 0", "person 1 2 3 4 7"]
)
def test_a_bad_line_is_named(line):
    with pytest.raises(InputError, match=r"a\.txt, line 2"):
        parse_bbgt(HEADER + line, "a.txt")


@pytest.mark.parametrize("form", ["folder", "zip", "gztar"])
def test_folders_and_archives_come_in_list_order_with_their_lighting(tmp_path, form):
    path = tmp_path / "labels"
    (path / "set06/V001").mkdir(parents=True)
    (path / "set09_V000_I00019.txt").write_text(HEADER)
    (path / "set06/V001/I00039.txt").write_text(FRAME, encoding="utf-8-sig", newline="\r\n")
    (path / "._set09_V000_I00019.txt").write_bytes(b"\0\5\26\7")
    (path / "readme.txt").write_text("About these labels")
    labels = read_test_labels(path if form == "folder" else shutil.make_archive(path, form, path))
    assert [(frame.id, frame.lighting, len(frame.boxes.xyxy)) for frame in labels] == [
        ("set06/V001/I00039", "day", 2),
        ("set09/V000/I00019", "night", 0),
    ]


def test_two_releases_in_one_folder_are_refused(tmp_path):
    for release in ("original", "improved"):
        (tmp_path / release).mkdir()
        (tmp_path / release / "set06_V000_I00019.txt").write_text(FRAME)
    with pytest.raises(InputError, match="two label files"):
        read_test_labels(tmp_path)


@pytest.mark.parametrize(
    "content", ["", "[]", json.dumps({"images": [{"id": 1}]}), json.dumps({"images": []})]
)
def test_json_of_another_kind_is_refused(tmp_path, content):
    (tmp_path / "other.json").write_text(content)
    with pytest.raises(InputError, match=r"other\.json is not a label file"):
        read_test_labels(tmp_path / "other.json")


def test_both_forms_of_the_real_labels_agree_and_follow_the_test_list(real_data):
    from_json = read_test_labels(real_data / "kaist/labels/KAIST_annotation.json")
    from_text = read_test_labels(real_data / "kaist/labels/annotations_KAIST_test_set.tar.gz")
    assert [frame.id for frame in from_text] == (
        real_data / "kaist/lists/test-all-20.txt"
    ).read_text().split()
    for first, second in zip(from_json, from_text, strict=True):
        assert first.id == second.id
        np.testing.assert_equal(vars(first.boxes), vars(second.boxes))
