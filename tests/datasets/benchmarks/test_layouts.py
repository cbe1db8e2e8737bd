import json
import os
import shutil

import numpy as np
import pytest

from rgbt_jax.datasets import sources
from rgbt_jax.datasets.dataset import open_dataset
from rgbt_jax.errors import InputError
from rgbt_jax.labels.kaist_files import read_test_labels
from rgbt_jax.metrics.protocols import BENCHMARKS as PROTOCOLS
from tests import trees


def surveyed(name, root, **options):
    return sources.survey_benchmark(sources.BENCHMARKS[name], root, root.parent / "unpacked", **options)


def labels_by_id(survey):
    return {entry.labels.id: entry.labels for entry in survey.entries()}


def counted(name, entries):
    return sum(PROTOCOLS[name].bounds.counted(entry.labels.boxes).sum() for entry in entries)


def link_all(source, paths):
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        os.link(source, path)


def test_rgbt_cc_has_lighting_and_names_what_is_missing(tmp_path):
    root = trees.rgbt_cc(tmp_path / "any name")
    for path in (root / "train/1003_T.jpg", *root.glob("val/1012_*")):
        path.unlink()
    survey = surveyed("rgbt_cc", root)
    warnings = " ".join(survey.warnings)
    assert survey.partial and "train has 3 of 1030, val has 1 of 200, test has 2 of 800" in warnings
    assert "1003_T.jpg" in warnings and "1012_RGB.jpg" in warnings
    assert [entry.labels.lighting for entry in survey.splits["train"]] == ["bright", "bright", "dark"]


def test_a_preprocessed_rgbt_cc_is_refused(tmp_path):
    for path in list(trees.rgbt_cc(tmp_path).rglob("*_GT.json")):
        path.rename(path.with_suffix(".npy"))
    with pytest.raises(InputError, match="raw download"):
        open_dataset("auto", str(tmp_path))


def test_two_copies_under_one_root_are_refused(tmp_path):
    shutil.copytree(trees.rgbt_cc(tmp_path / "a"), tmp_path / "b")
    assert "two copies" in surveyed("rgbt_cc", tmp_path).errors[0]


def test_portrait_sample_1213_keeps_its_35_people_on_their_pixels(tmp_path, real_data):
    root = trees.rgbt_cc(tmp_path / "source")
    shutil.copy(real_data / "rgbt_cc/1213_GT.json", root / "test")
    points = np.array(json.loads((root / "test/1213_GT.json").read_text())["points"])
    image = np.zeros((640, 480, 3), np.uint8)
    for x, y in points.astype(int):
        image[max(0, y - 2) : y + 3, max(0, x - 2) : x + 3] = 255
    trees.save_on_its_side(root / "test/1213_RGB.jpg", image)
    trees.save(root / "test/1213_T.jpg", image)
    example = open_dataset("rgbt_cc", str(root), data_dir=str(tmp_path / "built")).splits["test"][2]
    x, y = example.labels.points.astype(int).T
    assert example.labels.id == "1213" and len(x) == 35
    assert example.rgb[y, x].min() > 200 and example.aux[y, x].min() > 200


def test_shanghaitech_test_points_are_truncated_centres_of_small_integers(tmp_path):
    root = trees.shanghaitech_rgbd(tmp_path, size=(200, 250))
    boxes = np.array([[200, 150, 241, 191]], np.uint8)
    trees.save(root / "test_data/test_bbox_anno/BBOX_0000.mat", {"bbox": boxes})
    trees.save(root / "test_data/test_bbox_anno/BBOX_0001.mat", {"bbox": np.zeros((0, 0))})
    (root / "test_data/test_bbox_anno").rename(root / "test_data/test_bbox")
    survey = surveyed("shanghaitech_rgbd", root)
    assert [entry.labels.points.tolist() for entry in survey.splits["test"]] == [[[220, 170]], []]
    assert "IMG_0005.png to IMG_1192.png" in " ".join(survey.warnings)


