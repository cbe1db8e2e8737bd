from pathlib import Path

import nbclient
import nbformat
import pytest

from tests import runs

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
# Run after the cell with the tag. With tests/tiny.py's sizes, the other tests' compiled programs serve.
TINY_RUN = f"config = rgbt_jax.get_config({runs.TINY!r} + ':detect' * ('detection' in config.task))\n"
SHRINK = {
    "scenes": f"scenes = Scenes(**rgbt_jax.get_config({runs.TINY!r}).data.generated)",
    "config": f"data = config.data\n{TINY_RUN}config.data.update(name=data.name, root=data.root)",
}


@pytest.mark.parametrize("name", ["counting", "detection", "own_data"])
def test_a_notebook_runs_from_top_to_bottom_and_shows_pictures(name, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    notebook = nbformat.read(NOTEBOOKS / f"{name}.ipynb", as_version=4)
    nbformat.validate(notebook)
    for cell in notebook.cells:
        for tag in cell.metadata.get("tags", []):
            cell.source += f"\n{SHRINK[tag]}"
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=600)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= 2
    assert any("Worst cases of" in output.get("data", {}).get("text/html", "") for output in outputs)
    # A shell command that fails does not stop a notebook.
    assert not any("rgbt: " in output.get("text", "") for output in outputs)
