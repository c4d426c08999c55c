import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """Other people's footage and motion capture, which the project does not carry."""
    if not os.environ.get("FOURA_TEST_DATA"):
        pytest.skip("FOURA_TEST_DATA is not set")
    return Path(os.environ["FOURA_TEST_DATA"])
