import json
import shutil

import numpy as np
import pytest
import safetensors.numpy

import rgbt_jax
from rgbt_jax.cli.main import main
from rgbt_jax.experiment import folder, review
from tests import runs, trees


def train(workdir, *overrides, config=runs.TINY):
    return main(
        ["train", f"--config={config}", f"--workdir={workdir}", *(f"--config.{o}" for o in overrides)]
    )


def test_a_run_logs_both_stages_and_keeps_the_best_model_on_validation(tiny_run):
    rows, results = runs.rows(tiny_run), runs.results(tiny_run)
    trained = [(row["stage"], row["step"]) for row in rows if {"loss", "grad_norm"} <= row.keys()]
    assert trained == [("pretrain", step) for step in range(1, 5)] + [("train", step) for step in range(1, 7)]
    best = min((row for row in reversed(rows) if "val" in row), key=lambda row: row["val"]["game"][0])
    assert (results["best_step"], results["val"], results["resumed_from"]) == (best["step"], best["val"], 0)
    assert len(results["test"]["game"]) == 4
    assert {"reconstructions.png", "val_0.png"} <= {path.name for path in (tiny_run / "pictures").iterdir()}
    assert b"train/val/game/0" in next((tiny_run / "events" / "train").iterdir()).read_bytes()


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("model.width=0.1", "model.width was 0.01 and is 0.1"),
        ("data.generated.pairs=7,3,1", "the data under data.root differs"),
        ("model.fusion=late", "model.fusion was not set and is late"),
        ("train.steps=5", "train.steps is 5, but 6 are done"),
    ],
)
def test_another_experiment_is_refused_and_changes_nothing(override, message, tiny_run, capsys):
    def contents():
        return {path: path.read_bytes() for path in tiny_run.rglob("*") if path.is_file()}

    before = contents()
    assert train(tiny_run, override) == 1
    assert message in capsys.readouterr().err
    assert contents() == before


def test_a_finished_run_is_not_trained_again_even_without_its_checkpoints(tiny_run, tmp_path, capsys):
    workdir = shutil.copytree(tiny_run, tmp_path / "run")
    assert train(workdir) == 0
    assert runs.results(workdir) == runs.results(tiny_run) | {"resumed_from": 10}
    shutil.rmtree(workdir / "checkpoints")
    assert train(workdir) == 1
    assert "holds a model but no checkpoint" in capsys.readouterr().err
    assert (workdir / "model.safetensors").read_bytes() == (tiny_run / "model.safetensors").read_bytes()


@pytest.mark.parametrize("run", ["tiny_run", "tiny_detector"])
def test_nothing_is_compiled_after_a_stages_first_review(run, request):
    timeline = (request.getfixturevalue(run).parent / "timeline").read_text().splitlines()
    assert any(line.startswith("compile") for line in timeline)
    for stage in {line for line in timeline if line.startswith("review")}:
        last = max(index for index, line in enumerate(timeline) if line == stage)
        # Scoring the best model counts as a part of training.
        end = timeline.index("report") if stage == "review train" else last + 1
        stretch = timeline[timeline.index(stage) : end]
        assert len(stretch) > 1 and set(stretch) == {stage}


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def lose_best(workdir):
    for name in ("checkpoints/best.safetensors", "model.safetensors", "results.json"):
        (workdir / name).unlink()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda run: cut(run / "results.json"), "results.json is damaged"),
        (lambda run: cut(run / "config.json"), "config.json is damaged"),
        (lambda run: cut(run / "model.safetensors"), "model.safetensors is damaged"),
        (lose_best, "best.safetensors, the best model so far, is missing"),
    ],
)
def test_a_half_copied_folder_is_refused_by_the_files_name(damage, message, tiny_run, tmp_path, capsys):
    workdir = shutil.copytree(tiny_run, tmp_path / "run")
    damage(workdir)
    assert train(workdir) == 1
    assert message in capsys.readouterr().err


def test_a_damaged_checkpoint_gets_one_line(tiny_run, tmp_path):
    workdir = shutil.copytree(tiny_run, tmp_path / "run")
    files = workdir.glob("checkpoints/train/*/default/ocdbt.process_0/d/*")
    # Several, because Orbax also leaves files that it never reads.
    for path in sorted(files, key=lambda path: path.stat().st_size)[-8:]:
        cut(path)
    lines = runs.finish(runs.start(workdir, "--config.train.steps=7"), status=1).splitlines()
    assert "train/6 is damaged" in lines[-1] and len(lines) <= 4, lines


