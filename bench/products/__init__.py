"""A driver for each product, so that each measure is written once."""

import itertools
import shutil
import subprocess

from bench import load, processes
from bench.upstream.script import Script
from tests.support.server import ROOT

_numbers = itertools.count(1)


class Product:
    name: str
    composer: str  # A CSS selector.
    is_usable: str  # JavaScript: whether a message could be typed and sent.
    is_idle: str  # JavaScript: whether no reply is running.
    stream_step: int  # How many streams to add at a time, in looking for the most.

    def __init__(self, server):
        self.server, self.url = server, server.url
        self._crowd = []

    def start(self):
        self.server.start()

    def close(self):
        self.server.close()

    def warm_up(self):
        """One reply with every kind of block, so that whatever is loaded on first use has been."""
        load.run([self], 1, Script(deltas=100, rate=0)).checked()

    def restart(self):
        self.close()
        self.start()
        self.warm_up()

    def cpu_seconds(self):
        return processes.cpu_seconds(self.server.pid)

    def memory_mb(self):
        return processes.memory_mb(self.server.pid)

    def new_account(self):
        return self.create_account(f"person{next(_numbers)}")

    def crowd(self, count):
        """Accounts for streaming. Each stream needs its own, or it would hear the others."""
        self._crowd += [self.new_account() for _ in range(count - len(self._crowd))]
        return self._crowd[:count]

    def create_account(self, name):
        raise NotImplementedError

    def http(self, account):
        """A signed-in `httpx.Client`."""
        raise NotImplementedError

    def sign_in(self, context, account):
        """Sign a browser in."""
        raise NotImplementedError

    async def connect(self, http, account):
        """A `load.Tab`."""
        raise NotImplementedError

    def store_conversations(self, account, count, messages):
        """Store `texts.conversation` for each seed below `count`. Returns the last one's path."""
        raise NotImplementedError

    def search_path(self, word):
        """What the search box fetches."""
        raise NotImplementedError

    def installation(self):
        """The virtual environment of a production install."""
        raise NotImplementedError

    def start_from_installation(self):
        """From the next start on. Libraries import development packages if they find them."""


def uv(*args, **options):
    program = shutil.which("uv", path=ROOT / ".tools" / "bin") or "uv"
    subprocess.run([program, "--quiet", *map(str, args)], check=True, **options)
