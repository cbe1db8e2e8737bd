"""Two cameras' frames as pairs in time, from video files or live."""

import contextlib
import dataclasses
import datetime
import itertools
import logging
import math
import os
import threading
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from rgbt_jax.addresses import is_live, shown
from rgbt_jax.cameras import naming
from rgbt_jax.cameras.images import Pixels
from rgbt_jax.cameras.live import Clock, LiveCamera
from rgbt_jax.cameras.time_pairing import clock_offset, nearest_frames
from rgbt_jax.cameras.video import Frame, Video
from rgbt_jax.errors import InputError
from rgbt_jax.inference.threads import read_ahead

Source = str | int | os.PathLike | None
Report = Callable[[str], None]

# Seconds between paired frames that are always allowed: a walker moves about half their own width.
_GAP = 0.25
_FAR_SHORTER = 0.8
# The sample's pairs, and the most frames decoded for them, so that the first answer does not wait long.
_SAMPLE, _SAMPLE_FRAMES = 16, 200
# Seconds: to wait for the cameras at the start, between rows while all are away, and of a live offset.
_STARTUP, _BLIND_PACE, _MOST_OFFSET = 12.0, 1.0, 5.0
_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Timing:
    """Which frames to take, and how to pair them, in seconds."""

    every: float | None = None
    start: float = 0.0
    end: float | None = None
    offset: float | None = None
    max_gap: float | None = None

    def __post_init__(self) -> None:
        if not math.isfinite(self.offset or 0) or not (self.max_gap or 0) >= 0:
            raise InputError("--offset must be a number of seconds, and --max_gap one that is not negative.")
        if self.every is not None and not 0 < self.every < math.inf:
            raise InputError("--every must be a number of seconds above 0.")
        if not 0 <= self.start < self.stop:
            raise InputError("--start must be a number of seconds from 0, and --end a later one.")

    @property
    def stop(self) -> float:
        return math.inf if self.end is None else self.end

    def chooser(self) -> Callable[[float], bool]:
        """Tells, for rising times, whether each is taken: from `start`, the first in each step."""
        last = -1

        def takes(time: float) -> bool:
            nonlocal last
            since = time - self.start + 1e-3  # Matroska rounds times to the millisecond.
            step = math.floor(since / self.every) if self.every else last + (since >= 0)
            taken, last = step > last, max(step, last)
            return taken

        return takes


class Moment(NamedTuple):
    row: dict[str, Any]  # the first fields of its row: id, frame and time, at least
    rgb: Pixels | None
    aux: Pixels | None
    away: tuple[str, ...] = ()  # the cameras that were named and have no frame


def clock_time(time: float) -> str:
    """ISO 8601, in this machine's time zone."""
    return datetime.datetime.fromtimestamp(time).astimezone().isoformat(timespec="milliseconds")


def _pixels(frame: Frame | None) -> Pixels | None:
    return frame.pixels if frame else None


def open_footage(rgb: Source, aux: Source, timing: Timing) -> "Recording | Live":
    given = {role: str(s) for role, s in (("rgb", rgb), ("aux", aux)) if s is not None}
    live = sum(map(is_live, given.values()))
    if 0 < live < len(given):
        raise InputError("Only one of the two cameras is live. Give two streams or devices, or two videos.")
    if live:
        return Live(given, timing)
    paths = {role: Path(os.path.expanduser(text)) for role, text in given.items()}  # noqa: PTH111
    for role, path in paths.items():
        if not path.exists():
            raise InputError(f"{shown(given[role])} does not exist. Check the path.")
    return Recording(paths, timing)


