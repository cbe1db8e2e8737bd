import contextlib
import http.server
import io
import os
import shutil
import subprocess
import sys
import threading
import time
import traceback
import types
from pathlib import Path

import av.logging
import numpy as np
import PIL.Image
import pytest

from rgbt_jax.cameras.live import keeping_up
from rgbt_jax.errors import InputError
from rgbt_jax.video import footage
from tests import scenes, streams, videos
from tests.streams import PASSWORD, wait_for


@pytest.fixture
def server(tmp_path):
    if not shutil.which("mediamtx") and not os.environ.get("CI"):
        pytest.skip("mediamtx is not installed: run make rtsp-server")
    server = streams.Server(tmp_path)
    server.start()
    yield server
    server.kill()


def test_a_run_keeps_up_outlives_its_server_and_is_resumed_after_sigkill(
    server, tmp_path, monkeypatch, capsys
):
    out, log = tmp_path / "out", tmp_path / "log"
    flags = [f"--rgb={server.url('rgb')}", f"--aux={server.url('aux')}?token={PASSWORD}", f"--out={out}"]

    def rows_with(count, *warnings):
        """Waits for so many more."""
        before = len(scenes.written(out))

        def enough():
            assert run.poll() is None, log.read_text()
            rows = [row for row in scenes.written(out)[before:] if row.get("warnings", []) == list(warnings)]
            return rows if len(rows) >= count else None

        return wait_for(enough)

    with streams.camera(server.url("rgb")), log.open("w") as file:
        command = [sys.executable, "-m", "tests.streams", *flags]
        run = subprocess.Popen(command, stdout=file, stderr=file, cwd=Path(__file__).parents[2])
        try:
            with streams.camera(server.url("aux")):
                # A reader that dropped no frames would be over two seconds behind by the middle of these.
                assert np.median([row["count"] for row in rows_with(30)]) < 1
                server.kill()
                assert rows_with(1, "rgb_missing", "aux_missing")[0]["count"] is None
                server.start()
                rows_with(2)
            assert rows_with(2, "aux_missing")[0]["count"] is not None
        finally:
            run.kill()
            run.wait()
        killed, first = (out / "predictions.jsonl").read_text(), scenes.written(out)
        assert len(videos.read(out / "annotated.mp4")) > 20
        with streams.camera(server.url("aux")):
            assert streams.predict([*flags, "--end=1"], monkeypatch.setattr) == 0
    rows = scenes.written(out)
    assert rows[: len(first)] == first and len(rows) > len(first) >= killed.count("\n")
    assert [row["frame"] for row in rows] == list(range(len(rows)))
    assert np.all(np.diff([row["time"] for row in rows]) > 0) and (out / "annotated-2.mp4").exists()
    assert sum(int(row["frames"]) for row in scenes.table(out / "intervals.csv")) == len(rows)
    assert f"Lost the RGB camera (rtsp://127.0.0.1:{server.port})" in log.read_text()
    for text in ("".join(capsys.readouterr()).encode(), *map(Path.read_bytes, [log, *out.iterdir()])):
        assert PASSWORD.encode() not in text


def first_moments(address, count=1):
    with contextlib.closing(footage.open_footage(address, None, footage.Timing())) as live:
        return [moment for _, moment in zip(range(count), live.moments(pytest.fail), strict=False)]


def test_a_wrong_password_is_refused_and_shown_nowhere(server, caplog, capfd, request):
    av.logging.set_level(av.logging.DEBUG)
    request.addfinalizer(lambda: av.logging.set_level(None))
    caplog.set_level(0)
    address = server.url(f"rgb?token={PASSWORD}", password=f"not{PASSWORD}")
    with pytest.raises(InputError, match="refuses the name or the password") as caught:
        first_moments(address)
    assert PASSWORD not in "".join(
        [*traceback.format_exception(caught.value), caplog.text, *capfd.readouterr()]
    )


@pytest.fixture
def site(tmp_path):
    """An HTTP camera, a recording and a playlist. Gives the address, and the paths that were asked for."""
    asked, recording = [], videos.write(tmp_path / "a.mkv", videos.noise(5), np.arange(5) / 30).read_bytes()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            if self.path == "/a.mkv":
                self.send_header("Content-Length", len(recording))
            self.send_header(
                "Content-Type", "multipart/x-mixed-replace;boundary=b" if self.path == "/live" else ""
            )
            self.end_headers()
            playlist = b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n"
            with contextlib.suppress(OSError):
                self.wfile.write({"/a.mkv": recording, "/a.m3u8": playlist}.get(self.path, b""))
                for _ in range(500 if self.path == "/live" else 0):
                    PIL.Image.fromarray(streams.stamped()).save(jpeg := io.BytesIO(), "JPEG")
                    self.wfile.write(b"--b\r\nContent-Type: image/jpeg\r\n\r\n" + jpeg.getvalue() + b"\r\n")
                    time.sleep(1 / streams.FPS)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def test_http_gives_a_camera_but_no_recording_and_nothing_that_a_playlist_names(site):
    address, asked = site
    ages = [streams.age(moment.rgb) for moment in first_moments(f"{address}/live", 5) if not moment.away]
    assert len(set(ages)) > 1 and ages == sorted(ages, reverse=True)
    with pytest.raises(InputError, match="is a recording"):
        first_moments(f"{address}/a.mkv")
    with pytest.raises(InputError, match="no video that can be read"):
        first_moments(f"{address}/a.m3u8")
    assert set(asked) == {"/live", "/a.mkv", "/a.m3u8"}


def test_a_decoder_slower_than_the_stream_drops_what_piles_up():
    now, lags = [0.0], []

    def arriving():
        for index in range(500):
            now[0] = max(now[0], index / 25)
            yield types.SimpleNamespace(is_keyframe=index % 10 == 3, index=index)

    for packet in keeping_up(arriving(), lambda: now[0]):
        assert packet.is_keyframe or lags[-1][0] == packet.index - 1
        now[0] += 2 / 25
        lags.append((packet.index, now[0] - packet.index / 25))
    assert len(lags) > 100 and max(lag for _, lag in lags) < 1