@pytest.mark.parametrize("content", ["", "MATLAB 5.0" * 30, {"other": 1}, {"point": np.ones((2, 3))}])
def test_a_bad_mat_file_is_named(tmp_path, content):
    trees.save(trees.shanghaitech_rgbd(tmp_path) / "train_data/train_gt/GT_0001.mat", content)
    (error,) = surveyed("shanghaitech_rgbd", tmp_path).errors
    assert "GT_0001.mat" in error


@pytest.mark.parametrize("flat", [False, True])
def test_kaist_trains_on_paired_labels_and_tests_on_improved_ones(tmp_path, flat):
    survey = surveyed("kaist", trees.kaist(tmp_path, flat=flat))
    assert [entry.labels.id for entry in survey.splits["test"]] == trees.KAIST_TEST
    for seed, frame in enumerate(trees.KAIST_TRAIN + trees.KAIST_TEST):
        labels, people = labels_by_id(survey)[frame], trees.people(seed)
        np.testing.assert_array_equal(labels.boxes.xyxy, [*people, [120, 4, 150, 44]])
        assert labels.boxes.ignore.tolist() == labels.boxes.occlusion.tolist() == [0] * len(people) + [1]
        assert labels.lighting == ("night" if frame[:5] in ("set03", "set09") else "day")
        if frame in trees.KAIST_TRAIN:
            np.testing.assert_array_equal(labels.aux_boxes.xyxy[:-1, 0], people[:, 0] + 2)


@pytest.mark.parametrize(
    "box",
    ["<x>10</x><y>20</y><w>30</w><h>60</h>", "<xmin>10</xmin><ymin>20</ymin><xmax>40</xmax><ymax>80</ymax>"],
)
def test_kaist_with_only_its_xml_says_what_it_lacks(tmp_path, box):
    root = trees.kaist(tmp_path)
    for name in (
        "kaist-paired",
        "sanitized_annotations",
        "annotations_KAIST_test_set",
        "kaist-cvpr15/annotations",
    ):
        shutil.rmtree(root / name)
    for frame in trees.KAIST_TRAIN + trees.KAIST_TEST:
        name = "cyclist" if frame == trees.KAIST_TRAIN[0] else "person"
        text = (
            f"<annotation><object><name>{name}</name><bndbox>{box}</bndbox><occlusion>1</occlusion></object>"
        )
        trees.save(root / f"kaist-cvpr15/annotations-xml-new/{frame}.xml", text + "</annotation>")
    survey = surveyed("kaist", root)
    assert sorted(labels_by_id(survey)) == trees.KAIST_TRAIN[1:] + trees.KAIST_TEST
    boxes = survey.splits["test"][0].labels.boxes
    assert (boxes.xyxy.tolist(), boxes.occlusion.tolist()) == ([[10, 20, 40, 80]], [1])
    assert all(
        words in " ".join(survey.warnings) for words in ("every second frame", "not the improved ones")
    )


def test_kaist_takes_a_list_of_training_frames_and_refuses_test_frames_in_it(tmp_path):
    root, frames = trees.kaist(tmp_path / "source"), tmp_path / "mine.txt"
    frames.write_text("\n".join(trees.KAIST_TRAIN[:3]))
    survey = surveyed("kaist", root, train_frames=str(frames))
    assert sorted(labels_by_id(survey)) == trees.KAIST_TRAIN[:3] + trees.KAIST_TEST
    frames.write_text(trees.KAIST_TEST[0])
    assert "of a test set" in surveyed("kaist", root, train_frames=str(frames)).errors[0]


