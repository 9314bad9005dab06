from contextlib import ExitStack, closing

import pytest

from tests.operations.clients import Tab


@pytest.fixture
def open_tab():
    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(closing(Tab(*args, **options)))
