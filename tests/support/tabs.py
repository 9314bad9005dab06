"""The whole app in this process, entered through its socket as a page would enter it."""

import asyncio
import itertools
import json
import threading
from contextlib import contextmanager
from dataclasses import replace
from uuid import uuid4

import lxml.html
from django.test import Client

from chat.conversations import tree
from chat.conversations.in_view import read_view
from chat.models import Conversation, Message
from chat.replies.runner import runner
from chat.server.routing import routes
from tests.support.waiting import wait_until

ORIGIN = "http://testserver"
# The notes of repairs, and the quieter lines under a reply.
NOTES = "*[@role='note' or (@class='aside' and preceding-sibling::*[@class='body'])]"


class Refused(Exception):
    pass


class App:
    def __init__(self, simulator):
        self.simulator = simulator
        self.loop = asyncio.new_event_loop()
        self.tabs = []

    @contextmanager
    def running(self):
        thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        thread.start()
        self.call(runner.start(alone=True))
        try:
            yield self
        finally:
            self.close_tabs()
            self.call(runner.shut_down())
            self.loop.call_soon_threadsafe(self.loop.stop)
            thread.join()
            self.loop.close()

    def call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result(60)

    def restart(self):
        self.call(runner.shut_down())
        self.call(runner.start(alone=True))

    def crash(self):
        """Salvage the running replies from their checkpoints, and let them write no more."""

        async def crash():
            lost = list(runner.runs.values())
            runner.runs.clear()
            await runner.sweep(everything=True)
            for run in lost:
                run.job = replace(run.job, lease=uuid4())
                run.shut_down()

        self.call(crash())

    def open(self, user, conversation=None, origin=ORIGIN):
        self.tabs.append(tab := Tab(self, user, origin))
        if conversation:
            tab.watch(conversation)
        return tab

    def close_tabs(self):
        while self.tabs:
            self.tabs.pop().close()

    @property
    def sent(self):
        """The requests for replies, without those for titles and summaries."""
        return [r for r in self.simulator.requests if r.asks_for_message and not r.side]

    @property
    def statuses(self):
        return [request.status for request in self.sent]


