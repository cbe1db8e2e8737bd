"""Pascal VOC, and CVAT's format for images."""

from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

import defusedxml
import defusedxml.ElementTree

from rgbt_jax.errors import InputError
from rgbt_jax.labels import marks
from rgbt_jax.labels.marks import Mark, MarkedImage

_CVAT_SHAPES = ("box", "points", "polygon", "ellipse", "mask")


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
    classes = tuple(name.text or "" for name in root.iterfind("meta//label/name"))
    with marks.expecting("CVAT labels", path):
        return [_cvat(image, path, classes) for image in root.iterfind("image")]


def _voc(root: Element, path: Path) -> MarkedImage:
    size = marks.declared_size(root.findtext("size/height"), root.findtext("size/width"))
    image = MarkedImage(path, size=size)
    for label in root.iterfind("object"):
        fields = {child.tag: (child.text or "").strip() for child in (*label, *label.iterfind("bndbox/*"))}
        if "w" in fields:  # KAIST's dialect
            box = marks.from_corner(*(fields[key] for key in "xywh"))
        else:
            box = marks.corners(*(fields[key] for key in ("xmin", "ymin", "xmax", "ymax")))
        occlusion = int(fields.get("occlusion") or fields.get("occluded") == "1")
        difficult = fields.get("difficult") == "1"
        image.add(Mark(fields["name"], box, difficult, min(max(occlusion, 0), 2), difficult))
    return image


def _cvat(element: Element, path: Path, classes: tuple[str, ...]) -> MarkedImage:
    size = marks.declared_size(element.get("height"), element.get("width"))
    image = MarkedImage(path, element.attrib["name"], size, classes=classes)
    for shape in element:
        if shape.tag in _CVAT_SHAPES:
            for coordinates in _cvat_coordinates(shape.tag, shape.attrib):
                image.add(
                    Mark(shape.attrib["label"], coordinates, occlusion=int(shape.get("occluded") == "1"))
                )
    return image


def _cvat_coordinates(kind: str, fields: dict[str, str]) -> list[tuple[float, ...]]:
    if kind == "box":
        return [marks.corners(*(fields[key] for key in ("xtl", "ytl", "xbr", "ybr")))]
    if kind == "mask":
        return [marks.from_corner(*(fields[key] for key in ("left", "top", "width", "height")))]
    if kind == "ellipse":
        x, y, across, down = (marks.number(fields[key]) for key in ("cx", "cy", "rx", "ry"))
        return [(x - across, y - down, x + across, y + down)]
    points = [point.split(",") for point in fields["points"].split(";")]
    # One `points` shape may hold a whole crowd.
    return (
        [marks.around(points)]
        if kind == "polygon"
        else [(marks.number(x), marks.number(y)) for x, y in points]
    )
