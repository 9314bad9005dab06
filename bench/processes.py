"""Starting programs, and reading what they cost. A process's children count as its own."""

import contextlib
import socket
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from types import SimpleNamespace

import psutil

from tests.support.environment import clean_environment
from tests.support.server import ROOT
from tests.support.waiting import free_port, wait_until


def cpu_seconds(pid):
    return _total(pid, lambda process: sum(process.cpu_times()[:4]))


def memory_mb(pid):
    return _total(pid, lambda process: process.memory_info().rss) / 1e6


@contextlib.contextmanager
def peak_memory(pid):
    """Gives an object whose `mb` is the most that was seen while the block ran."""
    peak, is_over = SimpleNamespace(mb=memory_mb(pid)), threading.Event()

    def sample():
        while not is_over.wait(0.05):
            peak.mb = max(peak.mb, memory_mb(pid))

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield peak
    finally:
        is_over.set()
        sampler.join()


def _total(pid, read):
    parent, total = psutil.Process(pid), 0
    for process in [parent, *parent.children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            total += read(process)
    return total


class Listener:
    """A program that takes a port as its last argument, and sees only the variables given."""

    def __init__(self, command, log, cwd=ROOT, **env):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._command = [*map(str, command), str(self.port)]
        self._options = {"cwd": cwd, "env": clean_environment(**env)}
        self._log = log
        self._process = None

    @property
    def pid(self):
        return self._process.pid

    def start(self):
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log, **self._options)
        wait_until(lambda: self._process.poll() is not None or self._is_listening(), 300)
        if self._process.poll() is not None:
            raise RuntimeError(self._log.read_text(errors="replace")[-3000:])

    def close(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@dataclass(frozen=True)
class Finished:
    seconds: float
    peak_mb: float


def run_to_end(command, env):
    """Memory is sampled, because the kernel's own peak starts at that of the parent."""
    with tempfile.TemporaryFile("w+") as output:
        began, peak = time.monotonic(), 0
        process = psutil.Popen([*map(str, command)], env=env, stdout=output, stderr=output)
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss / 1e6)
            time.sleep(0.005)
        if process.returncode:
            output.seek(0)
            raise RuntimeError(output.read()[-3000:])
        return Finished(time.monotonic() - began, peak)
