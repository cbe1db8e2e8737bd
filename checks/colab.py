"""Runs the notebooks' install cells on Colab's Python and libraries, then a benchmark's build and a notebook.

Only the path in `SOURCE` is changed. The cell downloads NVIDIA's libraries, but needs no card.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[1]
_UV = os.environ.get("UV", "uv")
_SOURCE = "/content/rgbt-jax"

# Colab's kernel has these loaded before the first cell, so pip must not replace them.
_STARTUP = "import matplotlib.pyplot, numpy, PIL.Image"
# In the notebook's own kernel, as a user's next cell would be.
_AFTER_INSTALL = """
import subprocess, sys
from importlib import metadata

for words in (["-m", "checks.cuda_plugin"], ["-c", {build!r}]):
    done = subprocess.run([sys.executable, *words], cwd={tools!r}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    print("Checked:", done.stdout.strip())
for module, package in (("matplotlib", "matplotlib"), ("numpy", "numpy"), ("PIL", "pillow")):
    assert sys.modules[module].__version__ == metadata.version(package), f"pip replaced {{package}}"
"""
_BUILD = """
import pathlib, sys
from rgbt_jax.cli.main import main
from tests import trees
trees.rgbt_cc(pathlib.Path("rgbt_cc"))
sys.exit(main(["build", "rgbt_cc", "--manual_dir=rgbt_cc", "--data_dir=built"]))
"""
_SHORTER = "\nconfig.train.steps, config.pretrain.steps = 20, min(20, config.pretrain.steps)"


def _name(requirement):
    return re.sub(r"[-_.]+", "-", re.match(r"[\w.-]*", requirement)[0]).lower()


def relevant_pins(pins, needed):
    """Of Colab's hundreds of packages, those that the project needs, and JAX's plugins."""
    names = {*map(_name, needed), "tensorflow"}  # TFDS uses TensorFlow wherever it finds it.
    exact = (line.strip() for line in pins if re.fullmatch(r"[\w.-]+==\S+", line.strip()))
    return [line for line in exact if _name(line) in names or _name(line).startswith("jax-cuda")]


def install_cell(notebook):
    (cell,) = (cell for cell in notebook["cells"] if "%pip install" in "".join(cell["source"]))
    return cell


def _as_colab(folder, version, pins):
    """Returns the Python of a new environment that has Colab's releases."""
    python = folder / "bin/python"
    subprocess.run([_ROOT / "checks/environment", version, folder], check=True)
    resolve = [_UV, "pip", "compile", "--quiet", "--no-header", "--no-annotate", "--python", python]
    needed = subprocess.check_output([*resolve, _ROOT / "setup.cfg"], text=True).splitlines()
    chosen = relevant_pins(pins.read_text().splitlines(), needed)
    if not any(pin.startswith("jax-cuda") for pin in chosen):
        sys.exit(f"{pins} names no CUDA plugin for JAX. Give the list of a GPU runtime.")
    subprocess.run(
        [_UV, "pip", "install", "--quiet", "--python", python, *chosen, "nbclient", "ipykernel"], check=True
    )
    return python


def _with_checks(notebook, source, tools):
    def code(text):
        return {"cell_type": "code", "metadata": {}, "source": text, "outputs": [], "execution_count": None}

    cells, install = [code(_STARTUP)], install_cell(notebook)
    for cell in notebook["cells"]:
        text = "".join(cell["source"]).replace(_SOURCE, str(source))
        if cell["cell_type"] == "code":
            cells.append(code(text + _SHORTER * ("config" in cell["metadata"].get("tags", []))))
        if cell is install:
            cells.append(code(_AFTER_INSTALL.format(build=_BUILD, tools=str(tools))))
    return notebook | {"cells": cells, "nbformat_minor": 4}


def check(notebook, version, pins):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        python = _as_colab(folder / "environment", version, pins)
        left_out = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist", "runs")
        shutil.copytree(_ROOT, folder / "source", ignore=left_out)
        # Apart from the source, so that only the installed package can be imported beside them.
        for part in ("checks", "tests"):
            shutil.copytree(_ROOT / part, folder / "tools" / part, ignore=left_out)
        path = folder / "notebook.ipynb"
        path.write_text(json.dumps(_with_checks(notebook, folder / "source", folder / "tools")))
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        environment["PATH"] = f"{python.parent}{os.pathsep}{os.environ['PATH']}"
        words = [python.with_name("jupyter-execute"), "--inplace", path]
        if subprocess.run(words, cwd=folder, env=environment).returncode:
            sys.exit("The notebook failed on Colab's libraries.")
        for cell in json.loads(path.read_text())["cells"]:
            printed = "".join("".join(output.get("text", "")) for output in cell["outputs"])
            print(
                *(line + "\n" for line in printed.splitlines() if line.startswith("Checked:")), sep="", end=""
            )


def main():
    parser = argparse.ArgumentParser(prog="python -m checks.colab", description=__doc__)
    parser.add_argument("--pins", type=Path, required=True, help="what `pip freeze` prints on a GPU runtime")
    parser.add_argument("--python", required=True, metavar="VERSION", help="that runtime's Python")
    parser.add_argument("--notebooks", type=Path, default=_ROOT / "notebooks", metavar="DIR")
    args = parser.parse_args()
    if not args.pins.is_file():
        sys.exit(
            f"{args.pins} is missing. Download pip-freeze.gpu.txt from the GitHub repository "
            "googlecolab/backend-info, or give another list with COLAB_PINS=FILE."
        )
    # Notebooks with the same install cell would get the same environment, so the first stands for them all.
    by_cell = {}
    for path in sorted(args.notebooks.glob("*.ipynb")):
        by_cell.setdefault("".join(install_cell(json.loads(path.read_text()))["source"]), []).append(path)
    if not by_cell:
        sys.exit(f"{args.notebooks} holds no notebooks.")
    for paths in by_cell.values():
        check(json.loads(paths[0].read_text()), args.python, args.pins)
        names = [path.name for path in paths]
        print(f"Passed: the install cell of {', '.join(names)}, and all of {names[0]}.")


if __name__ == "__main__":
    main()
