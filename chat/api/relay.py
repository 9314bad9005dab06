"""One client's call: through the exchange, and back to the client as its bytes arrive."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, AsyncIterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from chat.api import rules
from chat.api.bearer import Bearer
from chat.api.body import Body, max_tokens
from chat.api.errors import body_of
from chat.api.http import EVENT_STREAM, JSON, Http
from chat.api.mending import Mending
from chat.api.repairs import Repairs
from chat.claude import exchange
from chat.claude.assembly import Assembly
from chat.claude.providers import Chunk, Provider
from chat.claude.recovery.failure import Failure
from chat.claude.request import Request
from chat.claude.transcripts.live import summary
from chat.connections import Connection, client_for
from chat.database import in_thread
from chat.json_fields import record, text
from chat.models import ClientRepair
from chat.replies.meter import Meter
from chat.replies.stopping import StopSignal
from chat.usage.gate import Terms, check_models

if TYPE_CHECKING:
    from chat.claude.providers.messages import MessagesProvider

MOST_IN_HEADER = 5  # Repairs. Proxies refuse long headers.
CAN_MEND = "Threadmend can mend this conversation. Allow it at this link, then send again:"
CANNOT_MEND = "Threadmend tried its repairs, and none helped:"


async def create_message(http: Http, bearer: Bearer, body: Body) -> None:
    max_tokens(body.fields)
    relay = await Relay.prepare(http, bearer, body)
    meter = Meter(bearer.connection, bearer.user_id, None, "api", relay.stop, terms=relay.terms)
    await relay.run(await client_for(bearer.connection.endpoint), meter)


async def count_tokens(http: Http, bearer: Bearer, body: Body) -> None:
    """The API checks a history here too, so counting needs the same repairs as sending."""
    check_models(bearer.connection, body.fields["model"])
    relay = await Relay.prepare(http, bearer, body)
    counting = Counting(await client_for(bearer.connection.endpoint))
    await relay.run(counting, counting)


@dataclass(frozen=True)
class Counting:
    """The provider and the meter for a count of tokens, which comes whole and costs nothing."""

    provider: "MessagesProvider"

    async def stream(self, request: Request) -> AsyncGenerator[Chunk, None]:
        data, headers = await self.provider.count_tokens(request)
        yield Chunk(data, [{"type": "message_stop"}], headers)

    @contextlib.asynccontextmanager
    async def call(self, request: Request, tokens: int, response: Assembly) -> AsyncIterator[None]:
        yield


class Relay:
    def __init__(
        self,
        http: Http,
        bearer: Bearer,
        body: Body,
        repairs: Repairs,
        terms: Terms,
        owned: set[str],
    ) -> None:
        self._http, self._bearer, self._repairs = http, bearer, repairs
        self.terms, self.stop = terms, StopSignal()
        request = _request(http, bearer.connection, body)
        self._mending = Mending(body, request, repairs, bearer.strips_thinking, owned)
        self._response = Assembly()
        self._made: set[str] = set()  # Ids at the API that are stored as this person's.

    @classmethod
    async def prepare(cls, http: Http, bearer: Bearer, body: Body) -> "Relay":
        repairs = Repairs(bearer, http.client, body.fields["messages"])

        def look_up() -> tuple[Terms, set[str], bool]:
            terms = rules.check(bearer, body)
            return terms, rules.owned_among(bearer.user_id, body.remote_ids), repairs.load()

        terms, owned, has_rows = await in_thread(look_up)
        if has_rows:
            await asyncio.to_thread(repairs.match)
        return cls(http, bearer, body, repairs, terms, owned)

    async def run(self, provider: Provider, meter: exchange.Meter) -> None:
        """Raises the gate's `Barred`, or `Stopped` when the client hangs up."""
        watching = asyncio.create_task(self._stop_on_hang_up())
        policy = exchange.Policy(waits=False, recovery=self._mending)
        steps = exchange.exchange(self._mending, provider, policy, meter)
        try:
            try:
                with self.stop.allowed():
                    async with contextlib.aclosing(steps):
                        await self._pass_on(steps)
            finally:
                watching.cancel()
                await self._keep_what_was_made()
                if dropped := self._response.transformations:
                    sent = self._mending.sent["messages"]
                    await in_thread(self._repairs.note_dropped, dropped, sent)
        except Failure:
            await self._fail()
        else:
            await self._http.end()  # Only now, so that the next call finds this one settled.

    async def _stop_on_hang_up(self) -> None:
        await self._http.hang_up()
        self.stop.request("stopped")

    async def _pass_on(self, steps: AsyncIterator[exchange.Step]) -> None:
        # Bytes are held until they make an event, since an error in its place may yet be mended.
        held = bytearray()
        async for step in steps:
            if not isinstance(step, exchange.Progress):
                held = bytearray() if isinstance(step, exchange.Repaired) else held
                continue
            self._response, chunk = step
            data = chunk.data
            if not self._mending.is_answered:
                held += data
                if not chunk.events:
                    continue
                data = bytes(held)
                await self._begin(chunk, is_stream=not data.lstrip().startswith(b"{"))
            if self._response.ended:  # The client may name them as soon as it has read this.
                await self._keep_what_was_made()
            await self._http.write(data)

    async def _begin(self, chunk: Chunk, *, is_stream: bool) -> None:
        self._mending.is_answered = True
        with self.stop.deferred():
            if attempts := self._mending.attempts:
                await in_thread(self._repairs.keep, attempts)
            if self._mending.sent.get("thread"):  # The API holds a thread under its message's id.
                ids = [text(record(event, "message").get("id")) for event in chunk.events]
                await in_thread(rules.remember_owner, self._bearer.user_id, filter(None, ids))
        kind = EVENT_STREAM if is_stream else JSON
        await self._http.begin(200, kind, chunk.headers, self._left_out())

    async def _keep_what_was_made(self) -> None:
        if new := rules.made_by(self._response) - self._made:
            self._made |= new
            with self.stop.deferred():
                await in_thread(rules.remember_owner, self._bearer.user_id, new)

    def _left_out(self) -> str:
        return ", ".join(
            f"{summary(row.edits)} ({self._link(row)})"
            for row in self._repairs.applied[-MOST_IN_HEADER:]
        )

    def _link(self, row: ClientRepair) -> str:
        return self._http.site_url + row.get_absolute_url()

    async def _fail(self) -> None:
        mending, error, addition = self._mending, self._mending.error, ""
        assert error
        if mending.is_answered:
            # The API's own error event has been passed on, perhaps without the line that ends it.
            ours = b"\n\nevent: error\ndata: %s\n\n" % body_of(error)
            return await self._http.end(b"\n" if error.status == 200 else ours)
        if mending.wanted:
            card = await in_thread(self._repairs.ask, mending.wanted)
            addition = f"{CAN_MEND} {self._link(card)}"
        elif mending.exhausted:
            await in_thread(self._repairs.fail, mending.exhausted)
            addition = f"{CANNOT_MEND} {self._link(mending.exhausted)}"
        return await self._http.fail(error, addition, self._left_out())


def _request(http: Http, connection: Connection, body: Body) -> Request:
    """A cloud knows Anthropic's models by ids of its own, which clients need not know."""
    version, betas = http.version_and_betas()
    model_id = body.fields["model"]
    is_cloud = connection.endpoint.platform.is_cloud
    is_foreign = is_cloud and all(model.id != model_id for model in connection.all_models)
    if is_foreign and (model := connection.equivalent(model_id)):
        return Request(body.fields | {"model": model.id}, betas, version)
    return Request(body.fields, betas, version, body.raw)
