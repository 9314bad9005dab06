import json
from contextlib import ExitStack

import pytest

from chat.tools.mcp import config_file, servers
from tests.support.mcp_server import Wiki


@pytest.fixture
def write_file(transactional_db, settings, tmp_path):
    """Writes `mcp.json`, and reads it as a starting server does."""

    def write(content):
        settings.DATA_DIR = tmp_path
        is_raw = isinstance(content, bytes)
        data = content if is_raw else json.dumps({"mcpServers": content}).encode()
        (tmp_path / "mcp.json").write_bytes(data)
        config_file.read.cache_clear()
        servers.load_file()
        return config_file.read()

    yield write
    config_file.read.cache_clear()


@pytest.fixture
def start_wiki():
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(Wiki(**options).running())


@pytest.fixture
def wiki(start_wiki, write_file):
    wiki = start_wiki()
    write_file({"wiki": {"url": wiki.url}})
    return wiki


@pytest.fixture
def admin(client, administrator):
    client.force_login(administrator)
    return client
