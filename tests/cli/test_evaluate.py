import json
from pathlib import Path

import pytest
import safetensors.numpy

from rgbt_jax.cli.main import main
from tests import trees

pytestmark = pytest.mark.usefixtures("quick_to_compile")

STORED = Path(__file__).parents[1] / "formats"


def evaluate(capsys, model, data, *arguments):
    assert main(["evaluate", str(model), f"--data={data}", "--json", *arguments]) == 0
    return json.loads(capsys.readouterr().out)


def test_a_kaist_model_is_scored_on_the_whole_frame_of_other_data(tmp_path, capsys):
    with safetensors.safe_open(STORED / "1-a4e0569/detector/model.safetensors", "numpy") as file:
        weights, about = file.get_tensors(), json.loads(file.metadata()["rgbt_jax"])
    about["settings"]["protocol"] = "kaist"
    safetensors.numpy.save_file(weights, tmp_path / "model.safetensors", {"rgbt_jax": json.dumps(about)})
    scores = evaluate(capsys, tmp_path, trees.own_folder(tmp_path / "data", 3, size=(960, 1280)))
    assert scores["people"] == 1 + 2 + 3 and "x in" not in scores["bounds"]


@pytest.mark.parametrize("folders", [[""], ["train", "val"]])
def test_the_split_all_takes_every_labelled_pair(folders, tmp_path, capsys):
    for folder in folders:
        trees.own_folder(tmp_path / folder, 3, size=(48, 64))
    scores = evaluate(capsys, STORED / "1-a4e0569/detector", tmp_path, "--split=all")
    assert (scores["split"], scores["pairs"]) == ("all", 3 * len(folders))
