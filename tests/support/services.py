"""Throwaway PostgreSQL and Redis servers on loopback.

`python -m tests.support.services COMMAND` runs a command whose tests then all use PostgreSQL.
"""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from tests.support.environment import clean_environment
from tests.support.waiting import free_port, is_listening, wait_until


def program(name):
    debian = [
        *sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True),
        "/usr/sbin",
    ]
    if path := shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *debian])):
        return path
    raise RuntimeError(f"{name} is missing. On Debian: apt install postgresql redis-server nginx")


class Service:
    """A program that listens on `port`. It can be stopped, and started again on the same data."""

    user = None
    stop_signal = signal.SIGTERM

    def __init__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="threadmend-service-"))
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def command(self):
        raise NotImplementedError

    def is_ready(self):
        return is_listening(self.port)

    def spawn(self, *command):
        with (self.folder / "log").open("ab") as log:
            options = {"cwd": self.folder, "env": clean_environment(), "user": self.user}
            return subprocess.Popen([*map(str, command)], stdout=log, stderr=log, **options)

    def start(self):
        self.process = self.spawn(*self.command())
        wait_until(lambda: self.process.poll() is not None or self.is_ready())
        if self.process.poll() is not None:
            raise RuntimeError((self.folder / "log").read_text())
        return self

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait(60)


class Redis(Service):
    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        return [program("redis-server"), "--bind", "127.0.0.1", "--port", self.port, "--save", ""]


class Postgres(Service):
    stop_signal = signal.SIGINT  # Does not wait for clients to leave.

    def __init__(self):
        super().__init__()
        self.url = f"postgres://threadmend@127.0.0.1:{self.port}/postgres"
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            self.user = "nobody"
            shutil.chown(self.folder, self.user)
        options = ["--username=threadmend", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8"]
        self.spawn(program("initdb"), "--no-sync", *options, "data").wait()

    def command(self):
        options = ["--listen_addresses=127.0.0.1", "--unix_socket_directories=", "--fsync=off"]
        return [program("postgres"), "-D", "data", "-p", self.port, "-N", 300, *options]

    def is_ready(self):
        import psycopg

        with suppress(psycopg.OperationalError), psycopg.connect(self.url):
            return True
        return False


def create_database(server_url, template_url=None):
    """The address of a new database on that server: empty, or a copy of another."""
    import psycopg

    name = f"site_{secrets.token_hex(6)}"
    template = template_url.rpartition("/")[2] if template_url else "template0"
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    return f"{server_url.rpartition('/')[0]}/{name}"


if __name__ == "__main__":
    with Postgres() as postgres:
        env = os.environ | {"THREADMEND_TEST_POSTGRES": postgres.url}
        sys.exit(subprocess.run(sys.argv[1:], env=env).returncode)
