"""What every label format is read into, and the reading of text and numbers that they share."""

import contextlib
import dataclasses
import functools
import math
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rgbt_jax.cameras.images import Size
from rgbt_jax.errors import InputError

MAX_LABELS = 100_000  # in one image
MAX_FILE_BYTES = 512 * 2**20  # a file that labels a whole folder
MAX_TEXT_BYTES = 16 * 2**20  # a text file that labels one image
MAX_COORDINATE = 1e6
WORDS_FOR_PERSON = frozenset(
    {"person", "people", "pedestrian", "human", "head", "persons", "heads", "pedestrians"}
)
UNSURE = "unsure"  # the class that carries an ignore region through a labelling tool
# What picking apart a document of the wrong shape can raise.
PARSING_ERRORS = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


@dataclasses.dataclass(frozen=True, slots=True)
class Mark:
    """A point (x, y) or a box (x1, y1, x2, y2). An empty `name` means that the file has no classes.

    A shape that gives neither, such as a line, has no coordinates.
    """

    name: str
    coordinates: tuple[float, ...]
    ignore: bool = False
    occlusion: int = 0
    difficult: bool = False  # ignored, yet one person and not a region


@dataclasses.dataclass
class MarkedImage:
    """One image's labels as a file gives them."""

    source: Path
    image: str = ""  # as the file names it; empty where the label file's own name says which
    size: Size | None = None  # that the coordinates refer to, where the file says
    marks: list[Mark] = dataclasses.field(default_factory=list)
    fractions: bool = False  # YOLO: coordinates run from 0 to 1, and names are class numbers
    classes: tuple[str, ...] = ()  # that the file declares, used or not
    assumed: str = ""  # what the user should know of how the file was read

    def add(self, mark: Mark) -> None:
        check_count(len(self.marks) + 1, self.source)
        self.marks.append(mark)


def check_count(labels: int, source: Path) -> None:
    if labels > MAX_LABELS:
        raise InputError(f"{source} has over {MAX_LABELS:,} labels for one image. Tile the image.")


def number(value: Any) -> float:
    """A coordinate, with a decimal point or a decimal comma."""
    result = float(value.replace(",", ".") if isinstance(value, str) else value)
    if not math.fabs(result) <= MAX_COORDINATE:
        raise ValueError(f"{value!r} is not a coordinate")
    return result


@functools.lru_cache(maxsize=4096)
def plain_class(name: str) -> str:
    """Without what typing adds: capitals, full-width letters, unseen characters and a full stop."""
    letters = filter(str.isprintable, unicodedata.normalize("NFKC", name))
    return "".join(letters).strip(" .").casefold()


def is_person(name: str) -> bool:
    return plain_class(name) in WORDS_FOR_PERSON


def is_set(flag: Any) -> bool:
    """A flag as a number, as JSON's true, or as the text of either."""
    text = str(flag or 0).strip().lower()
    return text == "true" or (text not in ("false", "") and number(text) != 0)


def point(x: Any, y: Any) -> tuple[float, ...]:
    return number(x), number(y)


def corners(x1: Any, y1: Any, x2: Any, y2: Any) -> tuple[float, ...]:
    """A box, whichever corner it was drawn from."""
    (left, right), (top, bottom) = sorted(map(number, (x1, x2))), sorted(map(number, (y1, y2)))
    return left, top, right, bottom


def around(points: list[Any]) -> tuple[float, ...]:
    xs, ys = zip(*((number(x), number(y)) for x, y in points), strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def from_corner(x: Any, y: Any, width: Any, height: Any) -> tuple[float, ...]:
    return corners(x, y, number(x) + number(width), number(y) + number(height))


def from_centre(x: Any, y: Any, width: Any, height: Any) -> tuple[float, ...]:
    x, y, width, height = map(number, (x, y, width, height))
    return corners(x - width / 2, y - height / 2, x + width / 2, y + height / 2)


def turned(box: tuple[float, ...], degrees: float, about: tuple[float, ...] = ()) -> tuple[float, ...]:
    """The upright box around one that is turned clockwise, about its centre unless a point is given."""
    if not degrees % 360:
        return box
    x, y = about or ((box[0] + box[2]) / 2, (box[1] + box[3]) / 2)
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    offsets = [(side - x, level - y) for side in box[::2] for level in box[1::2]]
    return around([(x + dx * cos - dy * sin, y + dx * sin + dy * cos) for dx, dy in offsets])


def around_ellipse(x: float, y: float, across: float, down: float, degrees: float) -> tuple[float, ...]:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    across, down = math.hypot(across * cos, down * sin), math.hypot(across * sin, down * cos)
    return x - across, y - down, x + across, y + down


def around_joints(joints: list[Any]) -> tuple[float, ...]:
    """A skeleton's box, or its centre where the joints span no area."""
    left, top, right, bottom = box = around(joints)
    return box if left < right and top < bottom else ((left + right) / 2, (top + bottom) / 2)


def joined(parts: Sequence[Mark]) -> Mark:
    """One person from several shapes: the box around all the boxes, or else the middle of the points."""
    if len(parts) == 1:
        return parts[0]
    boxes = [part.coordinates for part in parts if len(part.coordinates) == 4]
    points = [part.coordinates for part in parts if len(part.coordinates) == 2]
    if not (boxes or points):
        return parts[0]
    left, top, right, bottom = box = around([xy for box in boxes for xy in (box[:2], box[2:])] or points)
    return dataclasses.replace(
        parts[0], coordinates=box if boxes else ((left + right) / 2, (top + bottom) / 2)
    )


def declared_size(height: Any, width: Any) -> Size | None:
    """Some tools write zeros, or nothing, where they do not know."""
    size = int(number(height or 0)), int(number(width or 0))
    return size if min(size) > 0 else None


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        if path.stat().st_size > limit:
            raise InputError(f"{path} is past the limit of {limit >> 20} MB for such a file. Split it.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}.") from None


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    try:
        return read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


@contextlib.contextmanager
def expecting(what: str, where: object) -> Iterator[None]:
    """Turns what goes wrong in picking a document apart into an error that names it."""
    try:
        yield
    except InputError:
        raise
    except PARSING_ERRORS as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)[:200]
        raise InputError(f"{where}: {cause}. Expected {what}; mend it or export it again.") from None
