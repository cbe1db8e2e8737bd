import json
import shutil

import numpy as np
import PIL.Image
import pytest

from rgbt_jax.cli.main import main
from rgbt_jax.datasets.dataset import open_dataset
from rgbt_jax.errors import InputError
from tests import trees


@pytest.fixture
def check(tmp_path, capsys, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")

    def run(root, *options):
        status = main(["check", str(root), "--json", f"--data_dir={tmp_path / 'built'}", *options])
        return status, json.loads(capsys.readouterr().out)

    return run


def sizes(report):
    return {name: (split["pairs"], split["people"]) for name, split in report["splits"].items()}


def test_a_clean_folder_has_no_problems_and_its_labels_are_drawn_on_both_cameras(tmp_path, check):
    status, report = check(trees.own_folder(tmp_path / "data", 3), "--sheet=sheet.png")
    assert (status, sizes(report), report["problems"]) == (0, {"all": (3, 6)}, [])
    assert report["cameras"]["aux"] == {"sizes": {"128x96": 3}, "bits": {"8": 3}}
    green = (np.asarray(PIL.Image.open("sheet.png")) == (0, 255, 80)).all(axis=2)[:300, :800]
    left, _, _, bottom = trees.people(0)[0] * 400 / 128
    assert green[round(bottom) - 5, [round(left), 400 + round(left)]].all()


def test_one_pass_names_every_problem(tmp_path, check):
    root = trees.own_folder(tmp_path / "data", 7)
    (root / "thermal/frame0.png").unlink()
    (root / "rgb/frame1.png").write_bytes((root / "rgb/frame1.png").read_bytes()[:5000])
    trees.save(root / "thermal/frame2.png", "not a picture")
    trees.save(root / "labels/frame3.txt", "0 1.5 0.5 0.1 0.1\n")
    trees.save(root / "labels/frame4.txt", "0 0.5\n")
    trees.save(root / "thermal/frame5.png", np.zeros((50, 50), np.uint8))
    status, report = check(root)
    assert status == 1 and sizes(report) == {"all": (4, 3)}
    for words in (
        "0.png has no partner",
        "1.png is truncated",
        "2.png is not a",
        "3.txt has 1 of 1",
        "4.txt, line 1",
    ):
        assert any(f"frame{words}" in problem for problem in report["problems"]), words
    assert any("frame5.png" in problem and "rgbt align" in problem for problem in report["problems"])


def problems_of(root, check):
    return " ".join(check(root)[1]["problems"])


@pytest.mark.parametrize(
    ("pattern", "content", "words"),
    [
        ("labels/frame{}.txt", "0 64 48 10 10", "pixels"),
        ("labels/frame{}.txt", "0 1.5 .5 .1 .1", "outside"),
        ("labels/other {}.txt", "0 .5 .5 .1 .1", "not in use"),
        ("thermal/frame{}.png", "not a picture", "is not a JPEG"),
    ],
)
def test_a_mistake_in_many_files_is_one_line(tmp_path, check, caplog, pattern, content, words):
    root = trees.own_folder(tmp_path / "data", 9, size=(32, 64))
    for number in range(1, 8):
        trees.save(root / pattern.format(number), content)
    (problem,) = check(root)[1]["problems"]
    assert problem.startswith("7 times, such as: ") and words in problem
    assert len(check(root, "--all")[1]["problems"]) == 7
    caplog.clear()
    try:
        open_dataset("folder", str(root))
    except InputError as error:
        assert str(error) == problem
    else:
        assert [record.message for record in caplog.records if record.levelname == "WARNING"] == [problem]


def test_a_folder_that_cannot_train_has_a_problem(tmp_path, check):
    assert "has no labels" in problems_of(trees.own_folder(tmp_path / "bare", 2, labelled=False), check)
    assert "one training image" in problems_of(trees.own_folder(tmp_path / "one", 1), check)
    assert "train split" in problems_of(trees.own_folder(tmp_path / "only/val", 2).parent, check)
    for path in (trees.own_folder(tmp_path / "empty", 2) / "labels").iterdir():
        path.write_text("")
    status, report = check(tmp_path / "empty")
    assert status == 1 and "hold no people" in report["problems"][0]


@pytest.mark.parametrize(
    "name", ["export.json", "points.xlsx", "counts.csv", "gt.mat", "rgb/frame9.HEIC", "more.zip", "more.7z"]
)
def test_a_file_that_is_not_read_is_named(tmp_path, check, name):
    root = trees.own_folder(tmp_path / "data", 3)
    (root / "labels/frame2.txt").unlink()
    trees.save(root / name, '{"regions": 1}')
    assert name in problems_of(root, check)


def test_other_files_are_only_noted_where_every_image_has_labels(tmp_path, check):
    root = trees.own_folder(tmp_path / "data", 2)
    shutil.move(shutil.make_archive(tmp_path / "download", "zip", root), root)
    trees.save(root / "zones.json", {"door": []})
    report = check(root)[1]
    assert report["problems"] == []
    assert all(name in " ".join(report["notes"]) for name in ("zones.json", "download.zip"))


def test_a_camera_in_a_format_that_is_not_read_stops_a_run(tmp_path, check):
    for path in (trees.own_folder(tmp_path / "data", 2) / "rgb").iterdir():
        path.rename(path.with_suffix(".heic"))
    status, report = check(tmp_path / "data")
    assert status == 1 and "HEIC" in report["problems"][0]


def test_two_flags_name_the_cameras_folders(tmp_path, check):
    root = trees.own_folder(tmp_path / "data", 2)
    (root / "rgb").rename(root / "left")
    (root / "thermal").rename(root / "right")
    assert "--rgb_folder" in problems_of(root, check)
    status, report = check(root, "--rgb_folder=left", "--aux_folder=../data/right/")
    assert (status, sizes(report), report["problems"]) == (0, {"all": (2, 3)}, [])


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        ("beijing_brt", {"train": (720, 9483)}),
        ("ucf_cc_50", {"all": (50, 63974)}),
        ("hit_uav", {"train": (677, 2797), "val": (145, 560)}),
    ],
)
def test_public_sets_of_one_camera_are_read_as_they_stand(real_data, check, folder, expected):
    status, report = check(real_data / folder)
    assert (status, sizes(report), report["only"]) == (0, expected, "rgb")


def test_an_official_layout_is_recognised_without_a_build(tmp_path, check):
    status, report = check(trees.rgbt_cc(tmp_path / "data"))
    assert (status, report["layout"], report["partial"]) == (0, "rgbt_cc", True)
    assert sizes(report) == {"train": (4, 8), "val": (2, 4), "test": (2, 4)}
    assert not (tmp_path / "built").exists()


def test_nothing_is_written_into_the_folder_even_from_inside_it(tmp_path, check):
    before = sorted(trees.own_folder(tmp_path / "here", 2).rglob("*"))
    assert check(".")[1]["sheet"] == str(tmp_path / "built/check/here.jpg")
    assert sorted((tmp_path / "here").rglob("*")) == before


def test_the_text_form_has_the_counts(tmp_path, capsys):
    assert main(["check", str(trees.own_folder(tmp_path / "data", 3)), f"--sheet={tmp_path / 'a.jpg'}"]) == 0
    assert "all: 3 pairs, 6 people" in capsys.readouterr().out


@pytest.mark.parametrize(("folder", "people"), [("voc", 37), ("coco", 26)])
def test_llvip_is_read_as_it_stands(real_data, check, folder, people):
    status, report = check(real_data / "llvip" / folder)
    assert (status, sizes(report), report["problems"]) == (0, {"all": (7, people)}, [])
