import json
import random

import pytest
from PIL import Image

from rgbt_jax.cli.main import main

# All, day, night. Each rounds to the figure that the method's authors published.
PUBLISHED = {
    "IATDNN-IAMSS_result.txt": [14.9521, 14.6700, 15.7157],
    "MSDS-RCNN_result.txt": [11.3361, 10.5325, 12.9386],
    "MBNet_result.txt": [8.1295, 8.2759, 7.8577],
    "MLPD_result.txt": [7.5756, 7.9500, 6.9476],
    "MLPD_result.json": [7.5756, 7.9500, 6.9476],
    "GAFF_result.txt": [6.4756, 8.3534, 3.4593],
}


@pytest.fixture
def score(capsys):
    def run(labels, results):
        assert main(["score", str(labels), str(results), "--protocol=kaist", "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


@pytest.fixture
def labels(tmp_path):
    (tmp_path / "set06_V000_I00019.txt").write_text("% bbGt version=3\nperson 10 20 30 60 0 0 0 0 0 0 0\n")
    return tmp_path


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_results_get_their_published_miss_rates_in_any_order(real_data, tmp_path, score, name):
    results = real_data / "kaist/results" / name
    is_json = results.suffix == ".json"
    entries = json.loads(results.read_text()) if is_json else results.read_text().splitlines()
    random.Random(0).shuffle(entries)
    (tmp_path / name).write_text(json.dumps(entries) if is_json else "\n".join(entries))

    scores = score(real_data / "kaist/labels/KAIST_annotation.json", results)

    assert [round(scores["miss_rate"][part], 4) for part in ("all", "day", "night")] == PUBLISHED[name]
    assert score(real_data / "kaist/labels/annotations_KAIST_test_set.tar.gz", tmp_path / name) == scores
    if name.startswith("MBNet"):
        subsets = [round(value, 2) for value in scores["miss_rate_subsets"].values()]
        assert subsets == [0.00, 16.07, 55.99, 27.74, 35.43, 59.14]


@pytest.mark.parametrize("name", ["empty.txt", "empty.json"])
def test_an_empty_result_file_misses_everyone(labels, score, name):
    (labels / name).touch()
    scores = score(labels, labels / name)
    assert (scores["miss_rate"], scores["ap50"]) == ({"all": 100, "day": 100, "night": None}, 0)


def test_the_table_gives_the_bounds_and_the_plot_is_written(labels, capsys):
    (labels / "r.txt").write_text("1,10,20,30,60,0.9")
    assert (
        main(["score", str(labels), str(labels / "r.txt"), "--protocol=cvc14", f"--plot={labels}/p.png"]) == 0
    )
    assert "1 people (height at least 55 px, x in 5..635, y in 5..466)" in capsys.readouterr().out
    with Image.open(labels / "p.png") as plot:
        assert plot.format == "PNG"


def test_a_frame_outside_the_list_is_an_error(labels, capsys):
    (labels / "r.txt").write_text("2,10,20,30,60,0.9")
    assert main(["score", str(labels), str(labels / "r.txt"), "--protocol=kaist"]) != 0
    assert "frame 2" in capsys.readouterr().err
