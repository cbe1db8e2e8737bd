"""Folders with one camera, with frames that lack a partner, and with cameras that no word names."""

import cv2
import numpy as np
import pytest

from rgbt_jax.cameras.cameras import Cameras
from rgbt_jax.datasets.dataset import open_dataset
from rgbt_jax.datasets.folders.pairing import pair_paths
from rgbt_jax.datasets.folders.single_paths import holds_both_cameras
from rgbt_jax.errors import InputError
from tests import trees

RGB, GREY = trees.frames(2)
WIDE = GREY.astype(np.uint16) + 7000
ROW = "0 .5 .5 .25 .5\n"
BOX = [[48, 24, 80, 72]]


def folder(root, files):
    for name, content in files.items():
        trees.save(root / name, content)
    return root


def whole(root, **options):
    return open_dataset("auto", str(root), hold_out=False, **options)


@pytest.mark.parametrize(
    ("image", "pixels", "only", "scaling"),
    [
        ("rgb/a.png", RGB, "rgb", "eight_bit"),
        ("images/a.png", GREY, "rgb", "eight_bit"),
        ("images/a.png", WIDE, "aux", "stretch"),
        ("a_T.png", GREY, "aux", "eight_bit"),
        ("depth/a.png", WIDE, "aux", "depth"),
    ],
)
def test_one_camera_is_a_dataset_with_black_for_the_other(tmp_path, image, pixels, only, scaling):
    dataset = whole(folder(tmp_path / "data", {image: pixels, "labels/a.txt": ROW}))
    example = dataset.splits["all"][0]
    assert (dataset.cameras.only, dataset.cameras.scaling) == (only, scaling)
    assert (example.rgb.any(), example.aux.any()) == (only == "rgb", only == "aux")
    assert example.labels.missing == {"rgb": "aux", "aux": "rgb"}[only]
    np.testing.assert_allclose(example.labels.boxes.xyxy, BOX)


def test_the_roots_own_name_can_give_the_camera(tmp_path):
    assert whole(folder(tmp_path / "thermal/val", {"a.png": GREY, "a.txt": ROW})).cameras.only == "aux"


def test_a_trained_model_decides_an_unnamed_camera_and_refuses_the_other_one(tmp_path):
    root = folder(tmp_path / "data", {"a.png": GREY, "a.txt": ROW})
    assert whole(root, cameras=Cameras(only="aux")).splits["all"].labels[0].missing == "rgb"
    root = root.rename(tmp_path / "thermal")
    assert whole(root, cameras=Cameras(only="rgb", unnamed=True)).splits["all"][0].rgb.any()
    with pytest.raises(InputError, match="trained on RGB images alone"):
        whole(root, cameras=Cameras(only="rgb"))


def test_a_lone_thermal_frame_takes_the_size_that_its_partner_would_have(tmp_path):
    small = GREY[::2, ::2]
    files = {
        "rgb/a.png": RGB,
        "thermal/a.png": small,
        "thermal/b.png": small,
        "thermal/unlabelled.png": small,
    }
    dataset = whole(folder(tmp_path, files | {"points.csv": "image,x,y\na,100,80\nb,100,80\n"}))
    pair, lone = dataset.splits["all"][0], dataset.splits["all"][1]
    assert (dataset.cameras.only, lone.labels.missing, len(dataset.unlabelled)) == ("", "rgb", 0)
    np.testing.assert_array_equal(lone.aux, pair.aux)
    assert lone.labels.points.tolist() == [[100, 80]] and not lone.rgb.any()


def test_folders_of_the_same_names_are_refused_until_the_keys_say_what_they_are(tmp_path):
    root = folder(tmp_path / "data", {"val/one/a.png": RGB, "val/one/a.txt": ROW, "val/two/a.png": GREY})
    with pytest.raises(InputError, match=r"data\.rgb_folder and data\.aux_folder"):
        whole(root)
    example = whole(root, rgb_folder="one", aux_folder="two").splits["val"][0]
    assert example.labels.id == "a" and (example.rgb == RGB).all() and (example.aux[..., 0] == GREY).all()
    recordings = whole(root, aux_folder=".")
    assert (recordings.cameras.only, recordings.unlabelled.labels[0].id) == ("aux", "two/a")
    with pytest.raises(InputError, match="aux_folder is three"):
        whole(root, rgb_folder="one", aux_folder="three")


