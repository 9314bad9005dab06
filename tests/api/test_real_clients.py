"""Each client has an empty home folder and a token, and can reach nothing but our server."""

import json
import platform
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import anthropic
import pytest

from chat.actions.accounts import set_preferences
from tests.api.helpers import MODEL, assistant, stuck, thinking_in, token_on, user
from tests.support import clients, isolation
from tests.support.environment import clean_environment

pytestmark = pytest.mark.services

MODULES = Path(__file__).parent / "clients" / "node_modules"
BUILD = "linux-arm64" if platform.machine() == "aarch64" else "linux-x64"
QUIET_OPENCODE = ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")


@pytest.fixture
def run(server, tmp_path):
    if not isolation.is_possible():
        pytest.skip("This machine does not allow a network namespace")

    def run(program, *arguments, **variables):
        env = clean_environment(HOME=tmp_path, **variables)
        return isolation.run([MODULES / program, *arguments], server.port, cwd=tmp_path, env=env)

    return run


def turns(simulator):
    """The status of each request with the whole history, and how much thinking it held."""
    asked = (r for r in simulator.requests if r.asks_for_message and not r.side)
    return [(request.status, len(thinking_in(request.body))) for request in asked]


def allow(server, account, words):
    link = re.search(r"/repairs/[\w-]+/", words)[0]
    with clients.http(server, account) as browser:
        assert browser.post(link).status_code == 302


def test_the_sdk_is_mended_after_a_click_and_stays_so_across_a_restart(start_server, simulator):
    server = start_server()
    account = server.create_user("ops", administrator=True)
    token = server.manage("create_token", "--user", "ops").stdout.strip()
    sdk = anthropic.Anthropic(base_url=server.url, api_key=token)
    body = stuck()
    del body["stream"]
    with pytest.raises(anthropic.BadRequestError, match="Invalid `signature`") as refused:
        sdk.messages.create(**body)
    allow(server, account, refused.value.api_message)
    with sdk.messages.stream(**body) as stream:
        reply = [block.to_dict() for block in stream.get_final_message().content]
    body["messages"] += [assistant(reply), user("And then?")]
    server.restart()
    assert sdk.messages.create(**body).stop_reason == "end_turn"
    assert turns(simulator) == [(400, 4), (400, 4), (200, 2), (200, 3)]
    del body["max_tokens"]
    assert sdk.messages.count_tokens(**body).input_tokens
    assert MODEL in [model.id for model in sdk.models.list(limit=3)]


def test_opencode_shows_the_link_and_goes_on_after_a_click(server, simulator, run, tmp_path):
    account, token = token_on(server)
    options = {"baseURL": f"{server.url}/v1", "apiKey": token}
    settings = {"provider": {"anthropic": {"options": options}}}
    (tmp_path / "opencode.json").write_text(json.dumps(settings))

    def say(*arguments):
        quiet = {f"OPENCODE_DISABLE_{name}": 1 for name in QUIET_OPENCODE}
        usual = ["run", "-m", "anthropic/claude-opus-5-5", "--variant", "high", "--title", "T"]
        return run(f"opencode-{BUILD}/bin/opencode", *usual, *arguments, **quiet).stdout

    print(say("One"))
    (database,) = (tmp_path / ".local/share/opencode").glob("*.db")
    with closing(sqlite3.connect(database)) as history, history:
        signature = "'$.metadata.anthropic.signature'"
        history.execute(
            f"UPDATE part SET data = json_set(data, {signature}, 'c2ln') "
            f"WHERE json_extract(data, {signature}) IS NOT NULL"
        )
    allow(server, account, say("-c", "Two"))
    print(say("-c", "Three"), say("-c", "Four"))
    assert turns(simulator) == [(200, 0), (400, 1), (400, 1), (200, 0), (200, 1)]


def test_claude_code_keeps_the_thinking_that_is_sound(server, simulator, run, tmp_path):
    account, token = token_on(server)
    server.call(set_preferences, account.id, strip_thinking_on_error=True)
    variables = {"ANTHROPIC_BASE_URL": server.url, "ANTHROPIC_AUTH_TOKEN": token}
    variables |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": 1, "DISABLE_AUTOUPDATER": 1}

    def say(*arguments):
        done = run(f"@anthropic-ai/claude-code-{BUILD}/claude", "-p", *arguments, **variables)
        assert done.returncode == 0, done.stdout

    say("One")
    say("Two", "--continue")
    (session,) = (tmp_path / ".claude/projects").glob("*/*.jsonl")
    (first,) = thinking_in(simulator.requests[-1].body)
    session.write_text(session.read_text().replace(first["signature"], first["signature"][:-8]))
    say("Three", "--continue")
    say("Four", "--continue")
    assert turns(simulator) == [(200, 0), (200, 1), (400, 2), (200, 1), (200, 2)]
