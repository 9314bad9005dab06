"""What version 1 knew of its one connection."""

import json
import sqlite3
from contextlib import closing
from zipfile import ZipFile

from chat import connections
from chat.models import Conversation, Message
from tests.releases.test_version_1 import API_KEY, FOLDER

REFUSED = "407, message='Proxy Authentication Required', url='http://ada:hunter2@proxy:3128'"


def upgraded():
    (connection,) = connections.available()
    return {
        "key": connection.endpoint.key,
        "declared": [connection.row.typed_models, connection.row.unsupported],
        "learnt": connection.row.learnt,
        "unpinned": Conversation.objects.exclude(connection=connection.row).count(),
        "failures": str(list(Message.objects.values_list("failure", flat=True))),
    }


def test_the_connection_moves_without_what_it_learnt_or_a_proxys_password(
    make_server, simulator, tmp_path
):
    with ZipFile(FOLDER / "data.zip") as archive:
        archive.extractall(tmp_path)
    with closing(sqlite3.connect(tmp_path / "threadmend.sqlite3")) as database, database:
        run = database.execute
        settings = [simulator.url, "llama", '["caching"]']
        run("UPDATE chat_sitesettings SET base_url = ?, typed_models = ?, lacks = ?", settings)
        run("UPDATE chat_knownserver SET lacks = ?", ['{"claude-opus-5-6": ["max_tokens:212"]}'])
        pk, stored = run(
            "SELECT id, failure FROM chat_message WHERE failure LIKE '%paths%'"
        ).fetchone()
        failure = json.loads(stored)
        failure["diagnosis"]["message"] = REFUSED
        run("UPDATE chat_message SET failure = ? WHERE id = ?", [json.dumps(failure), pk])
    with make_server(connected=False, data_dir=tmp_path, DATABASE_URL=None) as server:
        found = server.call(upgraded)
    failures = found.pop("failures")
    assert "http://proxy:3128" in failures
    assert "hunter2" not in failures
    assert found == {
        "key": API_KEY,
        "declared": ["llama", ["caching"]],
        "learnt": {},
        "unpinned": 0,
    }
