"""Keeps the machine's own keys, databases and sites out of the tests."""

import os

PASSWORD = "correct horse battery"
SECRET_KEY = "only-for-tests-" + "0123456789abcdef" * 3

_FOR_TESTS = ("THREADMEND_REFERENCE_DIR", "THREADMEND_LIVE_KEY", "THREADMEND_TEST_")
_FOR_SITES = (
    "ANTHROPIC_",
    "AWS_",
    "AZURE_",
    "CLOUD_ML_",
    "GOOGLE_",
    "DATABASE_URL",
    "REDIS_URL",
    "THREADMEND_",
)


def is_site_setting(name):
    return name.startswith(_FOR_SITES) and not name.startswith(_FOR_TESTS)


def clean_environment(**variables):
    """For a subprocess: the bare necessities, and the given variables that are not None."""
    kept = {name: os.environ[name] for name in ("PATH", "LANG", "TMPDIR") if name in os.environ}
    return kept | {name: str(value) for name, value in variables.items() if value is not None}