@pytest.mark.parametrize("release", ["KAIST_annotation.json", "annotations_KAIST_test_set.tar.gz"])
def test_the_real_kaist_labels_count_1455_boxes(tmp_path, real_data, release):
    root = shutil.copytree(real_data / "kaist/lists", tmp_path / "source")
    root.chmod(0o755)
    shutil.copy(real_data / "kaist/labels" / release, root)
    frames = (root / "test-all-20.txt").read_text().split()
    names = [f"{frame.replace('/', '_')}_{camera}.png" for frame in frames for camera in ("visible", "lwir")]
    link_all(
        trees.save(tmp_path / "blank.png", np.zeros((512, 640), np.uint8)), [root / name for name in names]
    )
    survey = surveyed("kaist", root)
    test = survey.splits["test"]
    assert [entry.labels.id for entry in test] == frames
    assert (counted("kaist", test), counted("kaist", test[:1455])) == (1455, 989)
    assert "not the improved ones" not in " ".join(survey.warnings)


def test_cvc14_pairs_by_stem_and_keeps_each_cameras_boxes(tmp_path):
    root = trees.cvc14(tmp_path)
    folder = root / "CVC-14/Day/Visible"
    for part in ("Train", "NewTest"):
        trees.save(
            folder / part / "Annotations/2014_05_04_15_00_00_100000_.txt", "97 101 18 52 0 0 0 0 0 1 0\n"
        )
    labels = labels_by_id(survey := surveyed("cvc14", root))
    assert len(labels) == 14 and "2014_05_04_00_00_00_000000.tif" in " ".join(survey.warnings)
    for part, ignored in (("Train", True), ("NewTest", False)):
        first = labels[f"Day/Visible/{part}/FramesPos/2014_05_04_15_00_00_100000_"]
        assert (first.boxes.xyxy.tolist(), first.boxes.ignore.tolist()) == ([[87, 74, 105, 126]], [ignored])
        assert len(first.aux_boxes.xyxy) == 0
    night = labels["Night/Visible/Train/FramesPos/2014_05_04_23_02_00_100000"]
    np.testing.assert_array_equal(night.boxes.xyxy, trees.people(2))
    assert (len(night.aux_boxes.xyxy), night.lighting) == (2, "night")
    assert len(labels["Day/Visible/Train/FramesNeg/000001"].points) == 0
    assert [len(entry.labels.points) > 0 for entry in survey.splits["val"]] == [True, True]


def test_a_cvc14_frame_of_another_size_is_stretched(tmp_path):
    for path in trees.cvc14(tmp_path).glob("CVC-14/Day/FIR/NewTest/FramesPos/*.tif"):
        trees.save(path, np.full((80, 128), 99, np.uint8))
    example = open_dataset("auto", str(tmp_path)).splits["test"][1]
    assert example.aux.shape == (96, 128, 3) and np.median(example.aux) == 99
    np.testing.assert_allclose(
        example.labels.aux_boxes.xyxy, trees.people(1)[:1] * [1, 1.2, 1, 1.2], rtol=1e-6
    )


def test_the_real_cvc14_labels_count_2917_boxes_and_validation_is_apart_in_time(tmp_path, real_data):
    root, test = tmp_path / "source", read_test_labels(real_data / "cvc14/test_labels.json")
    train = (real_data / "cvc14/train_visible.txt").read_text().split()
    names = [*train, *(labels.id for labels in test)]
    blank = trees.save(tmp_path / "blank.tif", np.zeros((471, 640), np.uint8))
    link_all(
        blank, [root / name.replace("Visible", camera) for name in names for camera in ("Visible", "FIR")]
    )
    for name, boxes in (*((name, []) for name in train), *((item.id, item.boxes.xyxy) for item in test)):
        trees.save(
            root / name.replace("FramesPos", "Annotations").replace(".tif", ".txt"), trees.cvc_text(boxes)
        )
    survey = surveyed("cvc14", root)
    assert not survey.partial and counted("cvc14", survey.splits["test"]) == 2917
    assert counted("cvc14", [e for e in survey.splits["test"] if e.labels.lighting == "day"]) == 1697
    val = survey.splits["val"]
    assert 180 < len(val) < 540 and {entry.labels.lighting for entry in val} == {"day", "night"}
    assert not {entry.recording for entry in val} & {entry.recording for entry in survey.splits["train"]}
