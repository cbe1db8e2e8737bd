"""The habits of real tools. The image is 128x96, and expected places are worked out by hand."""

import json

import numpy as np
import pytest

from rgbt_jax.datasets.dataset import open_dataset
from rgbt_jax.errors import InputError
from tests import trees

BOX = [48, 24, 80, 72]
ROW = "0 .5 .5 .25 .5"
POINTS = [[10, 20], [30, 40]]
JOINTS = [(0.5, 0.3), (0.4, 0.5), (0.6, 0.5), (0.45, 0.7), (0.55, 0.7)]


def read(root, files, **options):
    trees.save(root / "rgb/a.png", np.zeros(trees.SIZE, np.uint8))
    for name, content in files.items():
        np.save(root / name, content) if name.endswith(".npy") else trees.save(root / name, content)
    return open_dataset("folder", str(root), hold_out=False, **options).splits["all"].labels


def cvat(shapes):
    return {
        "all.xml": f'<annotations><image name="a.png" width="128" height="96">{shapes}</image></annotations>'
    }


def cvat_box(more=""):
    return f'<box label="person" xtl="48" ytl="24" xbr="80" ybr="72" {more}/>'


def skeleton(more=""):
    joints = [("48,24", 0), ("80,72", 0), ("0,0", 1)]
    inner = "".join(f'<points label="head" points="{xy}" outside="{out}"/>' for xy, out in joints)
    return f'<skeleton label="person" {more}>{inner}</skeleton>'


def coco(categories=({"id": 1, "name": "person"},), **fields):
    label = {"image_id": 1, "category_id": 1, "bbox": [48, 24, 32, 48]} | fields
    images = [{"id": 1, "file_name": "a.png"}]
    return {"all.json": {"images": images, "categories": categories, "annotations": [label]}}


def labelme(*shapes):
    keys = ("shape_type", "group_id", "points")
    return {"a.json": {"shapes": [{"label": "person", **dict(zip(keys, s, strict=True))} for s in shapes]}}


def region(kind, **value):
    return {"id": "r", "type": kind, "original_width": 128, "original_height": 96, "value": value}


def studio(*results, image="/data/upload/3/0fa3c9d1-a.png"):
    annotations = [{"result": results}, {"result": [], "was_cancelled": True}]
    return {"all.json": [{"data": {"image": image}, "annotations": annotations}]}


def pose(pattern):
    return " ".join([ROW, *(pattern.format(*joint) for joint in JOINTS)])


