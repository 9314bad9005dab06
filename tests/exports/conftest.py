from tests.imports.conftest import bring  # noqa: F401 (an export is judged by importing it)
