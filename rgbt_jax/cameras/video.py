"""The frames of a local video file, upright and timed, one at a time."""

import contextlib
import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from jaxtyping import Int

from rgbt_jax.cameras.images import MAX_PIXELS, Pixels
from rgbt_jax.errors import InputError

# FFmpeg's readers for files that hold their own frames and times. Playlists name other files or hosts.
_CONTAINERS = {
    "mov": (".mp4", ".m4v", ".mov", ".3gp"),
    "matroska": (".mkv", ".webm"),
    "avi": (".avi",),
    "mpegts": (".ts", ".mts", ".m2ts"),
    "mpeg": (".mpg", ".mpeg"),
    "asf": (".wmv", ".asf"),
    "flv": (".flv",),
    "nut": (".nut",),
}
_LOCAL_ONLY = {"protocol_whitelist": "file", "format_whitelist": ",".join(_CONTAINERS)}
# Seconds by which a whole file's frames may fall short of the length in its header.
_SHORTFALL = 0.5
_REORDERED = 16  # frames by which a seek can overshoot: it goes by the order of decoding
# Where FFmpeg starts the times of these formats, unless it is told to keep a clock's.
_USUAL_START = {"mpegts": 1.4, "mpeg": 0.5}


def is_video(path: Path) -> bool:
    return not path.is_dir() and any(path.suffix.lower() in suffixes for suffixes in _CONTAINERS.values())


@dataclasses.dataclass(frozen=True)
class Frame:
    index: int
    time: float  # seconds since the video's first frame
    decoded: av.VideoFrame
    display: Int[np.ndarray, "2 2"]  # takes a stored (x, y) row to the (x, y) that a player shows
    keep_bits: bool
    converter: VideoReformatter  # shared by a video's frames: making one takes longer than using it

    @functools.cached_property
    def pixels(self) -> Pixels:
        """Converted on first use: a faster second camera has frames that nothing pairs with."""
        stored = self.decoded.format
        if stored.name.startswith("gray"):
            # Any conversion would rescale a radiometric or depth camera's own numbers.
            pixels = self.decoded.to_ndarray()
        else:
            wide = self.keep_bits and stored.components[0].bits > 8
            pixels = self.converter.reformat(
                self.decoded, format="rgb48le" if wide else "rgb24", threads=1
            ).to_ndarray()
        (across, shear), (_, down) = display = self.display
        if abs(shear) > abs(across):
            pixels, across, down = pixels.swapaxes(0, 1), display[1, 0], shear
        return np.ascontiguousarray(pixels[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1])