RECTANGLE = {"x": 37.5, "y": 25, "width": 25, "height": 50}
MASK = {"iscrowd": 1, "segmentation": {"counts": [1], "size": [96, 128]}}
TURNED = [40, 32, 88, 64]
BOX_CASES = {
    "cvat turned box": (cvat(cvat_box('rotation="90"')), [TURNED]),
    "cvat turned ellipse": (
        cvat('<ellipse label="person" cx="64" cy="48" rx="16" ry="24" rotation="270"/>'),
        [TURNED],
    ),
    "cvat mask": (cvat('<mask label="person" left="48" top="24" width="32" height="48" rle="1"/>'), [BOX]),
    "cvat skeleton": (cvat(skeleton()), [BOX]),
    "cvat box with its skeleton": (cvat(cvat_box('group_id="1"') + skeleton('group_id="1"')), [BOX]),
    "cvat group of two people": (cvat(cvat_box('group_id="1"') * 2), [BOX, BOX]),
    "cvat turned box in voc": (
        {
            "a.xml": "<annotation><object><name>person</name><bndbox><xmin>48</xmin><ymin>24</ymin>"
            "<xmax>80</xmax><ymax>72</ymax></bndbox><attributes><attribute><name>rotation</name>"
            "<value>90.0</value></attribute></attributes></object></annotation>"
        },
        [TURNED],
    ),
    "cvat turned box in coco": (coco(attributes={"occluded": False, "rotation": 90.0}), [TURNED]),
    "cvat mask in coco": (coco(**MASK, attributes={"occluded": False}), [BOX]),
    "a crowd in coco": (coco(**MASK), []),
    "coco polygon": (coco(bbox=[], segmentation=[[48, 24, 80, 30, 60, 72]]), [BOX]),
    "coco skeleton": (coco(bbox=[0, 0, 0, 0], keypoints=[48, 24, 2, 0, 0, 0, 80, 72, 1]), [BOX]),
    "roboflow's parent": (
        coco(
            [
                {"id": 0, "name": "people", "supercategory": "none"},
                {"id": 1, "name": "head", "supercategory": "people"},
            ]
        ),
        [BOX],
    ),
    "labelme groups": (
        labelme(
            ("polygon", 0, [[48, 24], [80, 24], [60, 40]]),
            ("rectangle", None, [[2, 2], [9, 9]]),
            ("polygon", 0, [[50, 50], [70, 50], [60, 72]]),
            ("point", 0, [[60, 30]]),
        ),
        [BOX, [2, 2, 9, 9]],
    ),
    "label studio": (studio(region("rectanglelabels", **RECTANGLE, rectanglelabels=["Person"])), [BOX]),
    "label studio turns about a corner": (
        studio(region("rectangle", **RECTANGLE, rotation=90), image="/data/local-files/?d=my%20set/a.png"),
        [[0, 24, 48, 56]],
    ),
    "label studio's separate class": (
        studio(
            region("rectangle", **RECTANGLE),
            region("labels", **RECTANGLE, labels=["car"]),
            region("polygonlabels", points=[[37.5, 25], [62.5, 75], [50, 50]], polygonlabels=["person"]),
        ),
        [BOX],
    ),
    "yolo score": ({"a.txt": f"{ROW} 0.31"}, [BOX]),
    "yolo score and track": ({"a.txt": f"{ROW} 0.31 7"}, [BOX]),
    "yolo polygon": ({"a.txt": "0 .375 .25 .625 .3 .5 .75"}, [BOX]),
    "yolo polygon and score": ({"a.txt": "0 .375 .25 .625 .25 .625 .75 .375 .75 .9"}, [BOX]),
    "yolo keypoints with visibility": ({"a.txt": pose("{} {} 2")}, [BOX]),
    "yolo keypoints by kpt_shape": (
        {"a.txt": pose("{} {}"), "data.yaml": "names: [person]\nkpt_shape: [5, 2]"},
        [BOX],
    ),
    "yolo placeholder": ({"a.txt": f"0 0 0 0 0\n{ROW}"}, [BOX]),
    "one export in two formats": ({"a.txt": ROW, **coco(bbox=[49, 25, 32, 48])}, [BOX]),
    "csv from yolo": (
        {"all.csv": "file,xmin,ymin,xmax,ymax,class,name\na,48,24,80,72,0,person\na,2,2,9,9,2,car"},
        [BOX],
    ),
    "csv with a corner and a size": ({"a.csv": "left,top,width,height\n48,24,32,48"}, [BOX]),
}
POINT_CASES = {
    "text": {"a.txt": "10 20\n30 40\n"},
    "text with a count": {"a.txt": "2\n10,20\n30,40\n"},
    "text with headings": {"a.txt": "x\ty\n10\t20\n30\t40\n"},
    "jhu-crowd": {"a.txt": "10 20 4 5 1 0\n30 40 4 5 3 1\n"},
    "numpy": {"a.npy": np.array(POINTS)},
    "ucf": {"a_ann.mat": {"annPoints": POINTS, "size": [96, 128]}},
    "shanghaitech": {"GT_a.mat": {"image_info": np.array([{"location": POINTS, "number": 2}])}},
    "mat under any name": {"a.mat": {"heads": POINTS}},
    "json objects": {"a.json": {"points": [{"x": x, "y": y} for x, y in POINTS]}},
    "label studio": studio(*(region("keypoint", x=x / 1.28, y=y / 0.96) for x, y in POINTS)),
    "pandas": {"a.csv": "0,1\n10,20\n30,40\n"},
    "pandas with its index": {"a.csv": ",0,1\n0,10,20\n1,30,40\n"},
    "a title, and separators at the ends": {"a.csv": "sep=;\nHeads;;\n10;20;\n30;40;\n"},
    "a class as it was typed": {"a.csv": "x,y,label\n10,20,Person.\n30,40,\uff50erson\u200b\n5,5,person?"},
    "r": {"a.csv": '"","V1","V2"\n"1",10,20\n"2",30,40\n'},
    "numpy's headings": {"a.csv": "# y,x\n20,10\n40,30\n"},
    "napari": {"a.csv": "index,axis-0,axis-1\n0,20,10\n1,40,30\n"},
    "any heading for the class": {
        "all.csv": "photo,what,x,y\na.png,person,10,20\na.png,dog,5,5\na.png,person,30,40"
    },
    "one class number": {"all.csv": "image,class_id,x,y\na,1,10,20\na,1,30,40"},
}


