"""Whether predicted points lie on labelled people, one to one."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial import KDTree

from rgbt_jax.examples import Labels


def precision_and_recall(
    points: Sequence[Float[np.ndarray, "points 2"]], labels: Sequence[Labels], reach: float
) -> tuple[float, float]:
    """A point may be `reach` from its person, as a share of the frame's short side. 0/0 counts as 1."""
    hits = 0
    for found, frame in zip(points, labels, strict=True):
        if len(found) and len(frame.points):
            near = KDTree(found).sparse_distance_matrix(
                KDTree(frame.points), reach * min(frame.size), output_type="coo_matrix"
            )
            near.data[:] = 1  # A distance of zero is an edge too.
            hits += int((maximum_bipartite_matching(near.tocsr()) >= 0).sum())
    totals = sum(map(len, points)), sum(len(frame.points) for frame in labels)
    precision, recall = (hits / total if total else 1.0 for total in totals)
    return precision, recall
