"""Non-maximum suppression with static shapes."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool

from rgbt_jax.ops.boxes import iou
from rgbt_jax.structures import Detections

# After each turn of a loop a GPU waits for the host, which takes longer than a pass.
_GPU_PASSES_IN_A_TURN = 16


def best(detections: Detections, count: int) -> Detections:
    """The `count` valid detections of highest score, or all if there are fewer. The earlier wins a tie."""
    scores = jnp.where(detections.valid, detections.scores, -jnp.inf)
    _, order = lax.top_k(scores, min(count, len(scores)))
    return Detections(detections.boxes[order], detections.scores[order], detections.valid[order])


def non_maximum_suppression(
    detections: Detections, threshold: float, candidates: int, keep: int
) -> Detections:
    """Greedy NMS over one image's best `candidates`: a kept box removes those with an IoU above `threshold`.

    Each pass decides all boxes at once from the last pass's survivors (Cluster-NMS, Zheng et al.). After n
    passes the first n boxes are final, so the fixed point is greedy NMS. A handful usually suffice.
    """
    ranked = best(lax.stop_gradient(detections), candidates)
    one_pass = suppression_pass(ranked, threshold)

    def one_turn(state: tuple[Bool[Array, " boxes"], Array]) -> tuple[Bool[Array, " boxes"], Array]:
        kept = state[0]
        for _ in range(1 if jax.default_backend() == "cpu" else _GPU_PASSES_IN_A_TURN):
            before, kept = kept, one_pass(kept)
        return kept, (kept != before).any()

    kept, _ = lax.while_loop(lambda state: state[1], one_turn, (ranked.valid, jnp.array(True)))
    return best(ranked.replace(valid=kept), keep)


def suppression_pass(ranked: Detections, threshold: float) -> Callable[[Array], Bool[Array, " boxes"]]:
    """From the boxes that are kept to those that none of them removes."""
    rank = jnp.arange(len(ranked.valid))
    removed_by = (iou(ranked.boxes, ranked.boxes) > threshold) & (rank[:, None] > rank)
    return lambda kept: ranked.valid & ~(removed_by & kept).any(1)
