import contextlib

import numpy as np
import pytest

from rgbt_jax.video.footage import Timing, open_footage
from tests import videos

H264 = {"codec": "libx264", "pix_fmt": "yuv420p", "rate": 10}
REORDERED = {"x264-params": "bframes=3:b-adapt=0:scenecut=0:keyint=8:open-gop=1"}


def ramp(path, start=0.0, count=40, **options):
    """Frame n has the brightness 6n."""
    frames = [np.full((16, 16, 3), 6 * index, np.uint8) for index in range(count)]
    return videos.write(path, frames, start + np.arange(count) / 10, **H264, **options)


def read(rgb, aux, **timing):
    with contextlib.closing(open_footage(rgb, aux, Timing(**timing))) as footage:
        return list(footage.moments(pytest.fail)), " ".join(footage.notes), list(footage.sample())


@pytest.mark.parametrize(
    ("suffixes", "starts", "offset", "later", "note"),
    [
        (("mkv", "mkv"), (100, 101.5), None, 15, "paired by that clock"),
        (("ts", "mkv"), (100.3, 100), None, -3, "paired by that clock"),
        (("mp4", "mp4"), (0, 1), None, 10, "paired by that clock"),
        (("mkv", "mkv"), (100, 101.5), 0, 0, ""),
        (("mkv", "mkv"), (3, 40), None, 0, "no shared clock"),
        (("mp4", "ts"), (0, 1.4), None, 0, ""),  # where FFmpeg starts every TS file
    ],
)
def test_a_shared_clock_pairs_the_frames(suffixes, starts, offset, later, note, tmp_path):
    rgb, aux = (ramp(tmp_path / f"{n}.{suffixes[n]}", starts[n]) for n in range(2))
    moments, notes, _ = read(rgb, aux, offset=offset, max_gap=0.01)
    assert {moment.row["frame"] - moment.row["aux_frame"] for moment in moments} == {later}
    assert note in notes and bool(note) == bool(notes)


def test_a_far_shorter_video_is_reported_whichever_it_is(tmp_path):
    short, long = ramp(tmp_path / "short.mp4", count=10), ramp(tmp_path / "long.mp4")
    for pair in ((short, long), (long, short)):
        assert f"{short} is far shorter than {long}: 1.0 s against 4.0 s" in read(*pair)[1]


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_chosen_frames_keep_their_numbers_and_times(suffix, tmp_path):
    rgb = ramp(tmp_path / f"a.{suffix}", options=REORDERED)
    moments, _, sample = read(rgb, ramp(tmp_path / "b.mkv"), every=0.25, start=2.7, end=3.8)
    for moment, frame in zip(moments, [27, 30, 32, 35, 37], strict=True):
        assert (moment.row["frame"], moment.row["aux_frame"]) == (frame, frame)
        assert moment.row["time"] == pytest.approx(frame / 10)
        assert round(moment.rgb.mean() / 6) == round(moment.aux.mean() / 6) == frame
    assert len(sample) > 1 or suffix == "avi"
    assert all(round(rgb.mean() / 6) == round(aux.mean() / 6) for rgb, aux in sample)
