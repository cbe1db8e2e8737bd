"""`rgbt track`, and through it the files that `rgbt predict` writes from video."""

import gc
import tracemalloc

import numpy as np
import pytest

from rgbt_jax.cli.main import main
from rgbt_jax.inference.zones import Zones
from rgbt_jax.video.lines import Lines
from rgbt_jax.video.record import Record
from rgbt_jax.video.tally import Tally
from studies import tracks
from tests import scenes, videos
from tests.scenes import DOOR, walker

HALL = {"hall": [[240, 0], [400, 0], [400, 480], [240, 480]]}


def test_real_detections_give_sorts_mota_and_the_true_tracks_crossings(real_data):
    for sequence in sorted((real_data / "tracks").iterdir()):
        truth = tracks.read(sequence / "gt.txt")
        true = np.sum([tracks.true_counts(truth, line) for line in tracks.TWENTY])
        found, counts = tracks.run(sequence, tracks.TWENTY)
        assert tracks.mota(truth, found) >= 0.627
        assert counts.sum() == pytest.approx(true, rel=0.1)
        fifths = [tracks.run(sequence, tracks.TWENTY, 5, first)[1].sum() for first in range(5)]
        assert np.mean(fifths) == pytest.approx(true, rel=0.15)


def test_intervals_visits_and_the_steadied_count(tmp_path):
    """One walks through the hall in 2 s, unseen for a moment. One stands there. The cameras fail for 2 s."""
    people = [walker((0, 160, 300), (4, 480, 300), hidden=(1.2, 1.5)), walker((0, 260, 450), (3.5, 260, 450))]
    people.append(lambda time: [500, 10, 540, 110] if time == 2.5 else None)
    found = list(scenes.rows(people, 9, fps=10))
    for row in found[60:80]:
        row |= {"count": None, "boxes": [], "warnings": ["rgb_black"]}
    summary = scenes.track(
        tmp_path, found, "--interval=2", lines={"door": [[360, 100], [360, 400]]}, zones=HALL
    )
    rows = scenes.written(tmp_path / "out")
    assert {row["count"] for row in rows[:35]} == {1, 2, 3} and {row["steady"] for row in rows[:35]} == {2}
    assert all(len(row["tracks"]) == len(row["boxes"]) for row in rows)
    assert (rows[70]["steady"], rows[70]["zones"], rows[70]["occupancy"]) == (None, *[{"hall": None}] * 2)
    visits = scenes.table(tmp_path / "out/visits.csv")
    assert sorted(float(visit["seconds"]) for visit in visits) == pytest.approx([2, 3.5], abs=0.21)
    assert summary["zones"] == {
        "hall": {"peak": 2, "visits": 2, "mean_seconds": pytest.approx(2.75, abs=0.11)}
    }
    table = scenes.table(tmp_path / "out/intervals.csv")
    columns = {name: [row[name] and float(row[name]) for row in table] for name in list(table[0])[:-1]}
    assert columns["start"] == [0, 2, 4, 6, 8] and columns["frames"] == [20, 20, 20, 20, 10]
    assert columns["mean"][:2] == [2, 2] and columns["mean"][3:] == columns["peak"][3:] == ["", 0]
    assert columns["door in"] == [0, 1, 0, "", 0] and columns["warning_share"] == [0, 0, 0, 1, 0]
    assert columns["seconds_counted"] == pytest.approx([2, 2, 1.9, 0, 0.9])
    assert [row["warnings"] for row in table] == ["", "", "", "rgb_black", ""]


def test_a_summed_density_is_steadied_without_tracks(tmp_path):
    counts = [7.5, 7.5, 7.5, 30.2, 7.5, None, 7.5]
    scenes.track(tmp_path, [{"time": index / 10, "count": count} for index, count in enumerate(counts)])
    assert [row["steady"] for row in scenes.written(tmp_path / "out")] == [7.5] * 5 + [None, 7.5]


def test_frames_too_far_apart_keep_their_counts_and_get_a_note(tmp_path):
    found = list(scenes.rows([walker((0, 40, 300), (7, 600, 300))], 9, fps=1 / 3))
    assert "too far to follow" in scenes.track(tmp_path, found, lines=DOOR)["notes"][0]
    assert [row["steady"] for row in scenes.written(tmp_path / "out")] == [1, 1, 1]


