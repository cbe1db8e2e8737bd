import pytest

from rgbt_jax.datasets.folders.pairing import pair_paths
from rgbt_jax.errors import InputError
from tests import trees


def touch(root, *names):
    for name in names:
        trees.save(root / name, "")


def paired(rgb, aux):
    return [(name, first.name, second.name) for name, first, second in pair_paths(rgb, aux)]


def test_a_missing_file_shifts_no_pair_and_is_named(tmp_path, caplog):
    touch(tmp_path, "a/1.jpg", "a/2.jpg", "a/10.JPG", "a/._1.jpg", "a/Thumbs.db", "b/2.png", "b/10.tiff")
    assert paired(tmp_path / "a", tmp_path / "b") == [("2", "2.jpg", "2.png"), ("10", "10.JPG", "10.tiff")]
    assert "a/1.jpg" in caplog.text and "._1" not in caplog.text


def test_camera_marks_are_dropped_in_one_folder_in_two_and_from_two_files(tmp_path):
    touch(tmp_path, "both/7_RGB.jpg", "both/7_T.jpg", "a/rgb_7.png", "b/ir_7.png")
    assert paired(tmp_path / "both", tmp_path / "both") == [("7", "7_RGB.jpg", "7_T.jpg")]
    assert paired(tmp_path / "a", tmp_path / "b") == [("7", "rgb_7.png", "ir_7.png")]
    assert paired(tmp_path / "both/7_RGB.jpg", tmp_path / "both/7_T.jpg")[0][0] == "7"


def test_equal_names_keep_an_ending_that_looks_like_a_mark(tmp_path):
    touch(tmp_path, "a/x_d.png", "a/x_t.png", "b/x_d.png", "b/x_t.png")
    assert [pair[0] for pair in paired(tmp_path / "a", tmp_path / "b")] == ["x_d", "x_t"]


def test_subfolders_keep_equal_names_apart(tmp_path):
    touch(tmp_path, "a/yard/1.png", "a/gate/1.png", "b/yard/1.png", "b/gate/1.png")
    pairs = pair_paths(tmp_path / "a", tmp_path / "b")
    assert [(name, aux.parent.name) for name, _, aux in pairs] == [("gate/1", "gate"), ("yard/1", "yard")]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a/1.jpg", "a/1.png", "b/1.png"], "Keep one"),
        (["a/1.jpg", "b/2.jpg"], "same name"),
        (["a/1.jpg", "b"], "two files or two folders"),
        (["a/1.jpg"], "does not exist"),
    ],
)
def test_what_cannot_be_paired_says_why(tmp_path, names, message):
    touch(tmp_path, *names)
    with pytest.raises(InputError, match=message):
        pair_paths(tmp_path / "a", tmp_path / "b")
