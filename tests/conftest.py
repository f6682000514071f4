import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of real data, which is other people's and is not in the repository."""
    folder = os.environ.get("FASTGEN_TEST_DATA")
    if not folder:
        pytest.skip("FASTGEN_TEST_DATA is not set")
    return Path(folder)
