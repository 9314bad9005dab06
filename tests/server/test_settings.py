import re
import subprocess
import sys

import pytest

from config import environment
from tests.support.environment import SECRET_KEY, clean_environment
from tests.support.server import ROOT
from tests.support.waiting import free_port


@pytest.fixture
def manage(tmp_path):
    def manage(*args, **env):
        return subprocess.run(
            [sys.executable, ROOT / "manage.py", *args],
            env=clean_environment(**{"THREADMEND_DATA_DIR": tmp_path / "data"} | env),
            capture_output=True,
            text=True,
            timeout=120,
        )

    return manage


@pytest.mark.parametrize(
    ("name", "value", "named"),
    [
        ("ANTHROPIC_API_KEY", "“hunter2”", None),
        ("ANTHROPIC_BASE_URL", "localhost:8080", None),
        ("ANTHROPIC_BASE_URL", "http://me:hunter2@localhost:8080/v1/", None),
        ("DATABASE_URL", "mysql://me:hunter2@localhost/chat", None),
        ("DATABASE_URL", "postgres://me:hunter2#@localhost/chat", None),
        ("REDIS_URL", "localhost:6379", None),
        ("REDIS_URL", "redis://:hunter2@localhost", "THREADMEND_SECRET_KEY"),
        ("THREADMEND_DATA_DIR", __file__, None),
        ("THREADMEND_LOG_LEVEL", "loud", None),
        ("THREADMEND_MAIL_URL", "smtp://me:hunter2@localhost", "THREADMEND_MAIL_FROM"),
        ("THREADMEND_PROXY_COUNT", "one", None),
        ("THREADMEND_PUBLIC_URL", "chat.example.org", None),
        ("THREADMEND_PUBLIC_URL", "https://example.org/chat", None),
        ("THREADMEND_S3_ENDPOINT", "http://localhost", "THREADMEND_S3_BUCKET"),
        ("THREADMEND_SECRET_KEY", "hunter2", None),
    ],
)
def test_a_bad_setting_stops_start_up_with_one_line(manage, name, value, named):
    done = manage("serve", "--port", "0", **{name: value})

    assert done.returncode == 1
    assert len(done.stderr.splitlines()) == 1
    assert (named or name) in done.stderr
    assert "hunter2" not in done.stderr


@pytest.mark.services
@pytest.mark.parametrize(("name", "scheme"), [("DATABASE_URL", "postgres"), ("REDIS_URL", "redis")])
def test_a_service_that_does_not_answer_is_named(manage, name, scheme):
    env = {name: f"{scheme}://me:hunter2@127.0.0.1:{free_port()}/1"}
    done = manage("serve", "--port", "0", THREADMEND_SECRET_KEY=SECRET_KEY, **env)

    assert done.returncode == 1
    assert name in done.stderr
    assert "Traceback" not in done.stderr
    assert "hunter2" not in done.stderr


@pytest.mark.parametrize("query", ["unknown=1", "socket_timeout=soon"])
def test_a_bad_option_for_redis_is_named(manage, query):
    url = f"redis://127.0.0.1:{free_port()}/0?{query}"
    done = manage("serve", "--port", "0", THREADMEND_SECRET_KEY=SECRET_KEY, REDIS_URL=url)

    assert done.returncode == 1
    assert "Check REDIS_URL" in done.stderr
    assert "Traceback" not in done.stderr


def test_the_public_address_alone_satisfies_the_deployment_checks(manage):
    done = manage(
        "check", "--deploy", "--fail-level=WARNING", THREADMEND_PUBLIC_URL="https://example.org"
    )

    assert done.returncode == 0, done.stderr


def test_the_public_address_is_written_as_browsers_write_origins(monkeypatch):
    monkeypatch.setenv("THREADMEND_PUBLIC_URL", " HTTPS://Chat.Example.org:443/ ")

    assert environment.public_url().geturl() == "https://chat.example.org"


def test_the_mail_address_gives_the_server_and_its_encryption(monkeypatch):
    monkeypatch.setenv("THREADMEND_MAIL_URL", "smtp+tls://me%40example.org:p%2Fw@mail.example.org")
    monkeypatch.setenv("THREADMEND_MAIL_FROM", "chat@example.org")
    mail = environment.mail_server()

    assert (mail["EMAIL_HOST_USER"], mail["EMAIL_HOST_PASSWORD"]) == ("me@example.org", "p/w")
    assert (mail["EMAIL_PORT"], mail["EMAIL_USE_TLS"]) == (587, True)


@pytest.mark.parametrize("command", ["repair", "simulate"])
def test_commands_that_need_no_site_leave_no_data_folder(manage, tmp_path, command):
    done = manage(command, "--help", DATABASE_URL="nonsense")

    assert done.returncode == 0, done.stderr
    assert not (tmp_path / "data").exists()


def test_every_variable_is_in_the_manual():
    source = "".join(path.read_text() for path in (ROOT / "config").glob("*.py"))
    names = set(re.findall(r'"(THREADMEND_\w+|\w+_URL)"', source))
    manual = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))

    assert len(names) > 10
    assert not [name for name in names if f"`{name}`" not in manual]
