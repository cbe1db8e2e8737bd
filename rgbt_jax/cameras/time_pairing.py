"""Pairs two cameras' frames by time, never by position."""

from collections.abc import Iterable, Iterator

from rgbt_jax.cameras.video import Frame


def nearest_frames(
    rgb: Iterable[Frame], aux: Iterable[Frame], offset: float, max_gap: float
) -> Iterator[tuple[Frame, Frame | None]]:
    """Each RGB frame with the nearest of the second camera, or None if that is over `max_gap` seconds away.

    The second camera's time 0 is the RGB camera's time `offset`. Only two of its frames are held at once.
    """
    later = iter(aux)
    before, after = None, next(later, None)
    for frame in rgb:
        time = frame.time - offset
        while after is not None and after.time <= time:
            before, after = after, next(later, None)
        # To the microsecond, so that a tie goes to the earlier frame whatever the rounding.
        gaps = [(round(abs(other.time - time), 6), other) for other in (before, after) if other is not None]
        gap, nearest = min(gaps, key=lambda candidate: candidate[0], default=(0.0, None))
        yield frame, nearest if gap <= max_gap else None
