from tests.library.conftest import disk, signed_in

__all__ = ["disk", "signed_in"]
