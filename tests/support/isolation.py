"""Runs a program in a network of its own, in which one port of our loopback is all that answers."""

import contextlib
import fcntl
import os
import socket
import struct
import subprocess
import sys
import threading

UNSHARE = ["unshare", "--map-root-user", "--net"]
SET_INTERFACE_FLAGS, UP = 0x8914, 1


def is_possible():
    return sys.platform == "linux" and not subprocess.run([*UNSHARE, "true"]).returncode


def run(command, port, **options):
    """Return the `CompletedProcess`, with all of its output as `stdout`."""
    ours, theirs = socket.socketpair()
    inside = [*UNSHARE, sys.executable, "-P", __file__, theirs.fileno(), port, *command]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with theirs:
        process = subprocess.Popen(
            [*map(str, inside)], pass_fds=[theirs.fileno()], text=True, **streams, **options
        )
    with ours, socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0]) as listener:
        threading.Thread(target=_forward, args=(listener, port), daemon=True).start()
        try:
            output, _ = process.communicate(timeout=200)
        finally:
            process.kill()
            listener.shutdown(socket.SHUT_RDWR)
    return subprocess.CompletedProcess(command, process.returncode, output)


def _forward(listener, port):
    with contextlib.suppress(OSError):
        while True:
            inner, outer = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
            threading.Thread(target=_copy, args=(inner, outer.dup()), daemon=True).start()
            threading.Thread(target=_copy, args=(outer, inner.dup()), daemon=True).start()


def _copy(source, sink):
    with source, sink, contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


def _enter(channel, port, *command):
    """In the new network: hand out a listening socket, and become the program."""
    with socket.socket(fileno=int(channel)) as parent, socket.socket() as listener:
        fcntl.ioctl(listener, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
        listener.bind(("127.0.0.1", int(port)))
        listener.listen()
        socket.send_fds(parent, [b"."], [listener.fileno()])
    os.execv(command[0], command)


if __name__ == "__main__":
    _enter(*sys.argv[1:])
