import contextlib
import socket

import numpy as np
import pytest

from rgbt_jax.cameras.time_pairing import nearest_frames
from rgbt_jax.cameras.video import Video
from rgbt_jax.errors import InputError
from tests import videos


def read(path, **options):
    problems = []
    with contextlib.closing(Video(path, **options)) as video:
        return list(video.frames(problems.append)), problems


@pytest.mark.parametrize("offset", [0.0, 0.21, -0.13])
def test_each_frame_gets_the_nearest_at_any_rate_and_start(offset, tmp_path):
    rgb_times = np.cumsum([0, *np.random.default_rng(0).integers(10, 70, 149)]) / 1000
    aux_times = np.round(np.arange(60) / 9, 3)
    rgb, _ = read(videos.write(tmp_path / "a.mkv", videos.noise(150, (8, 8)), rgb_times + 3))
    aux, _ = read(videos.write(tmp_path / "b.mkv", videos.noise(60, (8, 8)), aux_times + 40, rate=9))
    nearest = np.abs(rgb_times[:, None] - offset - aux_times).round(6).argmin(axis=1)
    assert [partner.index for _, partner in nearest_frames(rgb, aux, offset, 0.25)] == nearest.tolist()


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi", ".ts", ".flv", ".wmv"])
def test_frames_stored_out_of_order_come_in_order(suffix, tmp_path):
    ramp = [np.full((32, 32, 3), 8 * index, np.uint8) for index in range(30)]
    options = {"x264-params": "bframes=3:b-adapt=0:scenecut=0"}
    path = videos.write(
        tmp_path / f"a{suffix}", ramp, np.arange(30) / 30, "libx264", "yuv420p", options=options
    )
    frames, problems = read(path)
    assert problems == []
    assert [round(frame.pixels.mean() / 8) for frame in frames] == list(range(30))
    np.testing.assert_allclose([frame.time for frame in frames], np.arange(30) / 30, atol=1e-3)


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_frames_are_turned_as_a_player_shows_them(degrees, mirrored, tmp_path):
    stored = videos.noise(2, (17, 23, 3))
    path = videos.write(tmp_path / "a.mov", stored, [0, 0.1], "png", "rgb24", turn=(degrees, mirrored))
    shown = np.rot90(stored[1], degrees // 90)
    np.testing.assert_array_equal(read(path)[0][1].pixels, shown[:, ::-1] if mirrored else shown)


def test_sixteen_bit_grey_keeps_its_numbers_under_an_awkward_name(tmp_path):
    stored = videos.noise(2, (17, 23)).astype(np.uint16) + 29_000
    frames, _ = read(videos.write(tmp_path / "12:30 %d é.mkv", stored, [0, 0.1]), keep_bits=True)
    np.testing.assert_array_equal([frame.pixels for frame in frames], stored)


def test_tags_that_are_not_utf8_do_not_stop_the_frames(tmp_path):
    path = videos.write(tmp_path / "a.mkv", videos.noise(2), [0, 0.1])
    assert b"Lavf" in path.read_bytes()  # in the tag that names the writer
    path.write_bytes(path.read_bytes().replace(b"Lavf", "Café".encode("latin-1")))
    np.testing.assert_array_equal([frame.pixels for frame in read(path)[0]], videos.noise(2))


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
def test_a_file_that_is_cut_off_gives_its_first_frames_and_says_so(suffix, tmp_path):
    muxer = {"movflags": "+faststart"} if suffix == ".mp4" else {}
    path = tmp_path / f"a{suffix}"
    videos.write(path, videos.noise(90), np.arange(90) / 30, "mjpeg", "yuvj420p", **muxer)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    frames, problems = read(path)
    assert 30 < len(frames) < 50
    assert f"{path} is cut off" in problems[-1]


def test_a_playlist_named_as_a_video_opens_nothing_else(tmp_path):
    videos.write(tmp_path / "real.mkv", videos.noise(2), [0, 0.1])
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        for name, text in {
            "a.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n",
            "a.mp4": "ffconcat version 1.0\nfile real.mkv\n",
            "empty.mp4": "",
        }.items():
            (tmp_path / name).write_text(text)
            with pytest.raises(InputError, match=rf"{name} is damaged.*playlists"):
                Video(tmp_path / name)
        with pytest.raises(BlockingIOError):
            server.accept()
