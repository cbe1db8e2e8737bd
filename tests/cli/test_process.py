import os
import platform
import subprocess
import sys
from pathlib import Path

import jax
import pytest

from rgbt_jax.cli.process import returning_compiler_memory

# `rgbt table` on a missing folder would import JAX, so the command's work is replaced.
SCRIPT = """
import os, sys
from rgbt_jax.cli import main, table
table.run = lambda args: print("RAN", *args.runs, os.environ.get("GLIBC_TUNABLES"))
main.main({})
"""


def settings_seen(folder, *options, argv="", **environment):
    (folder / "command.py").write_text(SCRIPT.format(argv))
    inherited = {name: value for name, value in os.environ.items() if name != "GLIBC_TUNABLES"}
    words = [sys.executable, *options, "command.py", "table", "a b"]
    printed = subprocess.check_output(words, cwd=folder, env=inherited | environment, text=True)
    (line,) = (line for line in printed.splitlines() if line.startswith("RAN"))
    return line.removeprefix("RAN a b ")


@pytest.mark.parametrize("options", [(), ("-u",)])
def test_the_command_runs_once_with_its_arguments_and_on_glibc_with_huge_pages(options, tmp_path):
    has_huge_pages = settings_seen(tmp_path, *options).startswith("glibc.malloc.hugetlb=1:")
    assert has_huge_pages == (platform.libc_ver()[0] == "glibc")


def test_a_profiler_a_calling_program_and_a_users_own_settings_are_left_alone(tmp_path):
    assert settings_seen(tmp_path, "-m", "cProfile") == "None"
    assert settings_seen(tmp_path, argv="sys.argv[1:]") == "None"
    assert settings_seen(tmp_path, GLIBC_TUNABLES="glibc.malloc.arena_max=4") == "glibc.malloc.arena_max=4"


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="The allocator is glibc's.")
def test_memory_that_was_freed_in_pieces_goes_back_after_compiling():
    def megabytes_after_compiling():
        jax.jit(lambda: 1).lower().compile()
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20

    pieces = [b"x" * 2**16 + bytes([index % 256]) for index in range(4096)]  # 256 MB
    pieces = pieces[255::256]  # Those that stay keep the heap from shrinking.
    before = megabytes_after_compiling()
    with returning_compiler_memory():
        assert megabytes_after_compiling() < before - 128
