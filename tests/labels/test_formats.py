"""One set of labels, spelled out in every format, must give one set of targets."""

import json
import unicodedata

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings

from rgbt_jax.datasets.dataset import open_dataset
from rgbt_jax.errors import InputError
from rgbt_jax.labels import marks
from tests import trees
from tests.damage import EDITS, damaged

BOXES = [[16, 12, 32, 60], [64, 24, 97, 72]]
POINTS = [[24, 36], [80.5, 48]]
NAME = "café"


def voc(*objects):
    boxes = "".join(
        f"<object><name>{name}</name>\n<bndbox><xmin>{left}</xmin><ymin>{top}</ymin><xmax>{right}</xmax>"
        f"<ymax>{bottom}</ymax></bndbox></object>\n"
        for name, (left, top, right, bottom) in objects
    )
    return f"<annotation><size><width>128</width><height>96</height></size>\n{boxes}</annotation>\n"


def labelme(kind, shapes):
    shapes = [{"label": "Person", "shape_type": kind, "points": points} for points in shapes]
    return json.dumps({"shapes": shapes, "imageHeight": 96, "imageWidth": 128}, indent=1)


def cvat(shapes):
    return (
        f'<annotations>\n<image name="x/{NAME}.png" width="128" height="96">{shapes}</image>\n'
        '<image name="empty.png" width="128" height="96"/></annotations>'
    )


def coco(scale=1, **extra):
    size = {"width": 128 * scale, "height": 96 * scale}
    boxes = scale * np.array([[16, 12, 16, 48], [64, 24, 33, 48], [0, 0, 9, 9]])
    images = [
        {"id": 5, "file_name": f"C:\\data\\{NAME}.jpg", **size},
        {"id": 0, "file_name": "empty.png", **size},
    ]
    annotations = [
        {"image_id": 5, "category_id": category, "bbox": box} | (extra if index == 0 else {})
        for index, (category, box) in enumerate(zip((0, 0, 3), boxes.tolist(), strict=True))
    ]
    categories = [{"id": 0, "name": "person"}, {"id": 3, "name": "car"}]
    return json.dumps({"images": images, "annotations": annotations, "categories": categories}, indent=1)


YOLO = "1 0.1875 0.375 0.125 0.5\n0 0.5 0.5 0.2 0.2\n1 0.62890625 0.5 0.2578125 0.5\n"
TABLE = f"image,x,y\n{NAME}.png,24,36\n{NAME}.png,80.5,48\nempty.png,,\n"
BOX_FORMATS = {
    "yolo": {f"{NAME}.txt": YOLO, "empty.txt": "", "classes.txt": "car\nperson\n"},
    "yolo with yaml": {f"{NAME}.txt": YOLO, "empty.txt": "", "data.yaml": "names:\n  0: car\n  1: person\n"},
    "yolo with decimal commas": {
        f"{NAME}.txt": YOLO.replace(".", ","),
        "empty.txt": "",
        "a.names": "car\nperson",
    },
    "coco": {"instances.json": coco()},
    "coco on larger copies": {"instances.json": coco(2)},
    "voc": {
        f"{NAME}.xml": voc(("person", BOXES[0]), ("dog", BOXES[0]), ("person", BOXES[1])),
        "empty.xml": voc(),
    },
    "labelme": {
        f"{NAME}.json": labelme("rectangle", [[[32, 60], [16, 12]], [[64, 24], [97, 72]]]),
        "empty.json": labelme("", []),
    },
    "cvat": {
        "annotations.xml": cvat(
            '<box label="person" xtl="16" ytl="12" xbr="32" ybr="60"/>'
            '<polygon label="person" points="64,24;97,30;70,72"/>'
        )
    },
    "table": {"a.csv": f"filename,xmin,ymin,xmax,ymax\n{NAME},16,12,32,60\n{NAME},64,24,97,72\nempty\n"},
}
POINT_FORMATS = {
    "labelme points": {
        f"{NAME}.json": labelme("point", [[p] for p in POINTS]),
        "empty.json": labelme("", []),
    },
    "cvat points": {"annotations.xml": cvat('<points label="person" points="24,36;80.5,48"/>')},
    "json points": {f"{NAME}_GT.json": json.dumps({"points": POINTS}), "empty_GT.json": '{"points": []}'},
    "csv": {"points.csv": TABLE},
    "csv with a title": {
        "points.csv": "Heads, June\n\n" + TABLE.replace("image,x,y", "File name, X (px), Y (px)")
    },
    "csv with semicolons": {"points.csv": TABLE.replace(",", ";").replace("80.5", "80,5")},
    "csv with quoted commas": {"points.csv": TABLE.replace("80.5", '"80,5"')},
    "csv without headings": {"points.csv": TABLE.split("\n", 1)[1]},
    "csv for each image": {f"{NAME}.csv": "id\ty\tx\n1\t36\t24\n2\t48\t80.5\n", "empty.csv": "x,y\n"},
}


def write(root, files, change=str):
    # The images are named as macOS names them, with the accent apart.
    for name in (unicodedata.normalize("NFD", NAME), "empty", "unseen"):
        for camera, image in zip(("rgb", "thermal"), trees.frames(0), strict=True):
            trees.save(root / camera / f"{name}.png", image)
    for name, text in files.items():
        trees.save(root / "labels" / name, change(text))


def read(root, **options):
    return open_dataset("folder", str(root), hold_out=False, **options).splits["all"].labels


def as_windows_saves_it(text):
    return "\ufeff" + text.replace("\n", "\r\n\r\n")


