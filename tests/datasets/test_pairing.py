import pytest

from rgbt_jax.datasets.folders.pairing import pair_paths
from rgbt_jax.datasets.folders.single_paths import single_paths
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


@pytest.mark.parametrize(
    ("rgb", "aux", "name"),
    [
        (f"7_jpg.rf.{'a1' * 16}.jpg", f"7_png.rf.{'b2' * 16}.jpg", "7"),
        ("0fa3c9d1-7.jpg", "91827364-7_T.jpg", "7"),
        ("FLIR_07_RGB.jpg", "FLIR_07_PreviewData.jpeg", "FLIR_07"),
        ("7.jpg", "7R.jpg", "7"),
        ("DJI_0007_W.JPG", "DJI_0007_T.JPG", "DJI_0007"),
        ("DJI_20240501105959_0007_V.JPG", "DJI_20240501110000_0007_T.JPG", "DJI_20240501105959_0007"),
    ],
)
def test_names_from_tools_and_cameras_pair(tmp_path, rgb, aux, name):
    touch(tmp_path, f"a/{rgb}", f"b/{aux}")
    assert paired(tmp_path / "a", tmp_path / "b") == [(name, rgb, aux)]


def test_a_dji_card_pairs_its_wide_lens_and_keeps_flights_apart(tmp_path, caplog):
    shots = ("DJI_20240501100000_0001", "DJI_20240502100000_0001")
    touch(tmp_path, *(f"{shot}_{lens}.JPG" for shot in shots for lens in "WZT"))
    assert paired(tmp_path, tmp_path) == [(shot, f"{shot}_W.JPG", f"{shot}_T.JPG") for shot in shots]
    assert "_Z.JPG" in caplog.text
    assert single_paths(tmp_path, rgb=True) == [(shot, tmp_path / f"{shot}_W.JPG") for shot in shots]


def test_subfolders_keep_equal_names_apart(tmp_path):
    touch(tmp_path, "a/yard/1.png", "a/gate/1.png", "b/yard/1.png", "b/gate/1.png")
    pairs = pair_paths(tmp_path / "a", tmp_path / "b")
    assert [(name, aux.parent.name) for name, _, aux in pairs] == [("gate/1", "gate"), ("yard/1", "yard")]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a/1.jpg", "a/1.png", "b/1.png"], "Keep one"),
        (["a/1.jpg", "b/2.jpg"], "same name"),
        (["a/20240501-1.jpg", "b/20240502-1.jpg"], "same name"),
        (["a/DJI_20240501100000_0001_V.JPG", "b/DJI_20240501100100_0001_T.JPG"], "same name"),
        ([f"a/1_jpg.rf.{'a' * 32}.jpg", f"a/1_jpg.rf.{'b' * 32}.jpg", "b/1.jpg"], "without augmentation"),
        (["a/1.jpg", "b"], "two files or two folders"),
        (["a/1.jpg"], "does not exist"),
    ],
)
def test_what_cannot_be_paired_says_why(tmp_path, names, message):
    touch(tmp_path, *names)
    with pytest.raises(InputError, match=message):
        pair_paths(tmp_path / "a", tmp_path / "b")