class Recording:
    """One video file or two. The RGB camera's leads, and gives the times."""

    live = False

    def __init__(self, paths: dict[str, Path], timing: Timing) -> None:
        self.paths, self._timing = paths, timing
        self.notes: list[str] = []
        with contextlib.ExitStack() as stack:
            self._videos = self._open(stack)
            self._stack = stack.pop_all()
        lead = self._videos[0]
        self.name, self.title = naming.some(paths.values()), lead.path.name
        self.rate = min(lead.rate, 1 / timing.every) if timing.every else lead.rate
        self.frames = max(0, round((min(lead.seconds, timing.stop) - timing.start) * self.rate)) or None
        self._offset, self._max_gap = self._pairing(*self._videos) if len(paths) == 2 else (0.0, 0.0)

    def _open(self, stack: contextlib.ExitStack) -> list[Video]:
        return [
            stack.enter_context(contextlib.closing(Video(path, keep_bits=role == "aux")))
            for role, path in self.paths.items()
        ]

    def close(self) -> None:
        self._stack.close()

    def _pairing(self, rgb: Video, aux: Video) -> tuple[float, float]:
        offset, max_gap = self._timing.offset, self._timing.max_gap
        starts = f"{rgb.path} starts at {rgb.start:.3f} s and {aux.path} at {aux.start:.3f} s"
        if offset is None and (rgb.has_clock or aux.has_clock):
            offset = clock_offset(rgb, aux)
            if offset is None:
                self.notes.append(
                    f"{starts}, which is no shared clock, so their first frames are taken as simultaneous. "
                    "If they are not, give --offset."
                )
            elif abs(offset) > 0.5 / rgb.rate:
                self.notes.append(
                    f"{starts}, so they are paired by that clock. --offset=0 pairs their first frames."
                )
        short, long = sorted((rgb, aux), key=lambda video: video.seconds)
        if 0 < short.seconds < min(_FAR_SHORTER * long.seconds, long.seconds - _GAP):
            self.notes.append(
                f"{short.path} is far shorter than {long.path}: {short.seconds:.1f} s against "
                f"{long.seconds:.1f} s. Only the time that they share is counted."
            )
        return offset or 0.0, max(_GAP, 1 / aux.rate) if max_gap is None else max_gap

    def _views(self, frame: Frame, partner: Frame | None) -> tuple[Pixels | None, Pixels | None]:
        return (frame.pixels, _pixels(partner)) if "rgb" in self.paths else (None, frame.pixels)

    def sample(self) -> Iterator[tuple[Pixels | None, Pixels | None]]:
        """Pairs at key frames, spread over the chosen stretch. A file without an index gives none."""
        start, stop = self._timing.start, min(self._videos[0].seconds, self._timing.stop)
        if stop <= start or not all(video.seekable for video in self._videos):
            return
        with contextlib.ExitStack() as stack:
            lead, *others = self._open(stack)
            seen, budget = set(), iter(range(_SAMPLE_FRAMES))
            for index in range(_SAMPLE):
                # In golden steps, so that the first few are spread too.
                frame = next(lead.glimpse(start + (0.5 + index * 0.618) % 1 * (stop - start)), None)
                if frame is None or frame.time in seen:
                    continue
                seen.add(frame.time)
                partner = None
                if others:
                    near = others[0].glimpse(max(0, frame.time - self._offset + 1e-3))
                    affordable = (other for _, other in zip(budget, near, strict=False))
                    ((_, partner),) = nearest_frames([frame], affordable, self._offset, 1 / others[0].rate)
                if partner or not others:
                    yield self._views(frame, partner)

    def moments(self, report: Report, first_frame: int = 0) -> Generator[Moment]:
        """Decoded in another thread. `report` hears of each damaged frame."""
        return read_ahead(self._moments(report))

    def _moments(self, report: Report) -> Iterator[Moment]:
        lead, timing, takes = self._videos[0], self._timing, self._timing.chooser()
        stem = naming.without_camera(naming.composed(lead.path.stem))[0]
        within = itertools.takewhile(
            lambda frame: frame.time < timing.stop, lead.frames(report, timing.start)
        )
        frames = (frame for frame in within if takes(frame.time))
        if (first := next(frames, None)) is None:
            raise InputError(
                f"{lead.path} has no frame from --start to --end. It lasts {lead.seconds:.1f} s."
            )
        for frame, partner in self._paired(itertools.chain([first], frames), report):
            row = {"id": f"{stem}/{frame.index:06d}", "frame": frame.index, "time": round(frame.time, 6)}
            row |= {"aux_frame": partner.index, "aux_time": round(partner.time, 6)} if partner else {}
            yield Moment(row, *self._views(frame, partner))

    def _paired(self, frames: Iterator[Frame], report: Report) -> Iterator[tuple[Frame, Frame | None]]:
        """The RGB frames that have a partner. The rest are named in one note, like a folder's orphans."""
        if len(self._videos) == 1:
            yield from ((frame, None) for frame in frames)
            return
        rgb, aux = self._videos
        others = aux.frames(report, self._timing.start and self._timing.start - self._offset - self._max_gap)
        paired, skipped, first, last = 0, 0, 0.0, 0.0
        for frame, partner in nearest_frames(frames, others, self._offset, self._max_gap):
            if partner is None:
                skipped, first, last = skipped + 1, first if skipped else frame.time, frame.time
            else:
                paired += 1
                yield frame, partner
        cause = f"{aux.path} has no frame within {self._max_gap:.3g} s of"
        if not paired:
            raise InputError(f"{cause} any in {rgb.path}. Check --offset and --max_gap.")
        if skipped:
            self.notes.append(
                f"Skipped {skipped} frames of {rgb.path} between {first:.2f} s and {last:.2f} s: "
                f"{cause} them."
            )


