"""Points in MAT and NumPy files, as the crowd-counting datasets have them."""

import io
import math
import tokenize
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scipy.io

from rgbt_jax.cameras import naming
from rgbt_jax.cameras.images import npy_header
from rgbt_jax.errors import InputError
from rgbt_jax.labels import marks
from rgbt_jax.labels.marks import Mark, MarkedImage

# UCF's and NWPU's, Beijing BRT's, ShanghaiTech's inside `image_info`, and plain words.
_POINT_NAMES = ("annpoints", "loc", "location", "point", "points")
# No image is this narrow.
_MOST_COLUMNS = 6
_EXPECTED = "an array with a row of x, y for each person"


def is_table(path: Path) -> bool:
    """Tells a NumPy file of labels from one that is an image, by the shape in its header."""
    try:
        with path.open("rb") as file:
            shape = npy_header(file)[0]
    except (OSError, ValueError, tokenize.TokenError):
        return False  # The image reader says what is wrong with it.
    return len(shape) < 2 or (len(shape) == 2 and min(shape) <= _MOST_COLUMNS)


def read_npy_labels(path: Path) -> list[MarkedImage]:
    with marks.expecting(_EXPECTED, path):
        data = marks.read_bytes(path, marks.MAX_TEXT_BYTES)
        shape, dtype = npy_header(io.BytesIO(data))
        marks.check_count(math.prod(shape) // 2, path)
        if dtype.kind not in "uif":
            raise ValueError(f"it holds values of type {dtype}")
        return [_image(np.load(io.BytesIO(data), allow_pickle=False), path)]


def read_mat_labels(path: Path) -> list[MarkedImage]:
    """Empty for a file that holds no list of points, such as a depth or density map."""
    data = marks.read_bytes(path, marks.MAX_TEXT_BYTES)
    try:
        shapes = {name: shape for name, shape, _ in scipy.io.whosmat(io.BytesIO(data))}
        small = [name for name, shape in shapes.items() if math.prod(shape) <= 2 * marks.MAX_LABELS]
        stored = scipy.io.loadmat(io.BytesIO(data), variable_names=small)
    except NotImplementedError:
        raise InputError(f"{path} is in MATLAB's 7.3 format. Save it with the option -v7.") from None
    except Exception as error:  # SciPy has no one error for damaged data.
        raise InputError(f"{path} is not a whole MAT file ({error}). Copy it again.") from None
    for name, shape in shapes.items():
        if name.lower() in _POINT_NAMES or shape[1:] == (2,):
            marks.check_count(math.prod(shape) // 2, path)
    with marks.expecting(_EXPECTED, path):
        arrays = [item for name in small for item in _arrays(name, stored[name])]
        found = [item for item in arrays if item[0].lower() in _POINT_NAMES]
        if not found:
            found = [(name, array) for name, array in arrays if array.shape[1:] == (2,) or not array.size]
            if len(found) == 1 and (len(shapes) > 1 and len(found[0][1]) < 2):
                return []  # One row among other variables may as well be a size.
        if len(found) > 1:
            raise InputError(
                f"{path} has several lists of points: {naming.some((name for name, _ in found), 4)}. "
                "Keep one, or call the people `points`."
            )
        return [_image(array, path) for _, array in found]


def _arrays(name: str, value: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """The numeric arrays in a variable, its cells and its fields, each under its innermost name."""
    if value.dtype.names:
        for field in value.dtype.names:
            yield from _arrays(field, value[field])
    elif value.dtype.kind == "O":
        for cell in value.flat:
            yield from _arrays(name, np.asarray(cell)) if cell is not None else ()
    elif value.dtype.kind in "uif":
        yield name, value


def _image(array: np.ndarray, path: Path) -> MarkedImage:
    if array.size and array.shape != (2,) and array.shape[1:] != (2,):
        raise ValueError(f"its shape is {array.shape}, which does not say where x and y are")
    image = MarkedImage(path)
    for x, y in array.reshape(-1, 2)[: marks.MAX_LABELS + 1].tolist():
        image.add(Mark("", marks.point(x, y)))
    return image
