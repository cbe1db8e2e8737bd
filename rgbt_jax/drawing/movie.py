"""Pictures into an MP4 file that ordinary players open: H.264, 4:2:0, even sides."""

import contextlib
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc

from rgbt_jax.drawing.overlays import Picture

_TICK = Fraction(1, 90_000)
_LARGEST = (2160, 3840)  # height, width: hardware decoders stop about here
# A quarter of the work of "veryfast", for a file of about the same size with a little less detail.
_QUICK = {"preset": "ultrafast", "crf": "25", "threads": "1"}


class Movie:
    """Writes to PATH.partial, which takes the file's place on `close`. The first picture sets the size.

    A `live` one goes straight to PATH, a second at a time, and so plays however the run ends.
    """

    def __init__(self, path: Path, rate: float, live: bool = False) -> None:
        self.path, self._partial = path, path if live else path.with_name(f"{path.name}.partial")
        flags = {
            "movflags": "+empty_moov+default_base_moof",
            "frag_duration": "1000000",
            "flush_packets": "1",
        }
        self._container = av.open(
            f"file:{self._partial.absolute()}",
            "w",
            "mp4",
            container_options=flags if live else {"movflags": "+faststart"},
        )
        self._stream = self._container.add_stream("libx264", Fraction(rate).limit_denominator(1001), _QUICK)
        codec = self._stream.codec_context
        # Without B-frames the file's length is right also where the frame rate varies.
        codec.pix_fmt, codec.time_base, codec.max_b_frames = "yuv420p", _TICK, 0
        # OpenCV converts with BT.601's matrix, in a fifth of FFmpeg's time.
        codec.colorspace, codec.color_range = Colorspace.ITU601, ColorRange.MPEG
        codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
        self._start, self._latest = 0.0, -1

    def add(self, picture: Picture, time: float) -> None:
        if picture.shape[0] % 2 or picture.shape[1] % 2:
            picture = np.pad(picture, ((0, picture.shape[0] % 2), (0, picture.shape[1] % 2), (0, 0)), "edge")
        codec = self._stream.codec_context
        if self._latest < 0:
            scale = min(1, *np.divide(_LARGEST, picture.shape[:2]))
            codec.height, codec.width = (2 * max(1, round(side * scale / 2)) for side in picture.shape[:2])
            self._start = time
        if picture.shape[:2] != (codec.height, codec.width):
            picture = cv2.resize(picture, (codec.width, codec.height), interpolation=cv2.INTER_AREA)
        planes = cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420).astype(np.uint8, copy=False)
        frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
        # MP4 refuses two frames at one time.
        self._latest = max(self._latest + 1, round((time - self._start) / _TICK))
        frame.pts, frame.time_base = self._latest, _TICK
        with self._writing():
            self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        if self._latest < 0:
            self._container.close()
            return
        with self._writing():
            self._container.mux(self._stream.encode())
            self._container.close()
        self._latest = -1
        self._partial.replace(self.path)

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        """An MP4 file without its index does not play, and its room is better left to the tables."""
        try:
            yield
        except OSError as error:
            self._latest = -1
            with contextlib.suppress(OSError):
                self._container.close()
            if self._partial != self.path:
                self._partial.unlink(missing_ok=True)
            raise OSError(error.errno, error.strerror, str(self.path)) from None
