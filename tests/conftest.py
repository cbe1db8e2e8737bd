import atexit
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from tests import runs

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

# Tests and the commands they start share compiled programs, and keep out of the user's own folders.
_scratch = tempfile.mkdtemp(prefix="rgbt-tests-")
atexit.register(shutil.rmtree, _scratch, ignore_errors=True)
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", f"{_scratch}/compiled")
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.2"
os.environ["TFDS_DATA_DIR"] = f"{_scratch}/tfds"
# On a GPU, float32 products are otherwise rounded too far for the comparisons with PyTorch.
os.environ["JAX_DEFAULT_MATMUL_PRECISION"] = "highest"


@pytest.fixture(scope="session")
def real_data():
    """The folder of real pairs and labels that RGBT_TEST_DATA names."""
    if "RGBT_TEST_DATA" not in os.environ:
        pytest.skip("RGBT_TEST_DATA is not set")
    return Path(os.environ["RGBT_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    """A finished run of tests/tiny.py. Copy it before changing it."""
    workdir = tmp_path_factory.mktemp("tiny") / "run"
    runs.finish(runs.start(workdir))
    return workdir
