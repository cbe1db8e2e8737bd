import csv
import io
import json
from pathlib import Path

import pytest

from rgbt_jax.cli.main import main
from rgbt_jax.configs.loading import load_config
from rgbt_jax.formats.run_files import write_config
from rgbt_jax.reporting.papers import PAPERS


def made_up_run(folder, spec="rgbtcc", error=1.0, overrides=None, fingerprint="same", **changes):
    """A run folder whose every test figure is `error`, and every validation figure 50 more."""

    def scores(value):
        if config.task == "detection":
            miss_rates = {"all": value, "day": value, "night": None}
            return {"miss_rate": miss_rates, "ap50": 0.5, "ap": 0.25, "bounds": "height at least 55 px"}
        game = {"game": [value] * 4, "rmse": value}
        if config.counting.published_protocol:
            return {"game": [-1] * 4, "rmse": -1, "published_protocol": game}
        return game

    config = load_config(spec, overrides)
    results = {"val": scores(error + 50), "test": scores(error), "data": config.data.name, "partial": False}
    results |= {"steps": config.train.steps, "devices": 1} | changes
    folder.mkdir()
    write_config(folder, config, fingerprint)
    (folder / "results.json").write_text(json.dumps({k: v for k, v in results.items() if v is not None}))
    return folder


@pytest.fixture
def table(capsys):
    def table(*arguments, form="csv"):
        assert main(["table", *map(str, arguments), f"--format={form}"]) == 0
        text = capsys.readouterr().out
        return list(csv.DictReader(io.StringIO(text))) if form == "csv" else text

    return table


def test_seeds_are_pooled_and_stand_beside_the_paper(tmp_path, table):
    runs = [
        made_up_run(tmp_path / f"s{seed}", "rgbtcc", error, {"seed": str(seed), "data.root": f"place{seed}"})
        for seed, error in enumerate([12, 14, 16])
    ]
    ours, paper = table(*runs, runs[0])
    assert [ours[key] for key in ("Split", "Seeds", "GAME(0)", "GAME(0) sd")] == ["test", "3", "14.0", "2.0"]
    assert (paper["Runs"], paper["GAME(0)"], paper["RMSE"]) == ("published by Wu et al.", "12.35", "22.53")
    assert "| BL + MAT + SSP | s0, s1, s2 | 3 | 14.00 ± 2.00 |" in table(*runs, form="markdown")
    assert r"& 3 & 14.00 $\pm$ 2.00 &" in table(*runs, form="latex")
    (validation,) = table(*runs, "--split=val")
    assert (validation["Split"], validation["GAME(0)"]) == ("val", "64.0")


@pytest.mark.parametrize(
    ("other", "label"),
    [
        ({"overrides": {"seed": "1", "train.learning_rate": "0.5"}}, "train.learning_rate=0.5"),
        ({"overrides": {"seed": "1", "eval_every": "7"}}, "eval_every=7"),
        ({"overrides": {"seed": "1"}, "devices": 8}, "devices=8"),
        ({"overrides": {"seed": "1"}, "fingerprint": "other"}, ""),
        ({}, ""),
    ],
)
def test_runs_that_differ_in_anything_but_the_seed_or_repeat_it_stay_apart(other, label, tmp_path, table):
    first, second = table(
        made_up_run(tmp_path / "a", "demo:vgg"), made_up_run(tmp_path / "b", "demo:vgg", **other)
    )
    assert (first["Seeds"], second["Seeds"], second["Data"]) == ("1", "1", "generated scenes")
    assert label in second["Method"]


@pytest.mark.parametrize(
    "changes",
    [
        {"partial": True},
        {"test": None},
        {"data": "generated"},
        {"overrides": {"counting.published_protocol": "false"}},
        {"overrides": {"model.fusion": "cat"}},
        {"spec": "kaist", "overrides": {"detection.protocol": "own"}},
        {"spec": "kaist:ssp"},
    ],
)
def test_no_published_row_stands_beside_what_is_not_comparable(changes, tmp_path, table):
    assert [row["Runs"] for row in table(made_up_run(tmp_path / "run", **changes))] == ["run"]


