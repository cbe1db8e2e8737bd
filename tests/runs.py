"""Starting tiny runs as a user would, and reading what they leave."""

import json
import os
import subprocess
import sys
from pathlib import Path

TINY = str(Path(__file__).with_name("tiny.py"))
COMMAND = ("-m", "rgbt_jax")
# Spares a run its report, and the import of PyTorch that tensorboardX makes wherever it is installed.
QUICK_START = """
import sys
from rgbt_jax.cli.process import tune_process
tune_process()
sys.modules["torch"] = None
from rgbt_jax.experiment.run import Run
del sys.modules["torch"]
Run._report = lambda self: None
"""
MAIN = """
from rgbt_jax.cli.main import main
sys.exit(main(sys.argv[1:]))
"""


def start(workdir, *arguments, config=TINY, launcher=None, **environment):
    launcher = launcher or ("-c", QUICK_START + MAIN)
    command = [sys.executable, *launcher, "train", f"--config={config}", f"--workdir={workdir}", *arguments]
    return subprocess.Popen(command, env=os.environ | environment, stderr=subprocess.PIPE, text=True)


def finish(process, status=0):
    """Waits for the expected exit status, and returns the messages."""
    try:
        _, messages = process.communicate(timeout=600)
    finally:
        process.kill()
    assert process.returncode == status, messages
    return messages


def rows(workdir):
    return [json.loads(line) for line in (workdir / "metrics.jsonl").read_text().splitlines()]


def results(workdir):
    return json.loads((workdir / "results.json").read_text())