@pytest.mark.parametrize("name", BOX_CASES)
def test_boxes_land_where_the_tool_shows_them(tmp_path, name):
    files, expected = BOX_CASES[name]
    boxes = read(tmp_path, files)[0].boxes
    np.testing.assert_allclose(boxes.xyxy[~boxes.ignore], np.reshape(expected, (-1, 4)), atol=1e-4)


@pytest.mark.parametrize("name", POINT_CASES)
def test_points_are_the_same_in_every_form(tmp_path, name):
    (labels,) = read(tmp_path, POINT_CASES[name])
    np.testing.assert_allclose(labels.points, POINTS, atol=1e-4)
    assert labels.boxes is None


@pytest.mark.parametrize("files", [{"a.npy": np.zeros(0)}, {"a.mat": {"loc": []}}, {"a.csv": ""}, studio()])
def test_an_empty_list_means_nobody(tmp_path, files):
    assert read(tmp_path, files)[0].points.shape == (0, 2)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.txt": pose("{} {}")}, "kpt_shape"),
        ({"a.txt": "0 0.97 .5 .5 .25 .5"}, "follow a score"),
        ({"a.txt": "10 20 30 40"}, "4 fields"),
        ({"a.txt": "10 20\n1 10 20"}, "line 2"),
        ({"a.txt": ROW, "old/a.txt": "0 .2 .5 .25 .5"}, r"old/a\.txt both label a, in other places"),
        ({"a.txt": ROW, "data.yaml": "names: [person"}, r"data\.yaml"),
        ({"a.csv": "10,20,1\n30,40,1\n"}, "3 columns and no headings"),
        ({"a.csv": "#DIV/0!,20\n30,40\n"}, "line 1"),
        ({"a.csv": "x,y,x\n1,2,3\n"}, "2 columns headed `x`"),
        ({"a.csv": "x (%),y (%)\n10,20\n"}, "not in pixels"),
        ({"a.csv": "x,y\n0.5,0.4\n"}, "from 0 to 1"),
        ({"a.csv": "x,y,class_id\n5,4,0\n6,7,2\n"}, "--classes"),
        ({"a.csv": "x,y,label\n5,4,car\n6,7,\n"}, "line 3 names no class"),
        (coco(bbox=[0.1, 0.1, 0.2, 0.5]), "from 0 to 1"),
        ({"a.npy": np.ones((5, 3))}, r"shape is \(5, 3\)"),
        ({"a.mat": {"heads": POINTS, "feet": POINTS}}, "heads, feet"),
        ({"a.mat": "not MATLAB's"}, "not a whole MAT file"),
        ({"a.mat": {"loc": np.zeros((100_001, 2))}}, "over 100,000 labels"),
        (cvat('<polyline label="person" points="1,2;3,4"/>'), "a line or a brush"),
        (studio(region("brushlabels", rle=[1], brushlabels=["person"])), "a line or a brush"),
    ],
)
def test_what_can_be_read_two_ways_is_refused_with_its_cause(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, files)


def test_a_pickled_array_is_refused_unread(tmp_path):
    with pytest.raises(InputError, match=r"a\.npy.*object"):
        read(tmp_path, {"a.npy": np.array([json.JSONDecoder, 1], object)})


def test_in_an_ultralytics_set_an_image_without_a_file_holds_nobody(tmp_path):
    blank = np.zeros(trees.SIZE, np.uint8)
    files = {"labels/a.txt": ROW, "rgb/b.png": blank, "rgb/to_label/c.png": blank}
    assert [item.id for item in read(tmp_path, files)] == ["a"]
    labels = read(tmp_path, {"data.yaml": "names: [person]"})
    assert [(item.id, len(item.points)) for item in labels] == [("a", 1), ("b", 0)]
