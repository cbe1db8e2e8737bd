import csv
import json
import resource
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

import rgbt_jax
from rgbt_jax.cli.main import main
from rgbt_jax.datasets.folders.single_paths import single_paths
from rgbt_jax.inference.watch import Watch
from tests import videos

TINY = Path(__file__).parents[1] / "formats" / "1"
RGB, AUX = videos.noise(30), videos.noise(9, (32, 32), seed=1)
HALVES = {"=1+1": [[0, 0], [13, 0], [13, 32], [0, 32]], "count": [[13, 0], [32, 0], [32, 32], [13, 32]]}


@pytest.fixture
def pair(tmp_path):
    """A second at 30 Hz and at 9 Hz."""
    return {
        "rgb": videos.write(tmp_path / "yard_rgb.mov", RGB, np.arange(30) / 30, "png", "rgb24"),
        "aux": videos.write(tmp_path / "yard_thermal.nut", AUX, np.arange(9) / 9, rate=9),
        "out": tmp_path / "out",
    }


def predict(model=TINY / "counter", **flags):
    return main(["predict", str(model), *(f"--{key}={value}" for key, value in flags.items())])


def rows(out):
    return [json.loads(line) for line in (out / "predictions.jsonl").read_text().splitlines()]


def sheet(out):
    with (out / "counts.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_video_rows_are_what_the_nearest_frames_give_as_images(pair, tmp_path):
    (tmp_path / "zones.json").write_text(json.dumps(HALVES))
    assert predict(zones=tmp_path / "zones.json", **pair) == 0
    loaded, found = rgbt_jax.load(TINY / "counter"), rows(pair["out"])
    assert [row["id"] for row in found] == [f"yard/{index:06d}" for index in range(30)]
    for index, row in enumerate(found):
        nearest = min((3 * index + 4) // 10, 8)
        assert row["aux_frame"] == nearest
        assert loaded.predict(RGB[index], AUX[nearest]).to_json().items() <= row.items()
        assert sum(row["zones"].values()) == pytest.approx(row["count"])
    header, *lines = sheet(pair["out"])
    assert header == [
        "id",
        "frame",
        "time",
        "aux_frame",
        "aux_time",
        "count",
        "'=1+1",
        "count (zone)",
        "steady",
        "warnings",
    ]
    assert [float(line[5]) for line in lines] == pytest.approx([row["count"] for row in found], abs=1e-3)
    played = videos.read(pair["out"] / "annotated.mp4")
    assert [frame.time for frame in played] == pytest.approx(np.arange(30) / 30)
    assert (played[0].format.name, played[0].width, played[0].height) == ("yuv420p", 64, 32)
    assert (pair["out"] / "counts.png").read_bytes().startswith(b"\x89PNG")


def test_frames_beyond_the_second_video_are_skipped_and_named(pair, capsys):
    assert predict(offset=-0.5, **pair) == 0
    # Its last frame is at 8/9 - 0.5 s, and serves for another 0.25 s.
    assert len(rows(pair["out"])) == 20
    assert "Skipped 10 frames" in capsys.readouterr().err
    assert predict(offset=60, **pair) == 1
    assert "Check --offset" in capsys.readouterr().err
    assert len(rows(pair["out"])) == len(videos.read(pair["out"] / "annotated.mp4")) == 20


def test_a_damaged_frame_is_named_and_the_rest_kept(pair, capsys):
    videos.damage(pair["rgb"], 7)
    assert predict(**pair) == 1
    assert f"{pair['rgb']}: frame 7 is damaged" in capsys.readouterr().err
    assert [row["frame"] for row in rows(pair["out"])] == [*range(7), *range(8, 30)]


@pytest.fixture
def folders(tmp_path):
    for camera in ("rgb", "aux"):
        (tmp_path / camera).mkdir()
        for name in ("$x$", "<b>", "=1+1", "a,b"):
            shutil.copy(TINY / f"{camera}.png", tmp_path / camera / f"{name}.png")
    return {name: tmp_path / name for name in ("rgb", "aux", "out")}


def test_folders_get_a_sheet_whose_names_stay_text(folders, tmp_path):
    (tmp_path / "zones.json").write_text(json.dumps(HALVES))
    assert predict(zones=tmp_path / "zones.json", **folders) == 0
    header, *lines = sheet(folders["out"])
    assert header == ["id", "count", "'=1+1", "count (zone)", "warnings"]
    assert [line[0] for line in lines] == ["$x$", "<b>", "'=1+1", "a,b"]
    expected = json.loads((TINY / "expected.json").read_text())["counter"]["count"]
    assert float(lines[0][2]) + float(lines[0][3]) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("source", ["pair", "folders"])
def test_ctrl_c_and_sigterm_keep_what_was_done(source, stop, request, monkeypatch):
    flags, real, calls = request.getfixturevalue(source), Watch.predict, []

    def stopping(*arguments):
        calls.append(None)
        if len(calls) == 4:
            signal.raise_signal(stop)
        return real(*arguments)

    # A shell starts a background job with Ctrl-C switched off.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    monkeypatch.setattr(Watch, "predict", stopping)
    assert predict(**flags) == 130
    assert len(rows(flags["out"])) == len(sheet(flags["out"])) - 1 == 3
    assert not list(flags["out"].glob("*.partial"))
    if source == "pair":
        assert len(videos.read(flags["out"] / "annotated.mp4")) == 3


def files(out):
    return {str(path.relative_to(out)) for path in out.rglob("*") if path.is_file()}


def test_a_second_run_removes_the_first_and_nothing_else(pair, folders, tmp_path, capsys):
    out, tables = pair["out"], {"predictions.jsonl", "counts.csv"}
    theirs = {"notes.txt", "overlays/holiday.jpg", "crossings.csv"}
    (out / "overlays").mkdir(parents=True)
    for name in theirs:
        (out / name).write_text("mine")
    assert predict(**folders) == predict(every=0.5, **pair) == 0
    assert files(out) - theirs == tables | {"annotated.mp4", "counts.png", "intervals.csv", "summary.json"}
    (tmp_path / "lines.json").write_text('{"door": [[9, 0], [9, 32]]}')
    assert predict(lines=tmp_path / "lines.json", **pair) == 1
    assert "crossings.csv is not from rgbt" in capsys.readouterr().err
    assert predict(rgb=TINY / "rgb.png", aux=TINY / "aux.png", out=out) == 0
    assert files(out) - theirs == tables | {f"overlays/{rows(out)[0]['id']}.jpg"}
    assert {(out / name).read_text() for name in theirs} == {"mine"}


@pytest.mark.parametrize(("source", "limit"), [("pair", 2000), ("folders", 500)])
def test_a_full_disk_names_the_path_and_what_was_kept(source, limit, request, capsys):
    flags, earlier = request.getfixturevalue(source), resource.getrlimit(resource.RLIMIT_FSIZE)
    assert predict(**flags) == 0  # Compiled now, since nothing large can be written below.
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, earlier[1]))
    try:
        assert predict(**flags) == 1
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, earlier)
    message, kept = capsys.readouterr().err, len(rows(flags["out"]))
    assert f"Cannot write {flags['out']}/" in message and f"The results for {kept} " in message
    assert kept and not list(flags["out"].rglob("*.partial"))


