import json
import shutil

from rgbt_jax.configs.loading import check_values
from rgbt_jax.datasets.generated import Scenes
from studies.rows import ROWS, Row
from studies.run import record_path, tables
from studies.trial import held_out, run_trial
from tests import runs


def test_every_row_is_a_valid_config_with_a_folder_of_its_own(tmp_path):
    for row in ROWS:
        check_values(row.config(seed=0))
    assert len({record_path(tmp_path, row, 0) for row in ROWS}) == len(ROWS)


def test_every_fourth_stretch_is_held_out():
    splits = held_out(Scenes(size=(32, 32), pairs=(24, 0, 0)).splits()["train"])
    train, val = ([int(labels.id[-4:]) for labels in splits[name].labels] for name in ("train", "val"))
    assert val == [0, 1, 8, 9, 16, 17]
    assert sorted(train + val) == list(range(24))


def test_a_trial_resumes_and_reports_the_runs_own_score(tiny_run, tmp_path):
    row = Row("Tiny", runs.TINY, "val")
    figures = run_trial(row.config(seed=0), row, shutil.copytree(tiny_run, tmp_path / "run"))
    scores = runs.results(tiny_run)["test"]
    assert figures == {
        "score": scores["game"][0],
        "game3": scores["game"][3],
        "constant": scores["best_constant"],
    }


def test_a_table_gives_the_mean_and_the_sample_deviation(tmp_path):
    row = Row("MAT", "own_count", "held_out", seeds=3)
    for seed, score in enumerate([1, 2, 6]):
        record_path(tmp_path, row, seed).parent.mkdir()
        record_path(tmp_path, row, seed).write_text(json.dumps({"score": score, "constant": 4}))
    (table,) = tables([row], tmp_path)
    assert table.splitlines()[-1] == f"| MAT | 3 | 3.000 ± {7**0.5:.3f} | 4.000 |"
