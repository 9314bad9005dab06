"""Child processes that render, so that a costly text can be stopped and holds up nobody else.

The parser, the lexers and the diagram library each have inputs that take them minutes or
gigabytes, and none can be interrupted from Python. A child starts when it is first needed, is
ended by the system when it passes a limit, and is let go when it has been idle for a while.
"""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import cycle
from typing import Any, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")

CPU_SECONDS = 3.0
WALL_SECONDS = 30  # For a child that hangs without working, and for Windows, which has no limits.
MEMORY = 256 * 2**20
IDLE_SECONDS = 60
CHILDREN = 3
PATIENCE = 0.1  # Seconds to wait for a busy child before trying the next, which may have to start.
INHERITED = ("PATH", "LD_LIBRARY_PATH", "SYSTEMROOT")  # And so no secret.
READY = b"+"


class Failed(Exception):
    """The work passed a limit, or crashed. It would do the same again."""

    def __init__(self, reason: str, stage: object = None) -> None:
        super().__init__(reason)
        self.stage = stage  # What the work last passed to `begin`.


def run(work: Callable[..., T], *args: object, seconds: float = 0) -> T:
    """Calls a module's function in a child, and waits. Raises OSError if no child can start."""
    child = next(child for child in cycle(_children) if child.lock.acquire(timeout=PATIENCE))
    try:
        result: T = child.call(work, args, seconds or CPU_SECONDS)
    finally:
        child.lock.release()
    return result


def submit(owner: Hashable, work: Callable[..., T], *args: object) -> Future[T]:
    """Queues work that calls `run` behind its owner's other work, so nobody takes every child."""
    with _queues_lock:
        queue = _queues.setdefault(owner, ThreadPoolExecutor(1, thread_name_prefix="rendering"))
    future = queue.submit(work, *args)
    future.add_done_callback(lambda _: queue)  # The queue and its thread go with the last future.
    return future


def begin(stage: object) -> None:
    """Lets work say what it is about to do, so that its caller knows what to leave out."""
    if _in_child.is_set():
        _write(pickle.dumps((False, stage)))


@contextlib.contextmanager
def within(seconds: float) -> Iterator[None]:
    """Gives one step of the work less CPU time than the whole has left."""
    if sys.platform == "win32" or not _in_child.is_set():
        yield
        return
    left = signal.getitimer(signal.ITIMER_PROF)[0]
    signal.setitimer(signal.ITIMER_PROF, min(seconds, left))
    try:
        yield
    finally:
        unused = signal.getitimer(signal.ITIMER_PROF)[0]
        signal.setitimer(signal.ITIMER_PROF, unused + max(left - seconds, 0))


class _Child:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._timer: threading.Timer | None = None

    def call(self, work: Callable[..., Any], args: tuple[object, ...], seconds: float) -> Any:
        try:
            request = pickle.dumps((work, args, seconds))
        except RecursionError:
            raise Failed("nested too deeply") from None
        if self._process is None or self._process.poll() is not None:
            self._stop()
            self._process = _start()
        process = self._process
        assert process.stdin is not None
        assert process.stdout is not None
        self._after(WALL_SECONDS, process.kill)
        stage = None
        try:
            process.stdin.write(request)
            process.stdin.flush()
            while True:
                is_result, value = pickle.load(process.stdout)
                if is_result:
                    return value
                stage = value
        except (OSError, EOFError, pickle.UnpicklingError):
            self._stop()
            raise Failed(f"status {process.returncode}", stage) from None
        finally:
            self._after(IDLE_SECONDS, self._stop_if_idle)

    def _after(self, seconds: float, action: Callable[[], None]) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = threading.Timer(seconds, action)
        self._timer.daemon = True
        self._timer.start()

    def _stop_if_idle(self) -> None:
        with self.lock:
            if self._timer is threading.current_thread():
                self._stop()

    def _stop(self) -> None:
        if self._process:
            with contextlib.suppress(OSError), self._process:  # Closes its pipes and waits.
                self._process.kill()
            self._process = None


_children = [_Child() for _ in range(CHILDREN)]
_queues: WeakValueDictionary[Hashable, ThreadPoolExecutor] = WeakValueDictionary()
_queues_lock = threading.Lock()
_in_child = threading.Event()


def _start() -> subprocess.Popen[bytes]:
    environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __package__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment,
    )
    if not process.stdout or process.stdout.read(1) != READY:
        process.communicate()
        raise OSError(f"The rendering process ended with status {process.returncode}.")
    return process


def _write(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def serve() -> None:
    """The child's side. It ends when the server closes its input, or at the first error."""
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)  # A shut-down must not pass for a costly text.
    if sys.platform != "win32":
        import resource

        os.nice(5)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with contextlib.suppress(ValueError, OSError):  # The system's own limit may be lower.
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    _in_child.set()
    with contextlib.suppress(EOFError, BrokenPipeError):
        _write(READY)
        while True:
            work, args, seconds = pickle.load(sys.stdin.buffer)
            if sys.platform != "win32":
                # Unhandled, this timer's signal ends the process, even inside a Rust library.
                signal.setitimer(signal.ITIMER_PROF, seconds)
            _write(pickle.dumps((True, work(*args))))
