import json
import re
import signal
import socket
import sqlite3
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from functools import partial

import psutil
import pytest
from websockets.exceptions import ConnectionClosed

from chat.models import Conversation
from chat.simulator import Script
from tests.support.clients import ended_replies, get, http, metric
from tests.support.server import ROOT
from tests.support.waiting import is_listening, wait_until

MEGABYTE = 1024 * 1024


def test_a_first_start_makes_its_key_database_and_link_and_a_second_redoes_none(start_server):
    server = start_server(fresh=True, THREADMEND_SECRET_KEY=None, DATABASE_URL=None)
    key, manifest = server.data_dir / "secret_key", server.data_dir / "static/staticfiles.json"
    before = key.read_text(), manifest.stat().st_mtime_ns
    link = re.search(rf"one-time link: {server.url}(\S+)", server.log)[1]

    server.restart()

    assert get(server, link).status_code == 200
    for private in (key, server.data_dir / "threadmend.sqlite3"):
        assert stat.S_IMODE(private.stat().st_mode) == 0o600
    assert stat.S_IMODE(server.data_dir.stat().st_mode) == 0o700
    assert (key.read_text(), manifest.stat().st_mtime_ns) == before
    assert not list(server.data_dir.glob("before-upgrade-*"))


def test_a_sqlite_database_is_copied_before_it_is_upgraded(make_server):
    server = make_server(DATABASE_URL=None)
    server.create_user("keeper")
    server.manage("migrate", "chat", "0001")

    with server:
        assert get(server, "/healthz").text == "ok\n"

    [copy] = server.data_dir.glob("before-upgrade-*.sqlite3")
    assert str(copy) in server.log
    with closing(sqlite3.connect(copy)) as database:
        assert database.execute("SELECT username FROM auth_user").fetchall() == [("keeper",)]
        applied = database.execute("SELECT name FROM django_migrations WHERE app = 'chat'")
        assert applied.fetchall() == [("0001_initial",)]


def test_a_taken_port_or_data_folder_is_refused_with_a_sentence(server, make_server):
    same_port = make_server().manage("serve", "--port", server.port, check=False, timeout=60)
    same_data = server.manage("serve", "--port", 0, check=False, timeout=60)

    assert (same_port.returncode, same_data.returncode) == (1, 1)
    assert f"port {server.port}: Address already in use" in same_port.stderr
    assert "Another process already serves" in same_data.stderr
    assert "Traceback" not in same_port.stderr + same_data.stderr


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stores_the_running_reply_and_exits_cleanly(
    start_server, simulator, open_tab, how
):
    server = start_server()
    account = server.create_user()
    simulator.script(Script(text="Said before the end", hold_after="before_stop"))
    tab = open_tab(server, account)
    tab.send("Hello")
    tab.sees("end", "frame")
    open_tab(server, account)  # Daphne trips over a socket that is less than a second old.

    assert server.stop(how) == 0
    assert ended_replies(server, tab.conversation) == [["interrupted", "Said before the end"]]
    assert "Traceback" not in server.log


def test_static_files_are_hashed_compressed_and_cached_for_good(server):
    path = re.search(r"/static/css/base\.\w+\.css", get(server, "/accounts/login/").text)[0]
    response = get(server, path, **{"Accept-Encoding": "br"})

    assert response.headers["Content-Encoding"] == "br"
    assert "immutable" in response.headers["Cache-Control"]
    assert response.content == (ROOT / "static/css/base.css").read_bytes()


def test_a_host_is_accepted_only_if_it_is_this_machine(start_server):
    server = start_server(host="127.0.0.2")
    server.url = f"http://127.0.0.2:{server.port}"

    assert get(server, "/healthz").status_code == 200
    refused = get(server, "/healthz", Host="elsewhere.example")
    assert refused.status_code == 400
    assert "THREADMEND_PUBLIC_URL" in refused.text


def test_the_name_that_the_server_was_told_to_listen_on_is_accepted(start_server):
    server = start_server(host="127.1")  # A name for loopback that needs no resolver.

    assert get(server, "/healthz", Host=f"127.1:{server.port}").status_code == 200


