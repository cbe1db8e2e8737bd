"""Pascal VOC with its dialects, and CVAT's format for images."""

import collections
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

import defusedxml
import defusedxml.ElementTree

from rgbt_jax.errors import InputError
from rgbt_jax.labels import marks
from rgbt_jax.labels.marks import Mark, MarkedImage

_CVAT_SHAPES = ("box", "points", "polygon", "ellipse", "mask", "skeleton", "cuboid", "polyline")


def read_xml_labels(path: Path) -> list[MarkedImage]:
    """Empty for an XML file that is neither format."""
    try:
        root = defusedxml.ElementTree.fromstring(marks.read_bytes(path))
    except defusedxml.DefusedXmlException:
        raise InputError(f"{path} declares XML entities, which are refused. Remove its DOCTYPE.") from None
    except (ParseError, LookupError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"{path} is not valid XML: {error}. Export it again.") from None
    if root.tag == "annotation":
        with marks.expecting("Pascal VOC labels", path):
            return [_voc(root, path)]
    if root.tag != "annotations":
        return []
    if root.find("track") is not None:
        raise InputError(f"{path} holds tracks, which name no files. Export it as 'CVAT for images'.")
    # A skeleton's joints are listed as labels too, each with a parent.
    labels = root.iterfind("meta//label")
    classes = tuple(label.findtext("name") or "" for label in labels if not label.findtext("parent"))
    with marks.expecting("CVAT labels", path):
        return [_cvat(image, path, classes) for image in root.iterfind("image")]


def _voc(root: Element, path: Path) -> MarkedImage:
    size = marks.declared_size(root.findtext("size/height"), root.findtext("size/width"))
    image = MarkedImage(path, size=size)
    for label in root.iterfind("object"):
        shape = label.findall("bndbox/*") or label.findall("point/*")
        fields = {child.tag: (child.text or "").strip() for child in (*label, *shape)}
        if "w" in fields:  # KAIST's dialect
            box = marks.from_corner(*(fields[key] for key in "xywh"))
        elif "x" in fields and "xmin" not in fields:  # DroneRGBT's
            box = marks.point(fields["x"], fields["y"])
        else:
            box = marks.corners(*(fields[key] for key in ("xmin", "ymin", "xmax", "ymax")))
            # CVAT writes the box as it was before it was turned.
            box = marks.turned(box, marks.number(label.findtext("*/attribute[name='rotation']/value") or 0))
        occlusion = int(fields.get("occlusion") or fields.get("occluded") == "1")
        difficult = fields.get("difficult") == "1"
        image.add(Mark(fields["name"], box, difficult, min(max(occlusion, 0), 2), difficult))
    return image


def _cvat(element: Element, path: Path, classes: tuple[str, ...]) -> MarkedImage:
    size = marks.declared_size(element.get("height"), element.get("width"))
    image = MarkedImage(path, element.attrib["name"], size, classes=classes)
    groups = collections.defaultdict(list)
    shapes = [shape for shape in element if shape.tag in _CVAT_SHAPES and shape.get("outside") != "1"]
    for shape in shapes:
        if shape.get("group_id", "0") != "0":
            groups[shape.attrib["label"], shape.get("group_id")].append(shape)
    people = {parts[0]: parts for parts in groups.values() if _are_one_person(parts)}
    later_parts = {shape for parts in people.values() for shape in parts[1:]}
    for shape in shapes:
        if shape not in later_parts:
            name, occlusion = shape.attrib["label"], int(shape.get("occluded") == "1")
            found = [
                Mark(name, coordinates, occlusion=occlusion)
                for part in people.get(shape, [shape])
                for coordinates in _cvat_coordinates(part)
            ]
            for mark in [marks.joined(found)] if shape in people and found else found:
                image.add(mark)
    return image


def _are_one_person(group: list[Element]) -> bool:
    """A group joins a person's parts, or a box and its skeleton. Whole figures stay several people."""
    kinds = collections.Counter(shape.tag for shape in group)
    return max(kinds["box"], kinds["skeleton"], kinds["ellipse"]) <= 1 and kinds["points"] < len(group)


def _cvat_coordinates(shape: Element) -> list[tuple[float, ...]]:
    kind, fields = shape.tag, shape.attrib
    degrees = marks.number(fields.get("rotation") or 0)
    if kind == "box":
        return [marks.turned(marks.corners(*(fields[key] for key in ("xtl", "ytl", "xbr", "ybr"))), degrees)]
    if kind == "mask":
        return [marks.from_corner(*(fields[key] for key in ("left", "top", "width", "height")))]
    if kind == "ellipse":
        x, y, across, down = (marks.number(fields[key]) for key in ("cx", "cy", "rx", "ry"))
        return [marks.around_ellipse(x, y, across, down, degrees)]
    if kind == "cuboid":
        ends = [f"{corner}{face}" for corner in ("tl", "bl", "tr", "br") for face in "12"]
        return [marks.around([(fields[f"x{end}"], fields[f"y{end}"]) for end in ends])]
    if kind == "skeleton":
        seen = [joint for joint in shape.iterfind("points") if joint.get("outside") != "1"]
        return [marks.around_joints([joint.attrib["points"].split(",") for joint in seen])] if seen else []
    if kind == "polyline":
        return [()]
    points = [point.split(",") for point in fields["points"].split(";")]
    # One `points` shape may hold a whole crowd.
    return [marks.around(points)] if kind == "polygon" else [marks.point(x, y) for x, y in points]
