import json
import shutil

import numpy as np
import pytest

from rgbt_jax.cameras.cameras import Cameras
from rgbt_jax.cameras.rig import Rig
from rgbt_jax.datasets.dataset import open_dataset
from rgbt_jax.errors import InputError
from tests import trees


def whole(root, **options):
    return open_dataset("auto", str(root), hold_out=False, **options)


def ids(split):
    return [labels.id for labels in split.labels]


@pytest.mark.parametrize(
    ("rgb", "aux", "labels", "split"),
    [
        ("Visible/{}.png", "INFRARED/{}.tif", "labels/{}.txt", "all"),
        ("vi/train/{}.png", "ir/train/{}.png", "labels/train/{}.txt", "train"),
        ("Valid/RGB/images/{}.png", "Valid/lwir/images/{}.bmp", "Valid/RGB/labels/{}.txt", "val"),
        ("images_rgb_test/{}.png", "images_thermal_test/{}.png", "labels/{}.txt", "test"),
        ("images/{}.png", "thermal/{}.png", "images/{}.txt", "all"),
        ("{}_RGB.png", "{}_T.png", "{}_RGB.txt", "all"),
        ("train/{}_RGB.png", "train/{}_T.png", "train/{}.txt", "train"),
        ("yard_color/{}-color.png", "yard_depth/{}-depth.png", "labels/{}.txt", "all"),
    ],
)
def test_the_usual_layouts_pair_each_frame_with_its_own_labels(tmp_path, rgb, aux, labels, split):
    for seed in range(3):
        contents = (*trees.frames(seed), trees.yolo_text(trees.people(seed)))
        for pattern, content in zip((rgb, aux, labels), contents, strict=True):
            trees.save(tmp_path / pattern.format(seed), content)
    dataset = whole(tmp_path)
    assert list(dataset.splits) == [split] and len(dataset.splits[split]) == 3
    for seed in range(3):
        example = dataset.splits[split][seed]
        np.testing.assert_array_equal(example.rgb, trees.frames(seed)[0])
        np.testing.assert_array_equal(example.aux[..., 0], trees.frames(seed)[1])
        np.testing.assert_allclose(example.labels.boxes.xyxy, trees.people(seed), atol=1e-3)


def test_deleting_an_image_shifts_no_pair(tmp_path, caplog):
    (trees.own_folder(tmp_path, 4) / "thermal/frame1.png").unlink()
    split = whole(tmp_path).splits["all"]
    assert [item.missing for item in split.labels] == ["", "aux", "", ""] and not split[1].aux.any()
    np.testing.assert_array_equal(split[2].aux[..., 0], trees.frames(2)[1])
    assert ids(whole(tmp_path, holdout="last").splits["all"]) == ["frame0", "frame2", "frame3"]
    assert "rgb/frame1.png has no partner" in caplog.text


def test_labels_stay_in_their_split_and_recording_when_names_repeat(tmp_path):
    for count, folder in enumerate(("train/yard", "train/gate", "val/yard"), 1):
        trees.own_folder(tmp_path / folder, 1)
        trees.save(tmp_path / folder / "labels/frame0.txt", "0 .5 .5 .1 .1\n" * count)
    shutil.rmtree(tmp_path / "train/yard/rgb")
    splits = whole(tmp_path).splits
    counts = {name: [(item.id, len(item.points)) for item in split.labels] for name, split in splits.items()}
    assert counts == {"train": [("gate/frame0", 2), ("yard/frame0", 1)], "val": [("yard/frame0", 3)]}


def test_nobody_there_is_not_the_same_as_not_labelled(tmp_path):
    trees.own_folder(tmp_path, 3)
    (tmp_path / "labels/frame0.txt").write_text("")
    (tmp_path / "labels/frame1.txt").unlink()
    dataset = whole(tmp_path)
    assert ids(dataset.splits["all"]) == ["frame0", "frame2"] and ids(dataset.unlabelled) == ["frame1"]
    assert dataset.splits["all"].labels[0].boxes.xyxy.shape == (0, 4)


