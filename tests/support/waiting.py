import socket
import time
from contextlib import suppress

PORTS = range(11_000, 20_000, 50)  # Browsers refuse 10080, and the system hands out higher ones.

_claims = []


def wait_until(condition, seconds=60):
    """Return the first true value of `condition()`. The limit is generous, for busy machines."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still waiting after {seconds} s")
        time.sleep(0.02)
    return value


def is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


def _own_ports():
    """Ports that no other test process will pick, even while their server is starting or down.

    A process claims each block by holding the UDP port of its first number until it ends.
    """
    for first in PORTS:
        _claims.append(claim := socket.socket(type=socket.SOCK_DGRAM))
        try:
            claim.bind(("127.0.0.1", first))
        except OSError:
            _claims.pop().close()
        else:
            yield from range(first, first + PORTS.step)


_ports = _own_ports()


def free_port():
    for port in _ports:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError("No port is free")
