import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real pairs and labels that RGBT_TEST_DATA names."""
    if "RGBT_TEST_DATA" not in os.environ:
        pytest.skip("RGBT_TEST_DATA is not set")
    return Path(os.environ["RGBT_TEST_DATA"]).resolve()
