import json

import pytest

from tests.imports.helpers import SAMPLES, run_import


@pytest.fixture
def bring(owner, tmp_path):
    """Imports a sample by its name, bytes, or a value as JSON."""

    def bring(what, *options, user=owner):
        if isinstance(what, str):
            return run_import(user, SAMPLES / what, *options)
        path = tmp_path / "export"
        path.write_bytes(what if isinstance(what, bytes) else json.dumps(what).encode())
        return run_import(user, path, *options)

    return bring
