"""Fits a rig, from points that a user has matched or from the edges that both cameras see."""

import dataclasses
import itertools
from collections.abc import Sequence

import cv2
import numpy as np
import scipy.fft
import scipy.optimize
from jaxtyping import Complex, Float

from rgbt_jax.cameras.drift import edge_directions
from rgbt_jax.cameras.images import Size, size_of
from rgbt_jax.cameras.rig import Rig, map_points, resizing, warp
from rgbt_jax.errors import InputError

Grey = Float[np.ndarray, "height width"]
Matrix = Float[np.ndarray, "3 3"]
Points = Float[np.ndarray, "points 2"]

# The search covers a second camera that sees 0.4 to 1.6 times the RGB camera's width, turned by 6 degrees.
_SCALES = np.geomspace(0.4, 1.6, 32)
_DEGREES = (-5, -2.5, 0, 2.5, 5)
_SEARCH_WIDTH, _PAIRS_TO_SEARCH = 128, 12
_REFINING_WIDTHS = (320, 640, 640)
_BLOCKS, _REACH = 8, 14  # along each side; pixels that a block may move
_AGREEMENT = 0.008  # of the width: 5 pixels in 640
_LEAST_AGREEING = 0.6
_BY_HAND = "Instead, you can match four or more points by eye, and pass them with --points."


@dataclasses.dataclass(frozen=True)
class Alignment:
    rig: Rig
    residuals: Float[np.ndarray, " matches"]  # in the RGB image's pixels


def fit_points(rgb_xy: Points, aux_xy: Points, rgb_size: Size, aux_size: Size) -> Alignment:
    """The homography of least squared error in the RGB image."""
    if len(rgb_xy) < 4:
        raise InputError(f"A homography needs four or more point pairs, and there are {len(rgb_xy)}.")
    matrix = cv2.findHomography(aux_xy, rgb_xy)[0] if _spread(rgb_xy) and _spread(aux_xy) else None
    if matrix is None or not _is_a_view(matrix, aux_size):
        raise InputError(
            "The points do not describe two views of one scene. Spread them over the picture, with no three "
            "of four on a line, and check that each row is the same spot in both images."
        )
    residuals = np.linalg.norm(map_points(matrix, aux_xy) - rgb_xy, axis=1)
    return Alignment(Rig.of(matrix, rgb_size, aux_size), residuals)


def _spread(xy: Points) -> bool:
    """Whether the points fill an area even without any one of them."""
    rest = (np.delete(xy, index, axis=0) for index in range(min(len(xy), 100)))
    return all(np.linalg.svd(part - part.mean(axis=0), compute_uv=False)[1] > 1 for part in rest)


def _is_a_view(matrix: Matrix, aux_size: Size) -> bool:
    """Whether the whole frame stays on one side of the horizon, so that it is not folded."""
    depths = np.array(list(itertools.product((0, aux_size[1]), (0, aux_size[0]), (1,)))) @ matrix[2]
    return bool(np.isfinite(matrix).all() and ((depths > 0).all() or (depths < 0).all()))


