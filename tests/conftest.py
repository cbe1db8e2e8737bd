import atexit
import os
import shutil
import tempfile
from pathlib import Path

import filelock
import pytest
from hypothesis import settings

from tests import runs

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

# Tests and the commands they start share compiled programs, also with the next run. They keep out of the
# user's own folders.
_scratch = tempfile.mkdtemp(prefix="rgbt-tests-")
atexit.register(shutil.rmtree, _scratch, ignore_errors=True)
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(Path(__file__).parents[1] / ".pytest_cache/compiled"))
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
# These programs are tiny, so optimising their machine code would take longer than it saves.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0")
# The tests' many processes would each reserve most of a card's memory.
os.environ.setdefault("JAX_PLATFORMS", "cpu")
os.environ.setdefault("CUDA_VISIBLE_DEVICES", "")
os.environ["TFDS_DATA_DIR"] = f"{_scratch}/tfds"
# On a GPU, float32 products are otherwise rounded too far for the comparisons with PyTorch.
os.environ["JAX_DEFAULT_MATMUL_PRECISION"] = "highest"


@pytest.fixture(scope="session")
def real_data():
    """The folder of real pairs and labels that RGBT_TEST_DATA names."""
    if "RGBT_TEST_DATA" not in os.environ:
        pytest.skip("RGBT_TEST_DATA is not set")
    return Path(os.environ["RGBT_TEST_DATA"]).resolve()


@pytest.fixture(autouse=True)
def our_convolution():
    """Loading tiny.py's detector switches to XLA's own, which would change later tests' rounding."""
    from rgbt_jax.ops.convolution import plain_convolution

    with plain_convolution(False):
        yield


@pytest.fixture
def quick_to_compile():
    """XLA's own convolution, as on a GPU, for tests that are not about the convolution."""
    from rgbt_jax.ops.convolution import plain_convolution  # JAX must not start before the lines above.

    with plain_convolution(True):
        yield


def pytest_collection_modifyitems(items):
    """The longest go first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.name not in ("test_devices.py", "test_resume.py"))


def _shared_run(factory, name, config):
    """Trained once, by whichever worker asks first. Its timeline lies beside it."""
    base = factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    folder.mkdir(exist_ok=True)
    with filelock.FileLock(folder / "lock"):
        if not (folder / "run" / "report.html").exists():
            runs.finish(
                runs.start(
                    folder / "run", config=config, launcher=runs.COMMAND, TIMELINE=str(folder / "timeline")
                )
            )
    return folder / "run"


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    """A finished run of tests/tiny.py. Copy it before changing it."""
    return _shared_run(tmp_path_factory, "counter", runs.TINY)


@pytest.fixture(scope="session")
def tiny_detector(tmp_path_factory):
    return _shared_run(tmp_path_factory, "detector", f"{runs.TINY}:detect")