class Tab:
    def __init__(self, app, user, origin):
        self.app, self.user = app, user
        self.client = Client()
        if user:
            self.client.force_login(user)
        self.id = None
        self.thread, self.html, self.frames, self.raw = {}, {}, [], []
        self.is_open, self.close_code = None, None
        self._answers, self._ids = {}, itertools.count(1)
        self._incoming = asyncio.Queue()
        cookie = self.client.cookies.output(attrs=[], header="", sep=";")
        headers = {"host": "testserver", "origin": origin, "cookie": cookie}
        scope = {
            "type": "websocket",
            "path": "/ws/",
            "headers": [(k.encode(), v.encode()) for k, v in headers.items() if v],
        }
        running = routes()(scope, self._incoming.get, self._receive)
        self._task = asyncio.run_coroutine_threadsafe(running, app.loop)
        self._put(type="websocket.connect")
        wait_until(lambda: self.is_open is not None)

    # The socket

    def _put(self, **message):
        self.app.loop.call_soon_threadsafe(self._incoming.put_nowait, message)

    async def _receive(self, message):
        if message["type"] != "websocket.send":
            self.close_code = message.get("code")
            self.is_open = message["type"] == "websocket.accept"
            return
        self.raw.append(message["text"])
        frame = json.loads(message["text"])
        self.frames.append(frame)
        if frame["type"] in ("done", "refused"):
            self._answers[frame["id"]] = frame
        elif frame["type"] == "thread":
            self.html = self.html | {int(pk): html for pk, html in frame["html"].items()}
            self.thread = frame

    def send_raw(self, data, number=None):
        self._put(
            type="websocket.receive", **{"bytes" if isinstance(data, bytes) else "text": data}
        )
        wait_until(lambda: number in self._answers)
        answer = self._answers.pop(number)
        if answer["type"] == "refused":
            raise Refused(answer["reason"])
        return answer

    def ask(self, kind, **fields):
        number = next(self._ids)
        frame = {"type": kind, "id": number, "conversation": self.id, **fields}
        return self.send_raw(json.dumps(frame, default=str), number)

    def close(self):
        self._put(type="websocket.disconnect", code=1000)
        self._task.result(60)

    # What a person does

    def watch(self, conversation, first=None, stamps=()):
        answer = self.ask("watch", conversation=conversation, first=first, stamps=stamps)
        self.id, since = str(conversation), self.frames.index(answer)
        wait_until(lambda: any(frame is self.thread for frame in self.frames[since:]))

    def send(self, text, **fields):
        self.id = self.ask("send", **{"send_id": uuid4(), "text": text} | fields)["conversation"]

    def say(self, text, **fields):
        self.send(text, **fields)
        return self.settle()

    def chat(self, turns, **fields):
        for number in range(turns):
            self.say(f"Question {number + 1}", **fields)
        return self

    def do(self, kind, **fields):
        self.ask(kind, **fields)
        return self.settle()

    def click(self, label):
        (offer,) = [b.get("value") for b in self._buttons() if b.text_content() == label]
        if offer == "continue":
            return self.do("carry_on", message=self.last.pk, send_id=uuid4())
        return self.do("retry", message=self.last.pk, offer=offer)

    def edit(self, message, text):
        return self.do("edit", message=message.pk, send_id=uuid4(), text=text)

    def wait_for(self, word):
        """Until that word of the running reply has arrived."""
        wait_until(lambda: any(word in str(frame.get("ops")) for frame in self.frames))

    def stop(self):
        wait_until(lambda: self.app.simulator.holding)
        return self.do("stop")

    def settle(self):
        """Wait for the runner, and then until this tab has heard of it all by itself."""

        def is_current():
            if not runner.is_idle or runner.runs or self.thread.get("id") != self.id:
                return False
            conversation = self.conversation
            window = read_view(conversation, self.thread["first"], len(self.thread["stamps"]))
            return (
                not window.running
                and self.thread["title"] == conversation.title
                and self.thread["stamps"] == [[place.id, place.stamp] for place in window.places]
            )

        wait_until(is_current)
        return self

    # What a person sees

    @property
    def articles(self):
        return [self.html[pk] for pk, _ in self.thread["stamps"]]

    def find(self, path, last_only=False):
        html = "".join(self.articles[-1:] if last_only else self.articles)
        return lxml.html.fragment_fromstring(html, create_parent=True).xpath(path)

    @property
    def text(self):
        return " ".join(self.find(".")[0].text_content().split())

    @property
    def answer(self):
        return " ".join(
            part.text_content().strip()
            for part in self.find(".//*[@class='body']/*[@class='prose']", True)
        )

    @property
    def card(self):
        return " ".join(
            " ".join(c.text_content().split()) for c in self.find(".//*[@role='alert']")
        )

    @property
    def notes(self):
        return [note.text_content() for note in self.find(f".//{NOTES}")]

    @property
    def buttons(self):
        return [button.text_content() for button in self._buttons()]

    def _buttons(self):
        return self.find(".//button[@data-do='offer']", last_only=True)

    @property
    def statuses(self):
        return [frame["status"] for frame in self.frames if frame.get("status")]

    # What is stored

    @property
    def conversation(self):
        return Conversation.objects.get(pk=self.id)

    @property
    def branch(self):
        return tree.branch(self.conversation)

    @property
    def replies(self):
        return [message for message in self.branch if message.role == "assistant"]

    @property
    def last(self):
        return tree.leaf(self.conversation)


def damage(reply, field="signature"):
    """What a careless migration might do to a stored reply."""
    block = next(block for block in reply.blocks if block["type"] == "thinking")
    block[field] = block[field][:-9] + "AAAAAAAA="
    Message.objects.filter(pk=reply.pk).update(blocks=reply.blocks)


def thinking_sent(request):
    """The summaries of the thinking blocks in a request, oldest first."""
    return [b.get("thinking") for b in blocks_sent(request) if "thinking" in b["type"]]


def blocks_sent(request, role=None):
    messages = [m for m in request.body["messages"] if role in (None, m["role"])]
    return [block for message in messages for block in message["content"]]


def error_body(message, kind="invalid_request_error"):
    return {"type": "error", "error": {"type": kind, "message": message}, "request_id": "req_test"}
