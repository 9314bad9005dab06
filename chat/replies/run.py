"""One running message: it always ends in a stored state, whatever happens on the way."""

import asyncio
import logging

from django.db import Error

from chat.claude.blocks import is_blank_text, is_thinking
from chat.claude.estimates import block_tokens, context_tokens
from chat.claude.recovery.causes import Cause
from chat.claude.stream import Assembly
from chat.database import in_thread
from chat.events import Event, hub, runner_topic, user_topic
from chat.models import Message
from chat.refusal import Refusal
from chat.replies import sandbox, turns
from chat.replies.answer import Answer
from chat.replies.broadcast import Broadcast
from chat.replies.calls import Caller
from chat.replies.failure import Failure, Offer
from chat.replies.job import Job
from chat.replies.pacing import ENDING, Pacing
from chat.replies.setting import Setting
from chat.replies.stopping import Stopped, StopSignal
from chat.replies.storage import LeaseLost, Outcome

logger = logging.getLogger(__name__)

State = Message.State
SAVE_RETRY_WAIT = 1
NOT_SAVED = (
    "This reply is not saved: the server’s database or disk is failing. "
    "It keeps trying; copy what you need, to be safe."
)


class Run:
    def __init__(self, job: Job, pacing: Pacing) -> None:
        self.job = job
        self._pacing = pacing
        self.stop = StopSignal()
        self.assembly = Assembly()
        self.broadcast = Broadcast(job, self.assembly, pacing)
        self.caller = Caller(job, self.stop)
        self.answer = Answer(job, self.caller, self.assembly, self.broadcast)
        self.is_answered = False
        self._is_unsaved = False
        self._topics = (runner_topic(job.conversation_id), user_topic(job.owner_id))
        for topic in self._topics:
            hub.subscribe(topic, self._hear)

    def _hear(self, event: Event) -> None:
        if event.kind in ("stop", "deactivated"):
            self.stop.request(State.STOPPED)
        elif event.kind == "snapshot":
            self.broadcast.snapshot()

    def report_saving(self, *, works: bool) -> None:
        if not works:
            self.broadcast.show_status(NOT_SAVED, is_alarm=True)
        elif self._is_unsaved:
            self.broadcast.show_status()
        self._is_unsaved = not works

    async def complete(self) -> Job | None:
        """Returns the job for the next queued prompt, if there is one."""
        try:
            outcome = await self._outcome()
            if outcome.state == State.DONE:
                await self._pacing.make_way(ENDING)
            while True:
                try:
                    return await in_thread(turns.end, self.job, outcome)
                except Error:
                    logger.exception("Reply %s could not be saved", self.job.message_id)
                    self.report_saving(works=False)
                    await asyncio.sleep(SAVE_RETRY_WAIT)
        finally:
            self.broadcast.close()
            for topic in self._topics:
                hub.unsubscribe(topic, self._hear)

    @property
    def untitled(self) -> Setting | None:
        """Set if this reply has given its conversation something to be named after."""
        setting = self.answer.setting
        is_due = self.is_answered and setting and not setting.conversation.has_final_title
        return setting if is_due else None

    async def _outcome(self) -> Outcome:
        state, failure = await self._answer()
        assembly, setting = self.assembly, self.answer.setting
        outcome = Outcome(
            state,
            assembly.blocks,
            model=assembly.model,
            stop_reason=assembly.stop_reason if state == State.DONE else "",
            container=assembly.container,
            context_tokens=self._context_tokens(),
            tally=self.caller.tally,
            failure=failure,
            notices=self.answer.all_notices,
        )
        if setting and state != State.INTERRUPTED:
            outcome.generated, lost = await sandbox.download(
                setting, self.job.message_id, outcome.blocks
            )
            outcome.notices += lost
        return outcome

    async def _answer(self) -> tuple[str, Failure | None]:
        try:
            await self.answer.get()
            return State.DONE, self._shortfall()
        except (Stopped, LeaseLost):
            return self.stop.state or State.INTERRUPTED, None
        except Failure as failure:
            return State.FAILED, failure
        except Refusal as refusal:
            offers = [Offer.CONTINUE] if self.assembly.blocks else [self._same_again()]
            return State.FAILED, Failure(
                "gate", offers, detail=str(refusal), pending=self.answer.ladder.pending
            )
        except Exception as error:
            logger.exception("Reply %s failed", self.job.message_id)
            cause = "storage" if isinstance(error, Error | OSError) else "internal"
            return State.FAILED, Failure(cause, [self._same_again()])

    def _same_again(self) -> Offer:
        return Offer.COMPACT if self.job.offer is Offer.COMPACT else Offer.RETRY

    def _shortfall(self) -> Failure | None:
        """A response can be a success to the API and still hold no answer."""
        assembly = self.assembly
        if not assembly.started:  # A compaction asks for no reply.
            return None
        if assembly.stop_reason == "refusal":
            detail = str(assembly.stop_details.get("explanation") or "")
            return Failure("refusal", [Offer.EDIT, Offer.RETRY], detail=detail)
        is_empty = all(is_thinking(block) or is_blank_text(block) for block in assembly.blocks)
        if is_empty and assembly.stop_reason == "model_context_window_exceeded":
            return Failure(Cause.TOO_MANY_TOKENS, [Offer.COMPACT, Offer.RETRY])
        if is_empty and assembly.stop_reason != "max_tokens":
            return Failure("empty", [Offer.RETRY])
        self.is_answered = True
        return None

    def _context_tokens(self) -> int:
        assembly = self.assembly
        if not assembly.started:
            return self.answer.input_tokens
        used_tools = any("tool_use_id" in block for block in assembly.blocks)
        if assembly.ended and not used_tools and (counted := context_tokens(assembly.usage)):
            return counted
        # With tools the API adds up the input of every round, which measures cost and not size.
        opening = context_tokens(assembly.opening_usage) or self.answer.input_tokens
        return opening + block_tokens(assembly.blocks[assembly.first_block :])
