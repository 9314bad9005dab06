"""The chat page's socket. docs/architecture.md lists its frames."""

import asyncio
import json
import logging
import time
from collections.abc import Callable, Coroutine
from importlib import import_module
from typing import Any
from uuid import UUID

from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.contrib import auth
from django.db import Error
from django.http import Http404, HttpRequest, parse_cookie

from chat import access, connections
from chat.accounts.sessions import SignIn
from chat.consumers import commands, session_watchdog
from chat.consumers.commands import COMMANDS, Answer
from chat.consumers.frames import Frame
from chat.consumers.watch import Watch
from chat.database import in_thread, work_for
from chat.events import Event, hub, user_topic
from chat.refusal import Refusal
from chat.rendering.catalog import catalog
from chat.replies.runner import runner

logger = logging.getLogger(__name__)

SIGNED_OUT = 4401
SESSION_CHECK_INTERVAL = 60
FRAMES_PER_SECOND = 20
FRAME_BURST = 200


class PageConsumer(AsyncWebsocketConsumer):
    user_id: int | None = None
    watch: Watch | None = None

    async def dispatch(self, message: dict[str, Any]) -> None:
        # Channels would hop to a thread first, to tidy a database connection that we never use.
        await getattr(self, message["type"].replace(".", "_"))(message)

    async def connect(self) -> None:
        self._headers = {k.decode("latin-1"): v.decode("latin-1") for k, v in self.scope["headers"]}
        self.user_id = await in_thread(self._signed_in) if self._is_from_our_page() else None
        if self.user_id is None:
            await self.close()
            return
        await runner.start()
        work_for(self.user_id)
        self._tasks: set[asyncio.Task[None]] = set()
        self._allowance = float(FRAME_BURST)
        self._heard_at = self._checked_at = time.monotonic()
        self._send_text = self._text_sender()
        hub.subscribe(user_topic(self.user_id), self._hear)
        session_watchdog.present[self] = SignIn(self.user_id, self._session_key)
        await self.accept()

    async def disconnect(self, code: int) -> None:
        self._leave()

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        frame = Frame(text_data)
        try:
            self._spend_allowance()
            if self._heard_at - self._checked_at > SESSION_CHECK_INTERVAL:
                await self._check_session()
            if self.user_id is None:
                return
            answer = {"type": "done", **(await self._obey(self.user_id, frame) or {})}
        except Refusal as refusal:
            answer = {"type": "refused", "reason": str(refusal)}
        except Http404:
            answer = {"type": "refused", "reason": "That conversation or file was not found."}
        except (Error, OSError):
            logger.exception("A command could not be stored")
            reason = "That was not saved: the server’s database or disk is failing."
            answer = {"type": "refused", "reason": reason}
        except Exception:
            # Closing instead would have the page send the same frame again, for ever.
            logger.exception("A command failed")
            answer = {"type": "refused", "reason": "Something went wrong on the server."}
        self._send({**answer, "id": frame.id})

    async def _obey(self, user_id: int, frame: Frame) -> Answer:
        match kind := frame.get("type", str):
            case "ping":
                pass
            case "watch":
                conversation_id = frame.get("conversation", UUID)
                view = (frame.optional("first", int), frame.stamps())
                await in_thread(access.conversation, user_id, conversation_id)
                watch = self._watch(conversation_id)
                watch.show(*view)
                watch.ask_for_snapshot()
            case "snapshot":
                if self.watch:
                    self.watch.ask_for_snapshot()
            case "catalog":
                self._spawn(self._send_catalog())
            case _ if kind in COMMANDS:
                answer = await in_thread(commands.run, user_id, frame)
                if kind == "send" and answer and not frame.optional("conversation", UUID):
                    self._watch(UUID(answer["conversation"])).show(None, {})
                return answer
            case _:
                raise Refusal("The server does not know that request.")
        return None

    def _watch(self, conversation_id: UUID) -> Watch:
        if self.user_id is None:
            raise Refusal("You are signed out.")
        if self.watch:
            self.watch.close()
        self.watch = Watch(self.user_id, conversation_id, self._send_text)
        return self.watch

    async def _send_catalog(self) -> None:
        """Send the models on offer.

        The page does not wait for a server that has not listed its models yet.
        """
        assert self.user_id
        await connections.refresh_all(only_stale=True)
        available = await in_thread(connections.available)
        self._send({"type": "catalog", **await in_thread(catalog, available, self.user_id)})

    def _hear(self, event: Event) -> None:
        if event.kind in ("list", "missed"):
            self._send({"type": "list"})
        if event.kind != "list":
            self._spawn(self._check_session())

    def _is_from_our_page(self) -> bool:
        """Whether one of this site's own pages opened the socket.

        Cookies ignore ports, so the whole origin must match, not just its host name.
        """
        origin = self._headers.get("origin", "")
        is_this_host = origin.partition("://")[2] == self._headers.get("host")
        return is_this_host or origin in settings.CSRF_TRUSTED_ORIGINS

    @property
    def _session_key(self) -> str:
        return parse_cookie(self._headers.get("cookie", "")).get(settings.SESSION_COOKIE_NAME, "")

    def _signed_in(self) -> int | None:
        request = HttpRequest()
        request.session = import_module(settings.SESSION_ENGINE).SessionStore(self._session_key)
        user = auth.get_user(request)
        return user.pk if user.is_active else None

    async def _check_session(self) -> None:
        self._checked_at = time.monotonic()
        if await in_thread(self._signed_in) is None:
            await self.close(SIGNED_OUT)
            self._leave()

    def _spend_allowance(self) -> None:
        now = time.monotonic()
        earned = (now - self._heard_at) * FRAMES_PER_SECOND
        self._allowance, self._heard_at = min(self._allowance + earned, FRAME_BURST), now
        if self._allowance < 1:
            raise Refusal("Too many requests at once. Wait a moment and try again.")
        self._allowance -= 1

    def _send(self, frame: dict[str, Any]) -> None:
        self._send_text(json.dumps(frame))

    def _text_sender(self) -> Callable[[str], None]:
        """Return a plain function that sends a text to the page.

        Events cannot await, so their frames go through a queue.
        """
        outgoing: asyncio.Queue[str] = asyncio.Queue()

        async def write() -> None:
            while True:
                await self.send(await outgoing.get())

        self._spawn(write())
        return outgoing.put_nowait

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _leave(self) -> None:
        if self.user_id is None:
            return
        hub.unsubscribe(user_topic(self.user_id), self._hear)
        session_watchdog.present.pop(self, None)
        self.user_id = None
        if self.watch:
            self.watch.close()
        for task in self._tasks - {asyncio.current_task()}:
            task.cancel()
