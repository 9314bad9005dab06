import os
import socket
import time
from contextlib import suppress

# Below the ports that the system hands out, and apart from another test process's, so that nobody
# takes one while its server is starting.
_ports = iter(range(20_000 + os.getpid() % 61 * 200, 32_768))


def wait_until(condition, seconds=60):
    """Return the first true value of `condition()`. The limit is generous, for busy machines."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still waiting after {seconds} s")
        time.sleep(0.02)
    return value


def free_port():
    for port in _ports:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError("No port is free")