class Live:
    """One live camera or two. Each moment holds the newest frames, and those in between are dropped."""

    live, frames, rate = True, None, 25.0

    def __init__(self, addresses: dict[str, str], timing: Timing) -> None:
        offset = timing.offset or 0.0
        if abs(offset) > _MOST_OFFSET:
            raise InputError(
                f"For live cameras, --offset is a difference in delay of up to {_MOST_OFFSET:g} s."
            )
        self._timing, self._clock, self._arrived = timing, Clock(), threading.Event()
        delays = {"rgb": max(0.0, -offset), "aux": max(0.0, offset)}
        self._cameras = {
            role: LiveCamera(address, role, self._clock, self._arrived, delays[role])
            for role, address in addresses.items()
        }
        self.name = self.title = " and ".join(map(shown, addresses.values()))
        self.paths: dict[str, Path] = {}
        self.notes: list[str] = []

    def close(self) -> None:
        for camera in self._cameras.values():
            camera.close()

    def sample(self) -> Iterator[tuple[Pixels | None, Pixels | None]]:
        return iter(())

    def moments(self, report: Report, first_frame: int = 0) -> Generator[Moment]:
        """Until `end`, which counts from when the cameras first answer, as `start` does."""
        self._connect()
        began, takes, numbers = self._clock(), self._timing.chooser(), itertools.count(first_frame)
        last, blind = -math.inf, False
        while (now := self._clock()) - began < self._timing.stop:
            self._arrived.clear()
            frames = {role: one.newest(now, self._timing.max_gap) for role, one in self._cameras.items()}
            lead = next(filter(None, frames.values()), None)
            time = lead.time if lead else now
            if time <= last + (_BLIND_PACE if blind and not lead else 0):
                self._arrived.wait(0.05)
                continue
            last, blind = time, lead is None
            if takes(max(0, time - began)):
                number = next(numbers)
                row = {"id": f"live/{number:06d}", "frame": number, "time": round(time, 6)}
                rgb, aux = _pixels(frames.get("rgb")), _pixels(frames.get("aux"))
                away = tuple(role for role, frame in frames.items() if frame is None)
                yield Moment(row | {"clock": clock_time(time)}, rgb, aux, away)

    def _connect(self) -> None:
        """Waits for every camera. It goes on without one that is merely away, but not without all."""
        cameras, began = self._cameras.values(), self._clock()
        for camera in cameras:
            camera.start()
        while absent := [camera for camera in cameras if not camera.newest(self._clock(), math.inf)]:
            some, waited = len(absent) < len(cameras), self._clock() - began
            refused = [camera for camera in absent if camera.hopeless]
            if refused or waited > _STARTUP or (some and absent[0].problem and waited > _STARTUP / 4):
                causes = " ".join(
                    f"Cannot read the {camera.name}: {camera.problem or 'it sends no frames'}."
                    for camera in refused or absent
                )
                if refused or not some:
                    raise InputError(causes)
                _log.warning(f"{causes} Going on without it until it answers.")
                return
            self._arrived.wait(0.05)
            self._arrived.clear()
