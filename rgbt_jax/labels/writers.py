"""A model's labels as CVAT and Label Studio import them, for a person to correct."""

import json
import urllib.parse
from collections.abc import Sequence
from typing import Any
from xml.etree import ElementTree

from rgbt_jax.labels.marks import UNSURE, Mark
from rgbt_jax.labels.model_labels import VIEWS, LabelledFrame

_CLASSES = f'<Label value="person" background="green"/><Label value="{UNSURE}" background="yellow"/>'


def view_name(frame: LabelledFrame) -> str:
    return f"{frame.id}.jpg"


def _class_of(mark: Mark) -> str:
    return UNSURE if mark.ignore else "person"


def cvat_xml(frames: Sequence[LabelledFrame]) -> bytes:
    """CVAT for images 1.1. Where a name is unknown CVAT goes by number, so they are in its order."""
    root = ElementTree.Element("annotations")
    root.append(ElementTree.Comment(" Model-labelled. "))
    ElementTree.SubElement(root, "version").text = "1.1"
    for index, frame in enumerate(sorted(frames, key=view_name)):
        height, width = map(str, frame.size)
        image = ElementTree.SubElement(
            root, "image", id=str(index), name=view_name(frame), width=width, height=height
        )
        for mark in frame.marks:
            values = [f"{value:.2f}" for value in mark.coordinates]
            fields = {"label": _class_of(mark), "source": "auto", "occluded": "0", "z_order": "0"}
            if len(values) == 2:
                ElementTree.SubElement(image, "points", fields, points=",".join(values))
            else:
                corners = dict(zip(("xtl", "ytl", "xbr", "ybr"), values, strict=True))
                ElementTree.SubElement(image, "box", fields | corners)
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True)


def label_studio_config(frames: Sequence[LabelledFrame]) -> bytes:
    points = any(len(shape) == 2 for frame in frames for shape in frame.shapes)
    tag = "KeyPointLabels" if points else "RectangleLabels"
    return (
        '<View>\n  <Image name="image" value="$image" zoom="true"/>\n'
        f'  <{tag} name="label" toName="image">{_CLASSES}</{tag}>\n</View>\n'
    ).encode()


def label_studio_tasks(frames: Sequence[LabelledFrame]) -> bytes:
    """As predictions, so that only the tasks which a person submits come back as labels."""
    tasks = [
        {
            "data": {
                "image": "/data/local-files/?d="
                + urllib.parse.quote(f"{VIEWS}/{view_name(frame)}", errors="replace")
            },
            "predictions": [
                {
                    "model_version": f"model-labelled by {frame.model}",
                    "result": [_region(index, mark, *frame.size) for index, mark in enumerate(frame.marks)],
                }
            ],
        }
        for frame in frames
    ]
    return json.dumps(tasks, indent=1).encode()


def _region(index: int, mark: Mark, height: int, width: int) -> dict[str, Any]:
    x, y, *corner = (
        100 * value / side for value, side in zip(mark.coordinates, (width, height) * 2, strict=False)
    )
    kind = "rectanglelabels" if corner else "keypointlabels"
    extent = {"width": corner[0] - x, "height": corner[1] - y, "rotation": 0} if corner else {"width": 0.5}
    return {
        "id": f"region{index}",
        "type": kind,
        "from_name": "label",
        "to_name": "image",
        "original_width": width,
        "original_height": height,
        "image_rotation": 0,
        "value": {"x": x, "y": y, **extent, kind: [_class_of(mark)]},
    }