class Video:
    """An open file. `keep_bits` keeps colour of more than 8 bits, as a second camera's may need."""

    def __init__(self, path: Path, *, keep_bits: bool = False) -> None:
        self.path, self._keep_bits, self._converter = path, keep_bits, VideoReformatter()
        try:
            self._container = _open(path)
        except OSError as error:
            raise InputError(f"Cannot open {path}: {error.strerror}.") from None
        except av.FFmpegError:
            raise InputError(
                f"{path} is damaged, unfinished or not a video file (playlists and streams are not read). "
                "Copy it again, or convert it to MP4 or MKV."
            ) from None
        stream = self._container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            self.close()
            raise InputError(f"{path} holds no video that FFmpeg can decode. Convert it to H.264.")
        stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
        self._stream = stream
        self.rate = float(stream.average_rate or stream.guessed_rate or 25)
        self.start = float((stream.start_time or 0) * (stream.time_base or 0))  # on the file's own clock
        self.seconds = self._declared_seconds()
        # Only these have an index that leads to a key frame at or before any time.
        self.seekable = self._container.format.name.startswith(("mov", "matroska"))
        # Sound that starts first, and frames stored out of order, each delay the first frame a little.
        delay = 0.05 + (2 / self.rate if stream.codec_context.has_b_frames else 0)
        usual = (0.0, _USUAL_START.get(self._container.format.name, 0.0))
        self.has_clock = all(abs(self.start - start) > delay for start in usual)

    def close(self) -> None:
        self._container.close()

    def _declared_seconds(self) -> float:
        """Zero where the header does not say. A container's own length may be that of its sound."""
        if self._container.format.name == "avi":  # FFmpeg shortens its duration to what is left of the file
            return float(self._stream.frames * (self._stream.time_base or 0))
        if self._stream.duration and self._stream.time_base:
            return float(self._stream.duration * self._stream.time_base)
        alone = len(self._container.streams) == 1
        return max(0.0, (self._container.duration or 0) / av.time_base - self.start) if alone else 0.0

    def frames(self, report: Callable[[str], None], start: float = 0.0) -> Iterator[Frame]:
        """In the order of their times, from `start` or earlier. Damaged frames are left out and reported."""
        latest, end, display = -np.inf, 0.0, None
        first, decoding = 0, self._decode(report)
        start -= _REORDERED / self.rate
        if start > 0 and self.seekable:
            if (landed := next(self.glimpse(start), None)) is None:
                self._seek(0)
            else:
                first = self._frames_before(landed.decoded.pts or 0)
                self._seek(start)
                decoding = itertools.dropwhile(lambda frame: frame is None or frame.is_corrupt, decoding)
        for index, decoded in enumerate(decoding, first):
            if decoded is None or decoded.is_corrupt:
                report(f"{self.path}: frame {index} is damaged.")
                continue
            time = self._time(decoded, latest)
            if time is None or time < latest:
                report(f"{self.path}: frame {index} has no time, or one before the last frame's.")
                continue
            if display is None:
                display = display_matrix(decoded)
                # After damaged first frames, only the header knows when the video began.
                self.start = self.start if index else time
            latest = time
            end = latest + max(float(decoded.duration * (decoded.time_base or 0)), 1 / self.rate)
            yield Frame(index, latest - self.start, decoded, display, self._keep_bits, self._converter)
        if display is None:
            raise InputError(f"{self.path} has no frame that can be read. Copy it again.")
        if end + _SHORTFALL < self.seconds:
            report(f"{self.path} is cut off at {end - self.start:.2f} s of {self.seconds:.2f} s.")

    def glimpse(self, time: float) -> Iterator[Frame]:
        """The sound frames of a seekable file, without numbers, from the key frame at or before this time."""
        self._seek(time)
        for frame in self._decode(lambda _: None):
            if frame is not None and not frame.is_corrupt and frame.time is not None:
                display = display_matrix(frame)
                yield Frame(-1, frame.time - self.start, frame, display, self._keep_bits, self._converter)

    def _seek(self, time: float) -> None:
        with contextlib.suppress(av.FFmpegError):  # Then the frames come from where the reading stands.
            self._container.seek(
                int((self.start + time) / (self._stream.time_base or 1)), stream=self._stream
            )

    def _frames_before(self, pts: int) -> int:
        """Counted without decoding them."""
        with _open(self.path) as container, contextlib.suppress(av.FFmpegError):
            count = 0
            for packet in container.demux(container.streams[self._stream.index]):
                if packet.dts is not None and packet.dts > pts:
                    break
                count += packet.pts is not None and packet.pts < pts and not packet.is_discard
        return count

    def _time(self, frame: av.VideoFrame, latest: float) -> float | None:
        if self._container.format.name not in ("avi", "asf"):
            return frame.time
        # These store only decoding times, which the last frames, flushed from the decoder, do not have.
        if frame.dts is None:
            return max(latest + 1 / self.rate, self.start)
        return float(frame.dts * (self._stream.time_base or 0))

    def _decode(self, report: Callable[[str], None]) -> Iterator[av.VideoFrame | None]:
        """None stands for a frame that the decoder refused."""
        try:
            for packet in self._container.demux(self._stream):
                try:
                    yield from self._stream.decode(packet)
                except av.FFmpegError:
                    yield None
        except av.FFmpegError as error:
            report(f"{self.path} cannot be read to its end: {error.strerror}.")


def _open(path: Path) -> av.container.InputContainer:
    # The prefix stops a colon in the name from choosing a protocol.
    open_file = functools.partial(av.open, f"file:{path.absolute()}", "r", container_options=_LOCAL_ONLY)
    try:
        return open_file()
    except UnicodeDecodeError:  # A camera's tags in another encoding. PyAV 19 takes them, and has no option.
        return open_file(metadata_errors="replace")


def display_matrix(frame: av.VideoFrame) -> Int[np.ndarray, "2 2"]:
    """`frame.rotation` alone would read a mirrored video as one turned upside down."""
    stored = frame.side_data.get("DISPLAYMATRIX")
    return (
        np.eye(2, dtype=int)
        if stored is None
        else np.frombuffer(bytes(stored), np.int32).reshape(3, 3)[:2, :2]
    )
