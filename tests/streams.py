"""A real RTSP server on loopback, cameras that stamp their frames, and a slow model that reads the stamps.

`python -m tests.streams ARGUMENTS` is `rgbt predict` with that model.
"""

import contextlib
import json
import socket
import subprocess
import sys
import threading
import time

import av
import numpy as np

FPS, PASSWORD, BITS = 25, "s3cret", 16


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return answer


class Server:
    """MediaMTX, with nothing but RTSP over TCP, behind a password."""

    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        user = {"user": "admin", "pass": PASSWORD, "permissions": [{"action": "publish"}, {"action": "read"}]}
        settings = dict.fromkeys(
            ["rtmp", "hls", "webrtc", "srt", "api", "metrics", "pprof", "playback"], False
        )
        settings |= {"rtspAddress": f"127.0.0.1:{self.port}", "rtspTransports": ["tcp"], "logLevel": "error"}
        self._settings = folder / "mediamtx.yml"
        self._settings.write_text(
            json.dumps(settings | {"authInternalUsers": [user], "paths": {"all_others": {}}})
        )

    def url(self, path, password=PASSWORD):
        return f"rtsp://admin:{password}@127.0.0.1:{self.port}/{path}"

    def start(self):
        self._process = subprocess.Popen(["mediamtx", self._settings], cwd=self._settings.parent)

    def kill(self):
        self._process.kill()
        self._process.wait()


def stamp():
    """The number of this moment's frame."""
    return int(time.monotonic() * FPS) % 2**BITS


def stamped():
    bits = stamp() >> np.arange(BITS) & 1
    return np.tile(np.repeat(255 * bits, 8).astype(np.uint8), (32, 1))


def age(pixels):
    """Seconds since this frame was taken."""
    bits = np.atleast_3d(pixels)[16, 4::8, 0] > 127
    return (stamp() - int(bits @ 2 ** np.arange(BITS))) % 2**BITS / FPS


@contextlib.contextmanager
def camera(url):
    """Publishes H.264 whenever the server is there."""
    done = threading.Event()

    def publish():
        while not done.wait(0.1):
            options = {"rtsp_transport": "tcp"}
            with contextlib.suppress(av.FFmpegError), av.open(url, "w", "rtsp", options=options) as sink:
                stream = sink.add_stream("libx264", FPS, {"tune": "zerolatency", "g": "10", "threads": "1"})
                stream.codec_context.height, stream.codec_context.width = stamped().shape
                while not done.wait(1 / FPS):
                    sink.mux(stream.encode(av.VideoFrame.from_ndarray(stamped(), "gray")))

    thread = threading.Thread(target=publish)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


class SlowWatch:
    """Takes five frames' time. Its count is the age of the older frame when the answer is ready."""

    def __init__(self, model, sample):
        pass

    def predict(self, rgb, aux, _):
        from rgbt_jax.inference.model import Result

        time.sleep(5 / FPS)
        ages = [age(frame) for frame in (rgb, aux) if frame is not None]
        black = np.zeros((32, 8 * BITS, 3), np.uint8)
        return Result(max(ages, default=None), np.zeros((4, BITS)), rgb=black, aux=black)

    def findings(self):
        return []


def predict(arguments, patch=setattr):
    from rgbt_jax.cli import predict as command
    from rgbt_jax.cli.main import main
    from rgbt_jax.video import prediction, record

    patch(prediction, "Watch", SlowWatch)
    patch(record, "_SPARE_BYTES", 0)
    patch(command, "_open_model", lambda args: None)
    return main(["predict", "slow", *arguments])


if __name__ == "__main__":
    sys.exit(predict(sys.argv[1:]))
