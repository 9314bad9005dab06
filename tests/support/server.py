"""A real `serve` process, for browser tests, crash tests and the benchmark."""

import atexit
import functools
import itertools
import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import cloudpickle
from django.conf import settings
from django.contrib import auth
from django.contrib.auth.hashers import PBKDF2PasswordHasher

from tests.support.environment import PASSWORD, SECRET_KEY, clean_environment
from tests.support.services import create_database
from tests.support.waiting import free_port, wait_until

ROOT = Path(__file__).resolve().parents[2]
READY = "Threadmend is at"
POSTGRES = os.environ.get("THREADMEND_TEST_POSTGRES")

_databases = {}  # By data folder.
_numbers = itertools.count(1)


@dataclass(frozen=True)
class Account:
    id: int
    username: str
    session: str
    password: str = PASSWORD

    @property
    def cookie(self):
        """The value of a `Cookie` header that is signed in."""
        return f"sessionid={self.session}"


class Server:
    """Keyword arguments are environment variables; None leaves one unset.

    The data folder starts as a copy of a migrated, empty site, unless it exists or `fresh` is set.
    When the suite runs on PostgreSQL, so does this, unless `DATABASE_URL` is given (None: SQLite).
    """

    def __init__(self, data_dir, *, fresh=False, host="127.0.0.1", **env):
        self.data_dir = Path(data_dir)
        if not (fresh or self.data_dir.exists()):
            shutil.copytree(_template().data_dir, self.data_dir)
        if POSTGRES and "DATABASE_URL" not in env:
            if self.data_dir not in _databases:
                template = None if fresh else _postgres_template()
                _databases[self.data_dir] = create_database(POSTGRES, template)
            env["DATABASE_URL"] = _databases[self.data_dir]
        self.program = [sys.executable, ROOT / "manage.py"]
        self.host = host
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        defaults = {"THREADMEND_DATA_DIR": self.data_dir, "THREADMEND_SECRET_KEY": SECRET_KEY}
        self.env = clean_environment(**defaults | env)
        self.process = None
        self._console = None
        self._log_path = self.data_dir.parent / f"{self.data_dir.name}-{self.port}.log"

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.close()

    @property
    def pid(self):
        return self.process.pid

    @property
    def log(self):
        """All that the server has printed, over all its starts."""
        return self._log_path.read_text(errors="replace")

    def start(self):
        with self._log_path.open("ab") as log:
            starts = self.log.count(READY)
            command = self._command("serve", "--host", self.host, "--port", self.port)
            self.process = subprocess.Popen(
                command, env=self.env, stdout=log, stderr=log, preexec_fn=_hear_interrupts
            )
        wait_until(lambda: self.log.count(READY) > starts or self.process.poll() is not None, 120)
        if self.process.poll() is not None:
            raise RuntimeError(f"The server did not start:\n{self.log}")
        return self

    def stop(self, how=signal.SIGTERM):
        """Signal the server, wait for its end and return its exit code."""
        self.process.send_signal(how)
        return self.process.wait(60)

    def kill(self):
        return self.stop(signal.SIGKILL)

    def restart(self):
        self.stop()
        return self.start()

    def close(self):
        for process in filter(None, [self.process, self._console]):
            process.kill()
            process.communicate()
        self._console = None

    def manage(self, *args, check=True, **options):
        """Run a command on this server's data, and return its `CompletedProcess`."""
        done = subprocess.run(
            self._command(*args), env=self.env, capture_output=True, text=True, **options
        )
        if check and done.returncode:
            raise RuntimeError(f"{args[0]} failed:\n{done.stdout}{done.stderr}")
        return done

    def call(self, function, /, *args, **kwargs):
        """Call a function or a lambda on this server's data. Its result comes back as JSON.

        It runs in a second process, so open pages hear no events from it, and whatever it is given
        or closes over must be fit to pickle: pass `page.user.id`, not `page`.
        """
        self._console = self._console or subprocess.Popen(
            [sys.executable, "-m", "tests.support.console"],
            env=self.env | {"DJANGO_SETTINGS_MODULE": "config.settings"},
            cwd=ROOT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        call = cloudpickle.dumps(functools.partial(function, *args, **kwargs))
        pickle.dump(call, self._console.stdin)  # Wrapped, so that a bad call is still read whole.
        self._console.stdin.flush()
        if not (line := self._console.stdout.readline()):
            ended, self._console = self._console, None
            ended.communicate()
            raise ChildProcessError(f"The call ended its process, with code {ended.returncode}.")
        answer = json.loads(line)
        if "error" in answer:
            raise RuntimeError(answer["error"])
        return answer["result"]

    def wait_until(self, function, /, *args):
        """The first true result of calling the function on this server's data."""
        return wait_until(lambda: self.call(function, *args))

    def create_user(self, username=None, *, administrator=False):
        """A new, signed-in `Account`."""
        username = username or f"person{next(_numbers)}"
        rights = {"is_staff": administrator, "is_superuser": administrator}
        self.call(_create_user, username=username, password=_hashed_password(), **rights)
        return self.sign_in(username)

    def sign_in(self, username):
        """An `Account` with a session of its own, for a user who exists."""
        return Account(*self.call(_create_session, username))

    def _command(self, *args):
        return [*map(str, [*self.program, *args])]


def _create_user(**fields):
    auth.get_user_model().objects.create(**fields)


def _create_session(username):
    user = auth.get_user_model().objects.get(username=username)
    session = import_module(settings.SESSION_ENGINE).SessionStore()
    session[auth.SESSION_KEY] = str(user.pk)
    session[auth.BACKEND_SESSION_KEY] = settings.AUTHENTICATION_BACKENDS[0]
    session[auth.HASH_SESSION_KEY] = user.get_session_auth_hash()
    session.create()
    return user.pk, username, session.session_key


def _prepare_data():
    from chat.server import schema, static_files

    schema.migrate_if_needed()
    static_files.collect_if_changed()


def _hear_interrupts():
    """A test run in a shell's background ignores SIGINT, and its children would inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@functools.cache
def _hashed_password():
    hasher = PBKDF2PasswordHasher()
    return hasher.encode(PASSWORD, hasher.salt())


@functools.cache
def _template(database_url=None):
    folder = Path(tempfile.mkdtemp(prefix="threadmend-template-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    server = Server(folder / "data", fresh=True, DATABASE_URL=database_url)
    server.call(_prepare_data)
    server.close()
    return server


@functools.cache
def _postgres_template():
    return _template(create_database(POSTGRES)).env["DATABASE_URL"]