@pytest.mark.parametrize("change", [str, as_windows_saves_it])
@pytest.mark.parametrize("name", [*BOX_FORMATS, *POINT_FORMATS])
def test_every_format_gives_the_same_targets(tmp_path, name, change):
    write(tmp_path, (BOX_FORMATS | POINT_FORMATS)[name], change)
    labelled, empty = read(tmp_path)
    assert (labelled.id, empty.id, len(empty.points)) == (NAME, "empty", 0)
    np.testing.assert_allclose(labelled.points, POINTS)
    if name in BOX_FORMATS:
        np.testing.assert_allclose(labelled.boxes.xyxy, BOXES)
    assert (labelled.boxes is None) == (empty.boxes is None) == (name in POINT_FORMATS)


def test_a_crowd_region_is_ignored_rather_than_counted(tmp_path):
    write(tmp_path, {"a.json": coco(iscrowd=1)})
    labels = read(tmp_path)[0]
    assert labels.boxes.ignore.tolist() == [True, False] and labels.points.tolist() == POINTS[1:]


def test_classes_are_chosen_by_name_and_an_absent_one_lists_the_others(tmp_path, caplog):
    caplog.set_level("INFO", "rgbt_jax")
    write(tmp_path, {f"{NAME}.xml": voc(("pedestrian", BOXES[0]), ("dog", BOXES[0]), ("dog", BOXES[1]))})
    assert [len(read(tmp_path, classes=names)[0].points) for names in (["person"], ["Dog"])] == [1, 2]
    assert "do not count: 'dog' (2)" in caplog.text
    with pytest.raises(InputError, match="dog, pedestrian"):
        read(tmp_path, classes=["cat"])


def test_yolo_without_names_takes_class_0_and_says_so(tmp_path, caplog):
    write(tmp_path, {f"{NAME}.txt": YOLO, "README.txt": "Labelled in June."})
    assert len(read(tmp_path)[0].points) == 1 and "taking 0 for a person" in caplog.text
    np.testing.assert_allclose(read(tmp_path, classes=["1"])[0].points, POINTS)


def test_a_name_that_a_spreadsheet_took_for_a_number_is_found(tmp_path):
    for camera, image in zip(("rgb", "thermal"), trees.frames(0), strict=True):
        trees.save(tmp_path / camera / "0042.png", image)
    trees.save(tmp_path / "points.csv", "id,x,y\n42,5,6\n")
    assert read(tmp_path)[0].points.tolist() == [[5, 6]]


def test_a_person_outside_the_image_is_named_and_still_counted(tmp_path, caplog):
    write(tmp_path, {f"{NAME}.csv": "x,y\n500,10\n128,96\n"})
    points = read(tmp_path)[0].points
    assert np.floor(points).tolist() == [[127, 10], [127, 95]] and "1 of 2 people outside" in caplog.text


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"empty.txt": "0 .5 .5 .1 .1\n0 64 48 10 10\n"}, r"empty\.txt, line 2: its values are pixels"),
        ({"empty.txt": "0 .5 nan .1 .1\n"}, r"empty\.txt, line 1"),
        ({"empty.txt": "3 .5 .5 .1 .1\n", "classes.txt": "person\n"}, "uses class 3"),
        ({"a.csv": "image,x,y\nempty,1,5,2,5\n"}, "line 2 has more cells"),
        ({"a.csv": "image,x,y\nempty,1,\n"}, r"a\.csv, line 2"),
        ({"a.csv": "image,x,y,w,h\nempty,1,5,2,5\n"}, "a corner, a centre or a point"),
        ({"a.json": coco()[:99]}, r"a\.json.*valid JSON"),
        ({"a.json": coco(image_id=77)}, "not listed"),
        ({"a.json": coco().replace('"width": 128', '"width": 72')}, "was drawn on a 72x96 image"),
        ({"a.json": coco(), "empty.txt": "0 .5 .5 .1 .1\n"}, "both label empty"),
        ({"empty.xml": '<!DOCTYPE a [<!ENTITY b "c">]><annotation>&b;</annotation>'}, "entities"),
        ({"a.xml": "<annotations><track/></annotations>"}, "CVAT for images"),
    ],
)
def test_a_bad_or_ambiguous_file_is_named_with_its_cause(tmp_path, files, message):
    write(tmp_path, files)
    with pytest.raises(InputError, match=message):
        read(tmp_path)


def test_twenty_thousand_points_are_kept_and_the_limit_is_refused(tmp_path):
    write(tmp_path, {"empty.csv": "1,2\n" * 20_000})
    assert len(read(tmp_path)[0].points) == 20_000
    write(tmp_path, {"empty.json": json.dumps({"points": [[1, 2]] * (marks.MAX_LABELS + 1)})})
    with pytest.raises(InputError, match="over 100,000 labels"):
        read(tmp_path)


def test_an_oversized_label_file_is_refused_unread(tmp_path):
    write(tmp_path, {})
    with (tmp_path / "labels.json").open("wb") as file:
        file.truncate(marks.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match=r"labels\.json is past the limit"):
        read(tmp_path)


@pytest.mark.parametrize("name", ["yolo", "coco", "voc", "labelme", "cvat", "csv", "json points"])
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(edits=EDITS)
def test_a_damaged_file_gives_finite_labels_or_our_own_error(tmp_path, name, edits):
    files = (BOX_FORMATS | POINT_FORMATS)[name]
    first = next(iter(files))
    write(tmp_path, files | {first: damaged(files[first], edits)})
    try:
        splits = open_dataset("folder", str(tmp_path), hold_out=False).splits
    except InputError as error:
        assert str(tmp_path) in str(error)
    else:
        assert all(np.isfinite(item.points).all() for split in splits.values() for item in split.labels)
