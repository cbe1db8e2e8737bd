import json

import numpy as np
import PIL.Image
import pytest

from rgbt_jax.cli.main import main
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
