"""How the check ends. `.ci/run` takes it through the presets themselves."""

import json

from checks.gpu import Check


def start(tmp_path, seconds):
    check = Check(tmp_path / "out.json", tmp_path, {}, ["demo"], seconds)
    check.folder("demo").mkdir()
    return check


def test_a_command_that_fails_fails_the_check_and_leaves_its_message(tmp_path):
    check = start(tmp_path, 600)
    assert not check.run("demo", "predict", ["predict", "run", "--rgb=absent.png", "--out=out"])
    written = json.loads(check.out.read_text())
    assert not written["passed"]
    assert written["presets"]["demo"]["predict"]["status"] == "failed"
    assert "absent.png does not exist" in written["presets"]["demo"]["predict"]["output"]


def test_when_time_is_up_the_command_is_ended_and_the_file_says_so(tmp_path):
    check = start(tmp_path, 1)
    assert not check.run("demo", "train", ["train", "--config=demo"])
    assert not check.run("demo", "evaluate", ["evaluate", "run"])
    written = json.loads(check.out.read_text())
    assert not written["passed"] and written["seconds"] < 30
    assert [step["status"] for step in written["presets"]["demo"].values()] == ["cut off", *["not run"] * 3]
