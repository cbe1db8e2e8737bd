"""Pairs two cameras' frames by time, never by position."""

from collections.abc import Iterable, Iterator

from rgbt_jax.cameras.video import Frame, Video

_UNKNOWN_LENGTH = 60.0  # seconds, for a file whose header gives none


def clock_offset(rgb: Video, aux: Video) -> float | None:
    """How much later the second video began, where the timestamps show a shared clock.

    They do if either starts elsewhere than a file does by default, and the two recordings then overlap.
    """
    later = aux.start - rgb.start
    overlap = -(aux.seconds or _UNKNOWN_LENGTH) < later < (rgb.seconds or _UNKNOWN_LENGTH)
    return later if overlap and (rgb.has_clock or aux.has_clock) else None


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