def test_a_threshold_sets_who_counts(tmp_path):
    def scores(threshold):
        flags = {"rgb": TINY / "rgb.png", "aux": TINY / "aux.png", "out": tmp_path, "threshold": threshold}
        assert predict(TINY / "detector.safetensors", **flags) == 0
        return rows(tmp_path)[0]["scores"]

    low = scores(1e-6)
    middle = float(np.median(low))
    assert 0 < len(higher := scores(middle)) < len(low) and higher == [s for s in low if s >= middle]


def test_stream_gives_what_the_command_writes(pair):
    assert predict(TINY / "detector.safetensors", every=0.2, start=0.1, end=0.8, **pair) == 0
    loaded, written = rgbt_jax.load(TINY / "detector.safetensors"), rows(pair["out"])
    results = list(loaded.stream(pair["rgb"], str(pair["aux"]), every=0.2, start=0.1, end=0.8))
    assert [result.frame for result in results] == [3, 9, 15, 21]
    for result, row in zip(results, written, strict=True):
        assert result.to_json().items() <= row.items() and len(result.tracks) == len(result.boxes)


def test_one_cameras_images_have_the_ids_of_their_pairs(tmp_path):
    for name in ("val/rgb/10.png", "val/rgb/2_RGB.png", "val/thermal/2_T.png"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert [name for name, _ in single_paths(tmp_path, rgb=True)] == ["val/2", "val/10"]
    assert [name for name, _ in single_paths(tmp_path / "val" / "rgb", rgb=True)] == ["2", "10"]
    assert single_paths(tmp_path, rgb=False) == [("val/2", tmp_path / "val/thermal/2_T.png")]


def test_bad_arguments_are_refused_and_inputs_left_alone(pair, tmp_path, capsys):
    earlier = shutil.copy(pair["rgb"], tmp_path / "annotated.mp4")
    wide = videos.write(tmp_path / "wide.mkv", videos.noise(9, (16, 32)), np.arange(9) / 9)
    for flags, message in [
        ({"out": pair["out"]}, "Give --rgb, --aux or both"),
        (pair | {"aux": TINY / "aux.png"}, "is a video"),
        (pair | {"offset": "nan"}, "--offset must be"),
        (pair | {"every": 0}, "--every must be"),
        (pair | {"start": 5}, "no frame from --start to --end"),
        (pair | {"aux": "/dev/video99"}, "Only one of the two cameras is live"),
        (pair | {"aux": wide}, "different aspect ratios"),
        (pair | {"rgb": earlier, "out": tmp_path}, "is an input"),
    ]:
        assert predict(**flags) == 1
        (line,) = capsys.readouterr().err.splitlines()
        assert message in line
    assert earlier.read_bytes() == pair["rgb"].read_bytes()