@pytest.mark.parametrize(("between", "step"), [(",", 1), (" ", 5), (";", 1)])
def test_mot_text_gives_whole_tracks_and_a_video(between, step, tmp_path):
    """The frame's size is not given, and the line is ten pixels from its edge."""
    people = [walker((0, 400, 300), (4, 720, 300), hidden=(1, 1.5)), walker((0.4, 50, 200), (0.42, 50, 200))]
    found = [(row["frame"] + 1, box) for row in list(scenes.rows(people, 4))[::step] for box in row["boxes"]]
    lines = [between.join(map(str, [n, -1, x, y, x2 - x, y2 - y, 0.9])) for n, (x, y, x2, y2) in found]
    # Someone who stays, so that the file goes on after the other has left, and has boxes cut by the edge.
    lines += [between.join(map(str, [n, -1, 610 + n % 3, 9, 30 - n % 3, 90, 1])) for n in range(1, 101, step)]
    (tmp_path / "det.txt").write_text("\n".join(lines), "utf-8-sig", newline="\r\n")
    video = (
        videos.write(tmp_path / "a.mkv", np.zeros((100, 480, 640), np.uint8), np.arange(100) / 25, rate=25)
        if step > 1
        else None
    )
    flags = [f"--video={video}"] if video else ["--fps=25"]
    summary = scenes.track(tmp_path, tmp_path / "det.txt", *flags, lines={"exit": [[630, 150], [630, 480]]})
    assert summary["lines"] == {"exit": {"in": 1, "out": 0}}
    written = tracks.read(tmp_path / "out/tracks.txt")
    assert len(set(written[:, 1])) == 2
    (hidden,) = written[(written[:, 0] == 31) & (written[:, 3] > 100)]
    np.testing.assert_allclose(hidden[2:6], [400 + 80 * 1.2 - 20, 200, 40, 100], atol=6)
    if video:
        played = videos.read(tmp_path / "out/annotated.mp4")
        assert len(played) == 20 and played[0].to_ndarray(format="gray")[400, 630] > 100


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("1,-1,5,5\n", "line 1"),
        ('{"id": "a", "count": 0, "boxes": []}\n', "give --fps"),
        ('{"time": 1, "boxes": []}\n{"time": 0, "boxes": []}\n', "line 2: its time is before"),
        ('{"time": 0, "boxes": [[1, 2, 3]]}\n', "must have 4 numbers"),
        ('{"time": 0, "count": 2.5}\n', "neither boxes nor points"),
    ],
)
def test_bad_detections_are_refused_with_the_cause(text, message, tmp_path, capsys):
    (tmp_path / "found").write_text(text)
    (tmp_path / "lines").write_text('{"a": [[9, 0], [9, 99]]}')
    assert main(["track", f"{tmp_path}/found", f"--lines={tmp_path}/lines", f"--out={tmp_path}/out"]) == 1
    assert message in capsys.readouterr().err and not list(tmp_path.glob("out/*"))


def passing(seconds, start=0.0):
    """Someone new every second, who crosses the door a second later, at five frames a second."""
    for frame in range(5 * seconds):
        boxes = [[x, 200, x + 40, 300] for x in (frame % 5 * 20 + 210, frame % 5 * 20 + 310)]
        yield {"frame": frame, "time": start + frame / 5, "size": [640, 480], "count": 2, "boxes": boxes}


def recorder(folder, live=False):
    (folder / "lines.json").write_text(str(DOOR).replace("'", '"'))
    zones, lines = Zones(HALL), Lines(folder / "lines.json")
    record = Record(folder / "out", [], "", zones, lines, 10.0, live=live)
    return record, Tally(zones, lines, record.next_track)


def test_memory_is_flat_over_ten_times_the_length(tmp_path):
    (record, tally), held = recorder(tmp_path), []
    for row in passing(200):
        if row["frame"] == 20:
            tracemalloc.start()
        record.add(tally.add(row))
        if row["frame"] in (99, 999):
            gc.collect()
            held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    record.close(tally, True)
    assert record.outcome.lines["door"] == {"in": 199, "out": 0}
    # 180 more people have come and gone. One number kept for each would take more than this.
    assert held[1] - held[0] < 5000


def test_a_restart_takes_up_what_a_crash_left(tmp_path):
    record, tally = recorder(tmp_path, live=True)
    for row in passing(23, start=1000.1):
        record.add(tally.add(row))
    with pytest.raises(ValueError, match="Another run is writing"):
        recorder(tmp_path, live=True)
    record._folder.close()  # as the system does for a process that is killed
    out, before = tmp_path / "out", len(scenes.table(tmp_path / "out/crossings.csv"))
    with (out / "predictions.jsonl").open("a") as file:
        file.write('{"frame": 115, "ti')
    record, tally = recorder(tmp_path, live=True)
    assert record.next_frame == 115
    for row in passing(10, start=1027.1):
        record.add(tally.add(row))
    record.close(tally, True)
    table, crossings = scenes.table(out / "intervals.csv"), scenes.table(out / "crossings.csv")
    assert [(float(row["start"]), int(row["frames"])) for row in table] == [
        (1000, 50),
        (1010, 50),
        (1020, 30),
        (1030, 35),
    ]
    assert float(table[2]["seconds_counted"]) == pytest.approx(2.9 + 2.9)
    assert sum(int(row["door in"]) for row in table) == record.outcome.lines["door"]["in"] == before + 9
    assert (
        len({crossing["track"] for crossing in crossings}) == before + 9 and len(scenes.written(out)) == 165
    )
    with pytest.raises(ValueError, match="live camera's record"):
        recorder(tmp_path)
