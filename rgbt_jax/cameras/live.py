"""A live camera, read in a thread of its own so that its newest frame is always at hand."""

import collections
import itertools
import logging
import sys
import threading
import time
import urllib.parse
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import av
import av.logging
from av.video.reformatter import VideoReformatter

from rgbt_jax.addresses import shown
from rgbt_jax.cameras.images import MAX_PIXELS
from rgbt_jax.cameras.video import Frame, display_matrix
from rgbt_jax.errors import InputError

# No playlists, and no way to a local file: what a server sends must not name something else to open.
_RTSP = {"rtsp_transport": "tcp", "allowed_media_types": "video", "protocol_whitelist": "tcp,tls,rtp"}
_HTTP = {
    "protocol_whitelist": "http,https,tcp,tls",
    "format_whitelist": "mpjpeg,mjpeg,mpegts,flv,matroska,mov",
}
_PROBE = {"analyzeduration": "500000", "fpsprobesize": "0"}
# Seconds: for an answer, for the next packet, and at most between two attempts to connect.
_OPENING, _READING, _PAUSE = 10.0, 5.0, 4.0
_AWAY = 0.5  # seconds without a frame, or two of a slower camera's frame times
_BEHIND = 1.0  # seconds for which the next packet was always waiting already
_NO_VIDEO = "it sends no video that can be read (playlists, such as HLS, are not)"
_log = logging.getLogger(__name__)


class Clock:
    """Seconds since 1970. It follows the system's clock forwards, but never back."""

    def __init__(self) -> None:
        self._lead = -float("inf")

    def __call__(self) -> float:
        wall, steady = time.time(), time.monotonic()
        if wall - steady > self._lead + 1:
            self._lead = wall - steady
        return steady + self._lead


class LiveCamera:
    """Connects again whenever the camera is lost. A frame's time is that of its arrival, plus `delay`.

    Its address is kept out of every message, and so are FFmpeg's errors, which quote it.
    """

    def __init__(
        self, address: str, role: str, clock: Clock, arrived: threading.Event, delay: float = 0.0
    ) -> None:
        self.name = f"{'RGB' if role == 'rgb' else 'second'} camera ({shown(address)})"
        self._opening = _how_to_open(address, self.name)
        self._clock, self._arrived, self._delay, self._keep_bits = clock, arrived, delay, role == "aux"
        self._frames: collections.deque[Frame] = collections.deque()
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._numbers, self._frame_time = itertools.count(), 0.0
        self.problem = ""  # why there are no frames, where that is known
        self.hopeless = False  # it refused the first attempt, and would refuse the next
        self._thread = threading.Thread(target=self._run, name="rgbt-camera", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        if self._thread.is_alive():
            self._thread.join(1)  # One that waits on a silent camera ends by itself.

    def newest(self, now: float, patience: float | None = None) -> Frame | None:
        """None while the camera is away."""
        with self._lock:
            self._forget(now)
            frame = self._frames[0] if self._frames else None
        patience = max(_AWAY, 2 * self._frame_time) if patience is None else patience
        return frame if frame and frame.time - 0.1 <= now <= frame.time + patience else None

    def _forget(self, now: float) -> None:
        while len(self._frames) > 1 and self._frames[1].time <= now:
            self._frames.popleft()

    def _run(self) -> None:
        pause = 0.0
        while not self.hopeless and not self._closed.wait(pause):
            # FFmpeg's log is off unless the calling program has switched it on.
            with av.logging.Capture(local=True) as ignored:
                try:
                    problem = self._read(ignored.clear)
                except (av.HTTPUnauthorizedError, av.HTTPForbiddenError):
                    problem, self.hopeless = "it refuses the name or the password", not self._frames
                except av.InvalidDataError:
                    problem = _NO_VIDEO
                except av.ArgumentError:  # as for a format that is not listed
                    problem, self.hopeless = _NO_VIDEO, not self._frames
                except av.ExitError:
                    problem = "it does not answer"
                except Exception as error:  # Whatever it is, a traceback could show the address.
                    problem = getattr(error, "strerror", None) or type(error).__name__
            if not self.problem and self._frames and not self._closed.is_set():
                _log.warning(f"Lost the {self.name}: {problem}. Trying again.")
            pause = min(2 * pause, _PAUSE) if self.problem else 0.25
            self.problem = problem
            self._arrived.set()

    def _read(self, each_packet: Callable[[], None]) -> str:
        """Returns why it ended."""
        with av.open(**self._opening, timeout=(_OPENING, _READING)) as container:
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
                return _NO_VIDEO
            if _is_recording(container):  # It would be counted again at every new connection.
                self.hopeless = not self._frames
                return "it is a recording, not a live stream. Save it to a file first"
            stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
            converter, display, last = VideoReformatter(), None, None
            for packet in keeping_up(container.demux(stream)):
                each_packet()
                if self._closed.is_set():
                    break
                try:
                    frames = [frame for frame in stream.decode(packet) if not frame.is_corrupt]
                except av.FFmpegError:
                    continue
                for frame in frames:
                    now, display = self._clock(), display_matrix(frame) if display is None else display
                    self._frame_time += 0.2 * (now - (last or now) - self._frame_time)
                    last, number = now, next(self._numbers)
                    if self.problem and self._frames:
                        _log.warning(f"The {self.name} is back.")
                    self.problem = ""
                    with self._lock:
                        self._frames.append(
                            Frame(number, now + self._delay, frame, display, self._keep_bits, converter)
                        )
                        self._forget(now)
                    self._arrived.set()
        return "the stream ended"


def _is_recording(container: av.container.InputContainer) -> bool:
    if container.format.name == "rtsp":
        return (container.duration or 0) > 0
    return container.format.name != "mpjpeg" and (container.size or 0) > 0


def keeping_up(
    packets: Iterable[av.Packet], clock: Callable[[], float] = time.monotonic
) -> Iterator[av.Packet]:
    """From the first key frame on. Where decoding falls behind, those that have piled up are dropped."""
    skipping, piled = True, False
    waited = asked = clock()
    for packet in packets:
        now = clock()
        if now - asked > 0.002:  # It had to be waited for, so it is fresh.
            waited, piled = now, False
        elif now - waited > _BEHIND:
            skipping = piled = True
        skipping = skipping and (piled or not packet.is_keyframe)
        if not skipping:
            yield packet
        asked = clock()


def _how_to_open(address: str, name: str) -> dict[str, Any]:
    """The arguments of `av.open`."""
    scheme, colon, rest = address.partition("://")
    if not colon:
        if sys.platform == "darwin":
            return {"file": address, "format": "avfoundation", "container_options": {"framerate": "30"}}
        return {"file": f"/dev/video{address}" if address.isdigit() else address, "format": "v4l2"}
    scheme = scheme.lower()
    if scheme not in ("rtsp", "rtsps", "http", "https"):
        raise InputError(f"Cannot read the {name}. Give an rtsp:// or http:// address, a device or a path.")
    try:
        parts = urllib.parse.urlsplit(address)
        sound = bool(parts.hostname) and parts.port != 0
    except ValueError:
        sound = False
    if not sound:
        raise InputError(
            f"The address of the {name} has no valid host and port. In a password, write / as %2F, "
            "? as %3F and # as %23."
        )
    rtsp = scheme.startswith("rtsp")
    options = _PROBE | (_RTSP if rtsp else _HTTP)
    return {"file": f"{scheme}://{rest}", "format": "rtsp" if rtsp else None, "container_options": options}
