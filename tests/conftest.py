import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference():
    """The folder of real recordings and error bodies, which are not ours to ship."""
    folder = os.environ.get("THREADMEND_REFERENCE_DIR")
    if not folder:
        pytest.skip("THREADMEND_REFERENCE_DIR is not set")
    return Path(folder)
