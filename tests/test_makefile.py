import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("cards", "installs"),
    [
        ("No devices were found", {".venv": {".", ".[dev]"}}),
        ("9.0, 580.65.06", {".venv": {".[cuda]", ".[dev,cuda]"}}),
        ("12.0, 595.10", {".venv": {".[cuda]", ".[dev,cuda]"}}),
        ("9.0, 570.86.15", {".venv": {".[cuda12]"}, ".venv-dev": {".[dev]"}}),
        ("6.1, 580.65.06\n8.6, 580.65.06", {".venv": {".[cuda12]"}, ".venv-dev": {".[dev]"}}),
    ],
)
def test_make_takes_the_cuda_that_suits_the_card_and_keeps_pytorch_from_cuda_12(cards, installs, tmp_path):
    for name in ("Makefile", "setup.cfg", "constraints.txt", ".python-version"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{cards}'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    plan = subprocess.check_output(
        ["make", "--dry-run", "install", "test", "benchmark"],
        cwd=tmp_path,
        env={"PATH": f"{tmp_path}:{os.environ['PATH']}"},
        text=True,
    )
    found = {}
    for line in plan.splitlines():
        if install := re.search(r"uv pip install .*--python (\S+) .*'(.+)'", line):
            found.setdefault(install[1], set()).add(install[2])
    assert found == installs
