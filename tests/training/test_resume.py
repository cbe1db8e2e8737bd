import shutil
import signal

from tests import runs


def test_a_run_killed_again_and_again_ends_as_if_it_never_was(tiny_run, tmp_path):
    stopped = runs.finish(runs.start(tmp_path, DIE_AT="SIGINT:pretrain/1"), status=130)
    assert "Saved step 2 of pretrain" in stopped
    for moment in ("pretrain/3", "train/1", "save train/4"):
        runs.finish(runs.start(tmp_path, DIE_AT=f"SIGKILL:{moment}"), status=-signal.SIGKILL)
    with (tmp_path / "metrics.jsonl").open("a") as log:
        log.write('{"stage": "tra')
    assert "Saved step 5 of train" in runs.finish(runs.start(tmp_path, DIE_AT="SIGTERM:train/4"), status=130)
    runs.finish(runs.start(tmp_path))
    assert (tmp_path / "model.safetensors").read_bytes() == (tiny_run / "model.safetensors").read_bytes()
    assert runs.rows(tmp_path) == runs.rows(tiny_run)
    assert runs.results(tmp_path) == runs.results(tiny_run) | {"resumed_from": 4 + 5}


def test_a_failed_last_save_is_a_failure_and_keeps_the_checkpoint_before(tiny_run, tmp_path):
    workdir = shutil.copytree(tiny_run, tmp_path / "run")
    messages = runs.finish(runs.start(workdir, "--config.train.steps=7", FULL_DISK_AT="7"), status=1)
    assert "Step 7 could not be saved" in messages
    assert runs.results(workdir)["steps"] == 6
    runs.finish(runs.start(workdir, "--config.train.steps=7"))
    assert (runs.results(workdir)["steps"], runs.results(workdir)["resumed_from"]) == (7, 4 + 6)
    assert [row["step"] for row in runs.rows(workdir) if row["stage"] == "train" and "loss" in row] == [
        *range(1, 8)
    ]
