"""Pictures into an MP4 file that ordinary players open: H.264, 4:2:0, even sides."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc

from rgbt_jax.drawing.overlays import Picture

_TICK = Fraction(1, 90_000)
_LARGEST = (2160, 3840)  # height, width: hardware decoders stop about here


class Movie:
    """Writes to PATH.partial, which takes the file's place on `close`. The first picture sets the size."""

    def __init__(self, path: Path, rate: float) -> None:
        self._path, self._partial = path, path.with_name(f"{path.name}.partial")
        self._container = av.open(
            f"file:{self._partial.absolute()}", "w", "mp4", container_options={"movflags": "+faststart"}
        )
        self._stream = self._container.add_stream(
            "libx264", Fraction(rate).limit_denominator(1001), {"preset": "veryfast", "crf": "21"}
        )
        codec = self._stream.codec_context
        # Without B-frames the file's length is right also where the frame rate varies.
        codec.pix_fmt, codec.time_base, codec.max_b_frames = "yuv420p", _TICK, 0
        codec.colorspace, codec.color_range = Colorspace.ITU709, ColorRange.MPEG
        codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
        self._start, self._latest = 0.0, -1

    def add(self, picture: Picture, time: float) -> None:
        picture = np.pad(picture, ((0, picture.shape[0] % 2), (0, picture.shape[1] % 2), (0, 0)), "edge")
        stream, codec = self._stream, self._stream.codec_context
        if self._latest < 0:
            scale = min(1, *np.divide(_LARGEST, picture.shape[:2]))
            codec.height, codec.width = (2 * max(1, round(side * scale / 2)) for side in picture.shape[:2])
            self._start = time
        frame = av.VideoFrame.from_ndarray(picture, "rgb24").reformat(
            codec.width,
            codec.height,
            "yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            threads=1,
        )
        # MP4 refuses two frames at one time.
        self._latest = max(self._latest + 1, round((time - self._start) / _TICK))
        frame.pts, frame.time_base = self._latest, _TICK
        self._container.mux(stream.encode(frame))

    def close(self) -> None:
        with self._container:
            if self._latest < 0:
                return
            self._container.mux(self._stream.encode())
        self._partial.replace(self._path)