@pytest.mark.parametrize("paper", PAPERS.values(), ids=lambda paper: paper.preset)
def test_every_variant_finds_its_own_row_of_the_paper(paper, tmp_path, table):
    rows = table(*(made_up_run(tmp_path / f"run{name}", f"{paper.preset}:{name}") for name in paper.rows))
    assert [float(row[paper.columns[0]]) for row in rows[1::2]] == [row[0] for row in paper.rows.values()]
    assert not any("=" in row["Method"] for row in rows)
    assert [float(rows[1][column]) for column in paper.columns] == list(next(iter(paper.rows.values())))


def test_a_departure_from_the_papers_recipe_is_named(tmp_path, table):
    ours, _ = table(made_up_run(tmp_path / "run", "kaist:halfway", overrides={"model.width": "0.5"}))
    assert (ours["Method"], ours["MR night (%)"]) == ("halfway fusion (model.width=0.5)", "")


@pytest.mark.parametrize(
    ("name", "in_csv", "in_latex", "in_markdown"),
    [
        ("<b>", "<b>", r"\textless{}b\textgreater{}", r"\<b\>"),
        ("a_b%", "a_b%", r"a\_b\%", "a_b%"),
        ("=1+1", "'=1+1", "=1+1", "=1+1"),
        ("_a|b,\\", "_a|b,\\", r"\_a\textbar{}b,\textbackslash{}", r"\_a\|b,\\"),
    ],
)
def test_names_stay_text(name, in_csv, in_latex, in_markdown, tmp_path, table):
    run = made_up_run(tmp_path / name, "own_count:vgg", overrides={"data.root": name})
    assert table(run)[0]["Runs"] == in_csv
    assert table(run, form="latex").count(f" {in_latex} ") == 2  # the run and its data
    assert table(run, form="markdown").count(f" {in_markdown} ") == 2


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"steps": 1}, "being trained further"),
        ({"val": {"game": "?"}}, "is damaged"),
        ({"test": None}, "has no test scores"),
        (None, "has no results.json"),
    ],
)
def test_an_unusable_folder_is_named(changes, message, tmp_path, capsys):
    folder = made_up_run(tmp_path / "run", **changes) if changes else tmp_path
    assert main(["table", str(folder), "--split=test"]) == 1
    error = capsys.readouterr().err
    assert message in error and str(folder) in error


@pytest.mark.parametrize("spec", ["rgbtcc", "kaist"])
def test_a_seed_from_the_first_release_is_pooled_with_later_ones(spec, tmp_path, table):
    old, new = (made_up_run(tmp_path / seed, spec, overrides={"seed": seed}) for seed in "01")
    config = json.loads((old / "config.json").read_bytes())
    first = json.loads((Path(__file__).parents[1] / "formats/1/counter/config.json").read_bytes())
    config["format_version"] = 1
    config["data"]["augment"]["short_side"] = config[config["task"]]["short_side"] = config["data"][
        "short_side"
    ]
    config["data"] = {key: config["data"][key] for key in first["data"]}
    config["data"]["augment"] = {key: config["data"]["augment"][key] for key in first["data"]["augment"]}
    if spec == "rgbtcc":
        config["counting"] = {key: config["counting"].get(key, False) for key in first["counting"]}
    else:
        del config["model"]["undo_drift"]
    (old / "config.json").write_text(json.dumps(config))
    assert table(old, new)[0]["Seeds"] == "2"


def test_what_other_commands_left_among_the_runs_is_passed_over(tmp_path, capsys):
    made_up_run(tmp_path / "run", "demo:vgg")
    (tmp_path / "check").mkdir()
    assert main(["table", *map(str, tmp_path.iterdir())]) == 0
    output = capsys.readouterr()
    assert "| run |" in output.out and str(tmp_path / "check") in output.err