def test_a_second_camera_under_an_unknown_word_does_not_drop_out(tmp_path):
    root = folder(tmp_path, {"rgb/a.png": RGB, "heat/a.png": GREY, "labels/a.txt": ROW})
    with pytest.raises(InputError, match=r"heat/a\.png.*data\.aux_folder"):
        whole(root)
    assert whole(root, aux_folder="heat").splits["all"][0].aux.any()
    assert whole(root, rgb_folder="rgb").cameras.only == "rgb"


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_a_fourth_channel_is_the_second_camera_unless_it_is_transparency(tmp_path, suffix):
    image = tmp_path / f"data/images/a.{suffix}"
    # As in MFNet, a mask of the same name lies among the labels.
    files = {image: np.dstack([RGB, GREY]), "labels/a.txt": ROW, "labels/a.png": GREY // 200}
    dataset = whole(folder(tmp_path / "data", files))
    example = dataset.splits["all"][0]
    assert (example.rgb == RGB).all() and (example.aux[..., 0] == GREY).all() and not dataset.cameras.only
    assert pair_paths(image.parent, image.parent) == [("a", image, image)] and holds_both_cameras(image)
    trees.save(image, np.dstack([RGB, np.where(GREY > 200, 0, 255).astype(np.uint8)]))
    assert whole(tmp_path / "data").cameras.only == "rgb" and not holds_both_cameras(image.parent)


@pytest.mark.parametrize(("brightest", "white"), [(4000, 4095), (6000, 65535)])
def test_wide_rgb_frames_share_one_scale(tmp_path, brightest, white):
    for name, level in (("a", 200), ("b", brightest)):
        cv2.imwrite(tmp_path / f"{name}_rgb.png", np.full((8, 8, 3), level, np.uint16))
    assert whole(tmp_path).unlabelled[0].rgb[0, 0, 0] == pytest.approx(200 * 255 / white)


def test_flirs_aligned_set_is_read_without_its_drawn_copies(tmp_path):
    files = {"align_train.txt": "FLIR_1_PreviewData\n", "align_validation.txt": "FLIR_2_PreviewData\n"}
    for name in ("FLIR_1", "FLIR_2"):
        files |= {f"JPEGImages/{name}_RGB.jpg": RGB, f"JPEGImages/{name}_PreviewData.jpeg": GREY}
        files |= {f"AnnotatedImages/{name}_PreviewData.jpeg": RGB, f"Annotations/{name}_PreviewData.txt": ROW}
    splits = whole(folder(tmp_path, files)).splits
    assert {name: [item.id for item in split.labels] for name, split in splits.items()} == {
        "train": ["FLIR_1"],
        "val": ["FLIR_2"],
    }


def test_labels_with_the_thermal_images_name_are_in_its_pixels(tmp_path):
    point = "<annotation><object><name>person</name><point><x>9</x><y>5</y></point></object></annotation>"
    files = {"Train/RGB/1.jpg": RGB, "Train/Infrared/1R.jpg": GREY[::2, ::2], "Train/GT_/1R.xml": point}
    assert whole(folder(tmp_path, files)).splits["train"].labels[0].points.tolist() == [[18, 10]]


@pytest.mark.parametrize("label", [f"my-a_png.rf.{'c4' * 16}.txt", "0fa3c9d1-my_a.txt", "GT_my a.txt"])
def test_a_label_file_that_a_tool_renamed_finds_its_image(tmp_path, label):
    root = folder(tmp_path, {"rgb/my a.png": RGB, "thermal/my a.png": GREY, f"labels/{label}": ROW})
    np.testing.assert_allclose(whole(root).splits["all"].labels[0].boxes.xyxy, BOX)


def test_labels_for_djis_zoom_lens_are_not_put_on_the_wide_view(tmp_path, caplog):
    files = {"DJI_0001_W.JPG": RGB, "DJI_0001_Z.JPG": RGB, "DJI_0001_T.JPG": GREY, "DJI_0001_Z.txt": ROW}
    assert not whole(folder(tmp_path, files)).splits and "DJI_0001_Z.txt gives no labels" in caplog.text


def test_a_pair_that_roboflow_put_into_two_splits_is_refused(tmp_path):
    places = ("rgb/train/a", "thermal/train/a", "rgb/train/b", "thermal/valid/b")
    files = {f"{place}_jpg.rf.{number:032x}.jpg": GREY for number, place in enumerate(places)}
    with pytest.raises(InputError, match="a pair in two splits"):
        whole(folder(tmp_path, files))