def test_validation_is_the_last_stretch_of_one_recording(tmp_path):
    splits = open_dataset("folder", str(trees.own_folder(tmp_path, 20))).splits
    assert ids(splits["val"]) == ["frame17", "frame18", "frame19"] and len(splits["train"]) == 17


def test_validation_is_whole_recordings_where_there_are_several(tmp_path):
    for number in range(7):
        trees.own_folder(tmp_path / f"walk{number}", 2)
    splits = open_dataset("folder", str(tmp_path)).splits
    train, val = ({name.split("/")[0] for name in ids(splits[key])} for key in ("train", "val"))
    assert (len(train), len(val)) == (6, 1) and not train & val


def test_the_fingerprint_follows_the_content_and_not_the_place(tmp_path):
    root = trees.own_folder(tmp_path / "first", 2)
    for seed in range(2):
        (root / f"rgb/frame{seed}.png").unlink()
        trees.save(root / f"rgb/frame{seed}.bmp", trees.frames(seed)[0])
    before = sorted(root.rglob("*"))
    prints = [whole(root).fingerprint]
    assert sorted(root.rglob("*")) == before
    moved = shutil.copytree(root, tmp_path / "second", copy_function=shutil.copy)
    assert whole(moved).fingerprint == prints[0]
    trees.save(moved / "rgb/frame0.bmp", trees.frames(5)[0])  # of the same length
    prints.append(whole(moved).fingerprint)
    trees.save(moved / "labels/frame0.txt", "")
    assert len({*prints, whole(moved).fingerprint}) == 3


def test_labels_drawn_on_the_second_camera_go_through_the_rig(tmp_path):
    trees.save(tmp_path / "rgb/a.png", trees.frames(0)[0])
    trees.save(tmp_path / "thermal/a.png", np.zeros((50, 50), np.uint8))
    shape = {"label": "person", "shape_type": "rectangle", "points": [[10, 10], [20, 30]]}
    trees.save(tmp_path / "labels/a.json", {"shapes": [shape], "imageHeight": 50, "imageWidth": 50})
    with pytest.raises(InputError, match="rgbt align"):
        whole(tmp_path)
    rig = Rig.of(np.array([[2, 0, 14], [0, 2, -2], [0, 0, 1]]), trees.SIZE, (50, 50))
    (tmp_path / "rig.json").write_text(json.dumps(rig.to_json()))
    for options in ({"rig": str(tmp_path / "rig.json")}, {"cameras": Cameras(rig=rig)}):
        dataset = whole(tmp_path, **options)
        assert dataset.cameras.rig == rig
        np.testing.assert_allclose(dataset.splits["all"][0].labels.boxes.xyxy, [[34, 18, 54, 58]])


def test_depth_is_known_by_its_folder_and_a_models_cameras_are_kept(tmp_path):
    trees.save(tmp_path / "rgb/a.png", trees.frames(0)[0])
    trees.save(tmp_path / "depth/a.png", np.full(trees.SIZE, 4000, np.uint16))
    assert whole(tmp_path).cameras.scaling == "depth"
    assert whole(tmp_path, cameras=Cameras("stretch")).cameras == Cameras("stretch")


def test_a_link_back_up_the_tree_is_not_followed(tmp_path):
    (trees.own_folder(tmp_path, 2) / "rgb/again").symlink_to(tmp_path)
    assert len(whole(tmp_path).splits["all"]) == 2


def test_a_folder_without_pairs_says_how_to_name_them(tmp_path):
    trees.save(tmp_path / "rgb/a.png", trees.frames(0)[0])
    trees.save(tmp_path / "thermal/b.png", trees.frames(0)[1])
    with pytest.raises(InputError, match=r"rgb/ and thermal/.*rgb/a\.png"):
        whole(tmp_path)


def test_msrs_opens_as_it_stands(real_data):
    splits = open_dataset("folder", str(real_data / "msrs")).splits
    counts = {
        name: (len(split), sum(len(item.points) for item in split.labels)) for name, split in splits.items()
    }
    assert counts == {"train": (246, 932), "val": (47, 95)}
    assert {item.lighting for item in splits["train"].labels} == {"day", "night"}
    assert sum(len(item.points) for item in whole(real_data / "msrs/val").splits["all"].labels) == 95