def fit_edges(pairs: Sequence[tuple[Grey, Grey]], rgb_size: Size, aux_size: Size) -> Alignment:
    """Matches the directions of edges, pooled over all pairs, since brightness means little across cameras.

    The pairs may be smaller copies of frames of the given sizes. A search over scale, rotation and shift
    gives a start; then blocks of the picture are matched one by one, and most of them must agree.
    """
    small_rgb, small_aux = size_of(pairs[0][0]), size_of(pairs[0][1])
    matrix = _search(pairs[:: -(-len(pairs) // _PAIRS_TO_SEARCH)])
    for width in _REFINING_WIDTHS:
        shrink = resizing(small_rgb, size := _of_width(small_rgb, min(width, small_rgb[1])))
        moved, fixed = _match_blocks(pairs, shrink @ matrix, size)
        correction, errors = _fit_blocks(moved, fixed, size[1])
        matrix = np.linalg.inv(shrink) @ correction @ shrink @ matrix
    agreeing = np.mean(errors < _AGREEMENT * size[1])
    if agreeing < _LEAST_AGREEING or not _is_a_view(matrix, small_aux):
        raise InputError(
            f"Automatic alignment failed: only {agreeing:.0%} of the picture agrees on one mapping. "
            f"More pairs, of varied and well-lit scenes, may help. {_BY_HAND}"
        )
    matrix = resizing(small_rgb, rgb_size) @ matrix @ resizing(aux_size, small_aux)
    return Alignment(Rig.of(matrix / matrix[2, 2], rgb_size, aux_size), errors * rgb_size[1] / size[1])


def reduced(image: Grey) -> Grey:
    """A copy that is no larger than `fit_edges` can use."""
    return _resized(image, _of_width(size_of(image), min(_REFINING_WIDTHS[-1], image.shape[1])))


def _of_width(size: Size, width: float) -> Size:
    return max(1, round(size[0] * width / size[1])), max(1, round(width))


def _resized(image: Grey, size: Size) -> Grey:
    method = cv2.INTER_AREA if size[1] < image.shape[1] else cv2.INTER_LINEAR
    return cv2.resize(image, size[::-1], interpolation=method)


def _warped(edges: Complex[np.ndarray, "height width"], matrix: Matrix, size: Size) -> np.ndarray:
    """Warping edges rather than pixels makes no edge where the frame ends."""
    turn = np.arctan2(matrix[1, 0] - matrix[0, 1], matrix[0, 0] + matrix[1, 1])
    return warp(_planes(edges), matrix, size).view(np.complex64)[..., 0] * np.complex64(np.exp(2j * turn))


def _planes(edges: Complex[np.ndarray, "height width"]) -> Float[np.ndarray, "height width 2"]:
    return edges[..., None].view(np.float32)


def _search(pairs: Sequence[tuple[Grey, Grey]]) -> Matrix:
    rgb_size, aux_size = size_of(pairs[0][0]), size_of(pairs[0][1])
    size = _of_width(rgb_size, _SEARCH_WIDTH)
    # The padding keeps shifts of up to a third of the frame from wrapping around.
    padded = [scipy.fft.next_fast_len(side * 4 // 3) for side in size]

    def spectra(edges: list[np.ndarray]) -> np.ndarray:
        return scipy.fft.fft2(np.stack(edges), padded)

    def centred(edges: np.ndarray) -> np.ndarray:
        return edges - edges.mean()  # Otherwise a street's many uprights match at every shift.

    fixed = spectra([centred(edge_directions(_resized(rgb, size))) for rgb, _ in pairs])
    best_score, best = -np.inf, np.eye(3)
    for scale in _SCALES:
        scaled = _of_width(aux_size, scale * _SEARCH_WIDTH)
        edges = [centred(edge_directions(_resized(aux, scaled))) for _, aux in pairs]
        for degrees in _DEGREES:
            matrix = np.vstack(
                [cv2.getRotationMatrix2D((scaled[1] / 2, scaled[0] / 2), degrees, 1), [0, 0, 1]]
            )
            matrix[:2, 2] += (size[1] - scaled[1]) / 2, (size[0] - scaled[0]) / 2
            moving = spectra([_warped(item, matrix, size) for item in edges])
            correlation = scipy.fft.ifft2((fixed * moving.conj()).sum(axis=0)).real
            score = correlation.max() / (np.linalg.norm(moving) + 1e-6)
            if score > best_score:
                peak, half = np.array(np.unravel_index(correlation.argmax(), padded)), np.array(padded) // 2
                matrix[:2, 2] += ((peak + half) % padded - half)[::-1]
                best_score, best = score, resizing(size, rgb_size) @ matrix @ resizing(aux_size, scaled)
    return best


def _match_blocks(pairs: Sequence[tuple[Grey, Grey]], matrix: Matrix, size: Size) -> tuple[Points, Points]:
    """The centres of blocks of the warped second camera, and where each fits the RGB image best."""
    aux_size = size_of(pairs[0][1])
    outline = map_points(matrix, np.array([[0, 0], aux_size[::-1]], float))
    scaled = _of_width(aux_size, np.clip(outline[1, 0] - outline[0, 0], 8, 2 * size[1]))
    low, high = np.maximum(outline[0], _REACH), np.minimum(outline[1], np.array(size[::-1]) - _REACH)
    if (high - low).min() < 4 * _BLOCKS:
        raise InputError(f"Automatic alignment failed: the two views share too few pixels. {_BY_HAND}")
    xs, ys = np.linspace(low, high, _BLOCKS + 1).astype(int).T
    blocks = list(itertools.product(itertools.pairwise(xs), itertools.pairwise(ys)))
    scores = np.zeros((len(blocks), 2 * _REACH + 1, 2 * _REACH + 1), np.float32)
    for rgb, aux in pairs:
        fixed = _planes(edge_directions(_resized(rgb, size)))
        moving = _planes(
            _warped(edge_directions(_resized(aux, scaled)), matrix @ resizing(scaled, aux_size), size)
        )
        for score, ((left, right), (top, bottom)) in zip(scores, blocks, strict=True):
            around = fixed[top - _REACH : bottom + _REACH, left - _REACH : right + _REACH]
            score += cv2.matchTemplate(around, moving[top:bottom, left:right], cv2.TM_CCOEFF)
    centres, shifts = np.mean(blocks, axis=2), np.array([_peak(score) for score in scores])
    return centres, centres + shifts


def _peak(score: Float[np.ndarray, "shifts shifts"]) -> tuple[float, float]:
    """The best shift, to a fraction of a pixel. NaN where it lies at the rim, and so perhaps beyond."""
    row, column = np.unravel_index(score.argmax(), score.shape)
    if not (0 < row < 2 * _REACH and 0 < column < 2 * _REACH):
        return np.nan, np.nan

    def vertex(before: float, peak: float, after: float) -> float:
        return (before - after) / (2 * (before - 2 * peak + after) - 1e-9)

    across, down = score[row, column - 1 : column + 2], score[row - 1 : row + 2, column]
    return float(column - _REACH + vertex(*across)), float(row - _REACH + vertex(*down))


def _fit_blocks(moved: Points, fixed: Points, width: int) -> tuple[Matrix, np.ndarray]:
    """The mapping that suits the whole picture, and each block's distance from it (infinite with no match).

    Lenses bend each part of a picture by a few pixels in its own way. So the loss is soft, where RANSAC
    would fit one part exactly, and a freer mapping is taken only where it is clearly better.
    """
    found = np.isfinite(fixed[:, 0])
    if found.sum() < _BLOCKS:
        raise InputError(f"Automatic alignment failed: the two cameras show no edges in common. {_BY_HAND}")

    def mapping(free: np.ndarray) -> Matrix:
        x, y, zoom, turn, squeeze, shear, tilt_x, tilt_y = np.pad(free, (0, 8 - len(free)))
        change = [[zoom + squeeze, shear - turn, x], [shear + turn, zoom - squeeze, y], [tilt_x, tilt_y, 0]]
        return np.diag([width, width, 1]) @ (np.eye(3) + change) @ np.diag([1 / width, 1 / width, 1])

    def fit(unknowns: int) -> tuple[Matrix, np.ndarray]:
        solution = scipy.optimize.least_squares(
            lambda free: (map_points(mapping(free), moved[found]) - fixed[found]).ravel(),
            np.zeros(unknowns),
            loss="soft_l1",
            f_scale=_AGREEMENT * width,
        )
        matrix = mapping(solution.x)
        return matrix, np.where(found, np.linalg.norm(map_points(matrix, moved) - fixed, axis=1), np.inf)

    similarity, homography = fit(4), fit(8)
    return (
        homography if np.median(homography[1][found]) < 0.6 * np.median(similarity[1][found]) else similarity
    )
