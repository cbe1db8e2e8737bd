"""Input past a limit is refused by a process that has far too little memory to read it."""

import json
import struct
import subprocess
import sys
import zlib

import pytest

from tests import trees

CAPPED_CHECK = """
import re, resource, sys
import rgbt_jax.datasets.inspection, rgbt_jax.datasets.sources
from rgbt_jax.cli.main import main
used = int(re.search(r"VmData:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 2**10
resource.setrlimit(resource.RLIMIT_DATA, (used + 400 * 2**20,) * 2)
sys.exit(main(["check", sys.argv[1], "--json"]))
"""


def claim_size(path, side):
    png = bytearray(path.read_bytes())
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    path.write_bytes(png)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_huge_frames_and_label_files_are_named_under_a_memory_cap(tmp_path):
    trees.own_folder(tmp_path)
    claim_size(tmp_path / "rgb" / "frame0.png", 40_000)
    (tmp_path / "labels" / "frame1.txt").write_text("0 0.5 0.5 0.1 0.1\n" * 100_001)
    for name in ("labels/frame2.txt", "annotations.json"):
        with (tmp_path / name).open("wb") as file:
            file.truncate(2**30)
    done = subprocess.run(
        [sys.executable, "-c", CAPPED_CHECK, tmp_path], capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    problems = json.dumps(json.loads(done.stdout)["problems"])
    for name in ("frame0.png", "frame1.txt", "frame2.txt", "annotations.json"):
        assert name in problems
