import json

from rgbt_jax.cli.main import main
from tests import runs


def test_it_gives_the_training_data_and_the_runs_own_scores(tiny_run, capsys):
    scores = runs.results(tiny_run)["val"]
    assert main(["info", str(tiny_run), f"--config={runs.TINY}"]) == 0
    text = capsys.readouterr().out
    assert (
        "generated, 6 frames of 32x32" in text and f"{scores['game'][0]:.3f} people wrong per frame" in text
    )
    assert main(["info", str(tiny_run), f"--config={runs.TINY}", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["provenance"]["validation"] == scores
