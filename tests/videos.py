"""Writing and reading small videos, without the code under test."""

from fractions import Fraction

import av
import numpy as np


def write(path, frames, times, codec="ffv1", pix_fmt=None, rate=30, turn=None, options=None, **muxer):
    """Lossless unless `codec` says otherwise. `turn` is (degrees anticlockwise, mirrored)."""
    given = "rgb24" if frames[0].ndim == 3 else "gray16le" if frames[0].dtype == np.uint16 else "gray"
    tick = Fraction(1, rate if path.suffix == ".avi" else 9000)
    with av.open(f"file:{path}", "w", container_options=muxer) as container:
        stream = container.add_stream(codec, rate, options)
        codec = stream.codec_context
        codec.height, codec.width = frames[0].shape[:2]
        codec.pix_fmt, codec.time_base = pix_fmt or given.replace("rgb24", "bgr0"), tick
        if turn:
            stream.set_display_rotation(*turn)
        for pixels, time in zip(frames, times, strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, given)
            frame.pts, frame.time_base = round(time / tick), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def noise(count, shape=(32, 32, 3), seed=0):
    return np.random.default_rng(seed).integers(0, 256, (count, *shape), np.uint8)


def read(path):
    with av.open(f"file:{path}") as container:
        return list(container.decode(video=0))


def damage(path, index):
    """Blanks one frame's data."""
    with av.open(f"file:{path}") as container:
        packet = list(container.demux(video=0))[index]
        content = path.read_bytes().replace(bytes(packet), bytes(packet.size))
    path.write_bytes(content)
