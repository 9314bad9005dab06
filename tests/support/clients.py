"""Talking to a real server as its pages do, without the cost of a browser."""

import json
import uuid
from contextlib import ExitStack

import httpx
from websockets.sync.client import connect

CSRF = "a" * 32


def http(server, account=None, **options):
    cookies = {"csrftoken": CSRF} | ({"sessionid": account.session} if account else {})
    return httpx.Client(
        base_url=server.url,
        cookies=cookies,
        headers={"X-CSRFToken": CSRF},
        trust_env=False,
        timeout=60,
        **options,
    )


def get(server, path, account=None, **headers):
    with http(server, account) as client:
        return client.get(path, headers=headers)


def metric(server, administrator, name):
    lines = get(server, "/metrics", administrator).text.splitlines()
    return next(float(line.split()[1]) for line in lines if line.startswith(f"{name} "))


class Tab:
    """The chat page's socket."""

    def __init__(self, server, account, **options):
        self._stack = ExitStack()
        self.socket = self._stack.enter_context(
            connect(
                server.url.replace("http", "ws", 1) + "/ws/",
                origin=server.url,
                additional_headers={"Cookie": account.cookie},
                proxy=None,
                **{"max_size": None, "max_queue": None} | options,
            )
        )
        self.conversation = None
        self._unread = []
        self._number = 0

    def close(self):
        self._stack.close()

    def ask(self, kind, **fields):
        self._number += 1
        frame = {"type": kind, "id": self._number, "conversation": self.conversation} | fields
        self.socket.send(json.dumps(frame))
        return self.until(lambda answer: answer.get("id") == self._number)

    def send(self, text, **fields):
        answer = self.ask("send", text=text, send_id=str(uuid.uuid4()), **fields)
        assert answer["type"] == "done", answer
        self.conversation = answer["conversation"]

    def watch(self, conversation):
        self.conversation = conversation
        assert self.ask("watch")["type"] == "done"

    def until(self, matches):
        """Take the first frame that matches, and leave the others for later."""
        while not (frame := next(filter(matches, self._unread), None)):
            self._unread.append(json.loads(self.socket.recv(60)))
        self._unread.remove(frame)
        return frame

    def sees(self, text, *kinds):
        return self.until(lambda f: f["type"] in (kinds or [f["type"]]) and text in json.dumps(f))


def ended_replies(server, conversation, count=1):
    """The state and text of each reply, once there are so many and none is running."""

    def ended():
        from chat.models import Message  # Here, since the benchmark sets up no Django.

        replies = Message.objects.filter(conversation=conversation, role="assistant").order_by("pk")
        rows = [[r.state, "".join(b.get("text", "") for b in r.blocks)] for r in replies]
        return len(rows) == count and rows[-1][0] != "running" and rows

    return server.wait_until(ended)