def test_a_lost_best_model_comes_back_from_the_finished_one(tiny_run, tmp_path):
    workdir = shutil.copytree(tiny_run, tmp_path / "run")
    for name in ("checkpoints/best.safetensors", "results.json"):
        (workdir / name).unlink()
    assert train(workdir) == 0
    assert runs.results(workdir)["test"] == runs.results(tiny_run)["test"]


def test_a_run_with_an_own_block_asks_for_its_config(tiny_run, capsys):
    assert main(["train", f"--workdir={tiny_run}"]) == 1
    assert "own fusion block, Swap" in capsys.readouterr().err


def test_two_runs_cannot_share_a_folder(tmp_path, capsys):
    with folder.claimed(tmp_path):
        assert train(tmp_path) == 1
    assert "Another run is using" in capsys.readouterr().err


def test_a_collapsed_run_fails_and_leaves_no_result(tiny_run, tmp_path, capsys, monkeypatch):
    with safetensors.safe_open(tiny_run / "model.safetensors", "numpy") as file:
        weights, metadata = file.get_tensors(), file.metadata()
    weights["density/bias"] = np.full(1, -1e4, np.float32)
    safetensors.numpy.save_file(weights, tmp_path / "dead.safetensors", metadata)
    monkeypatch.setattr(review, "_FEWEST_JUDGED_STEPS", 6)
    assert train(tmp_path / "run", f"init_from={tmp_path / 'dead.safetensors'}") == 1
    assert "collapsed to zero" in capsys.readouterr().err
    assert not {"results.json", "model.safetensors"} & {path.name for path in (tmp_path / "run").iterdir()}


@pytest.mark.parametrize(
    ("config", "tree"), [("rgbtcc", trees.rgbt_cc), ("shanghaitech_rgbd", trees.shanghaitech_rgbd)]
)
@pytest.mark.usefixtures("quick_to_compile")
def test_a_counting_benchmark_builds_trains_and_evaluates(config, tree, tmp_path, capsys):
    tree(tmp_path / "download")
    small = ("model.width=0.01", "data.augment.crop=32,32", "train.steps=2")
    assert (
        train(tmp_path / "run", f"data.root={tmp_path / 'download'}", *small, config=f"{config}:bl_aux") == 0
    )
    assert "partial copy" in capsys.readouterr().out
    assert (
        main(["evaluate", str(tmp_path / "run"), f"--data={tmp_path / 'download'}", "--split=test", "--json"])
        == 0
    )
    scores, results = json.loads(capsys.readouterr().out), runs.results(tmp_path / "run")
    assert scores["game"] == pytest.approx(results["test"]["game"])
    assert scores["published_protocol"]["game"] == pytest.approx(
        results["test"]["published_protocol"]["game"]
    )
    assert scores["published_protocol"]["game"] != pytest.approx(scores["game"])


def test_without_data_a_benchmark_says_what_to_download(tmp_path):
    config = rgbt_jax.get_config("rgbtcc")
    config.data.data_dir = str(tmp_path)
    with pytest.raises(rgbt_jax.InputError, match=r"(?s)RGBT-CC-CVPR2021\.zip.*manual"):
        rgbt_jax.train_and_evaluate(config, tmp_path / "run")


@pytest.mark.parametrize(("config", "tree"), [("kaist", trees.kaist), ("cvc14", trees.cvc14)])
@pytest.mark.usefixtures("quick_to_compile")
def test_a_detection_benchmark_builds_trains_and_writes_results(config, tree, tmp_path, capsys):
    data, run, found = tree(tmp_path / "download"), tmp_path / "run", tmp_path / "found.txt"
    small = ("model.width=0.01", "model.head_dim=16", "imagenet=", "data.augment.crop=64,64", "train.steps=1")
    unscaled = ("data.short_side=0", "model.anchor_heights=40,60")
    assert (
        train(
            run, f"data.root={data}", *small, *unscaled, "model.anchor_aspect=0.4", config=f"{config}:halfway"
        )
        == 0
    )
    capsys.readouterr()
    outputs = ("--json", f"--results={found}", f"--plot={tmp_path / 'curve.png'}")
    assert main(["evaluate", str(run), f"--data={data}", "--split=test", *outputs]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert scores["miss_rate"] == pytest.approx(runs.results(run)["test"]["miss_rate"])
    assert scores["partial"]
    assert (tmp_path / "curve.png").stat().st_size > 0
    if config == "kaist":
        assert (
            main(
                ["score", str(data / "annotations_KAIST_test_set"), str(found), "--protocol=kaist", "--json"]
            )
            == 0
        )
        assert json.loads(capsys.readouterr().out)["miss_rate"] == pytest.approx(scores["miss_rate"])
