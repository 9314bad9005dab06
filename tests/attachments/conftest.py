from tests.library.conftest import disk, signed_in, upload  # noqa: F401