@pytest.mark.parametrize(("path", "limit"), [("/settings/", 4), ("/files/", 50), ("/import/", 200)])
def test_a_body_over_the_limit_is_refused_before_it_is_sent(server, path, limit):
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {(limit + 1) * MEGABYTE}"
    with socket.create_connection(("127.0.0.1", server.port), 60) as connection:
        connection.sendall(f"{head}\r\nExpect: 100-continue\r\n\r\n".encode())
        answer = connection.recv(1000).decode()

    assert answer.startswith("HTTP/1.1 413")
    assert answer.endswith(f"the limit is {limit} MB.")


def test_a_body_of_unstated_length_is_refused_too(server):
    with http(server) as client:
        response = client.post("/settings/", content=(bytes(MEGABYTE) for _ in range(6)))

    assert response.status_code == 413


def test_a_large_upload_arrives_whole_and_downloads_whole(server):
    account, text = server.create_user(), "".join(f"Line {n}\n" for n in range(200_000)).encode()
    with http(server, account) as client:
        url = client.post("/files/", files={"file": ("lines.txt", text)}).json()["url"]

        assert client.get(url).content == text


def test_a_large_body_does_not_sit_in_memory(start_server):
    server = start_server(connected=False)
    process, sizes = psutil.Process(server.pid), []
    with http(server) as client, ThreadPoolExecutor() as threads:
        client.post("/import/")
        before = process.memory_info().rss
        form = {"Content-Type": "multipart/form-data; boundary=x"}
        body = (bytes(MEGABYTE) for _ in range(120))
        answer = threads.submit(client.post, "/import/nowhere", content=body, headers=form)
        wait_until(lambda: sizes.append(process.memory_info().rss) or answer.done())

    assert answer.result().status_code == 404
    assert max(sizes) - before < 50 * MEGABYTE


def test_socket_messages_pass_up_to_the_limit(server, open_tab):
    tab = open_tab(server, server.create_user())

    assert "permessage-deflate" in tab.socket.response.headers["Sec-WebSocket-Extensions"]
    assert tab.ask("ping", padding="x" * 3 * MEGABYTE)["type"] == "done"
    with pytest.raises(ConnectionClosed):
        tab.ask("ping", padding="x" * 5 * MEGABYTE)


def test_a_huge_frame_reaches_a_reader_but_one_who_stops_reading_is_dropped(server, open_tab):
    account = server.create_user()

    def store_a_huge_prompt(owner):
        conversation = Conversation.objects.create(owner_id=owner)
        blocks = [{"type": "text", "text": "x" * 5_000_000}]
        message = conversation.messages.create(position=0, role="user", blocks=blocks)
        return [conversation.pk, message.pk]

    conversation, message = server.call(store_a_huge_prompt, account.id)
    request = {"conversation": conversation, "message": message}
    dropped = partial(metric, server, server.administrator, "threadmend_dropped_sockets_total")
    before = dropped()

    assert len(open_tab(server, account).ask("markdown", **request)["text"]) == 5_000_000
    assert dropped() == before

    idle = open_tab(server, account, compression=None, max_queue=1, close_timeout=0)
    for _ in range(15):
        idle.socket.send(json.dumps({"type": "markdown", **request}))
    wait_until(lambda: dropped() == before + 1)


def test_plain_daphne_serves_a_whole_site(make_server, simulator, open_tab):
    server = make_server(fresh=True)
    command = [sys.executable, "-m", "daphne", "-p", str(server.port), "config.asgi:application"]
    server.process = subprocess.Popen(command, cwd=ROOT, env=server.env)
    with closing(server):
        wait_until(lambda: is_listening(server.port))
        style = re.search(r"/static/css/base\.\w+\.css", get(server, "/accounts/login/").text)[0]
        assert get(server, style).status_code == 200
        account = server.create_user()
        simulator.script(Script(text="Said before the end", hold_after="before_stop"))
        tab = open_tab(server, account)
        tab.send("Hello")
        tab.sees("end", "frame")
        assert server.stop() == 0
        assert ended_replies(server, tab.conversation) == [["interrupted", "Said before the end"]]

        server.call(
            lambda: Conversation.objects.update(deleted_at=datetime(2000, 1, 1, tzinfo=UTC))
        )
        server.process = subprocess.Popen(command, cwd=ROOT, env=server.env)
        server.wait_until(lambda: not Conversation.objects.exists())
