"""Getting one answer: send, and after a refusal correct, repair or give up."""

import hashlib

from chat import connections
from chat.claude.errors import ApiError
from chat.claude.estimates import history_tokens
from chat.claude.history import History
from chat.claude.recovery import remedies
from chat.claude.recovery.causes import THINKING_CAUSES, Cause
from chat.claude.recovery.diagnosis import Diagnosis, diagnose
from chat.claude.request import Request
from chat.claude.stream import Assembly
from chat.claude.turns import Kind, Remedy
from chat.conversations import tree
from chat.database import in_thread
from chat.models import Conversation, Message, Repair
from chat.rendering import wording
from chat.replies import compaction, sandbox, storage
from chat.replies import setting as settings
from chat.replies.broadcast import Broadcast
from chat.replies.calls import Caller
from chat.replies.corrections import Lacks, adjust_options
from chat.replies.countdown import Countdown
from chat.replies.failure import Decision, Failure, Offer
from chat.replies.job import Job
from chat.replies.ladder import FOUND_BY_US, TOO_LARGE, Ladder
from chat.replies.setting import Setting, Unsendable
from chat.replies.stopping import Stopped

MOST_PAUSES = 10
REMEDY_OFFERS = (Offer.THINKING, Offer.PLAIN, Offer.ATTACHMENTS, Offer.UPLOADS)


class Answer(Countdown):
    def __init__(self, job: Job, caller: Caller, assembly: Assembly, broadcast: Broadcast) -> None:
        super().__init__(broadcast)
        self.job, self.caller, self.assembly = job, caller, assembly
        self.setting: Setting | None = None
        self.ladder = Ladder(pending=list(job.earlier.pending) if job.earlier else [])
        self.notices: list[str] = []
        self.input_tokens = 0
        self._lacks = Lacks()
        self._uploader = sandbox.Uploader(caller.stop, broadcast)
        self._compactions = 0
        self._refused: dict[bytes, Diagnosis] = {}

    @property
    def all_notices(self) -> list[str]:
        changes = self.setting.notices if self.setting else []
        return [*changes, *self._uploader.notices, *self.notices]

    async def get(self) -> None:
        """Fill the assembly. Raises `Failure`, `Stopped`, or the gate's `Refusal`."""
        setting = await self._load()
        if setting.reply.role == Message.Role.NOTE:
            if not await self._compact(setting, None, keep_recent=True):
                self.notices.append("There is nothing new to summarise.")
            return
        if setting.strips_thinking:
            self.ladder.allow(Cause.THINKING_DAMAGED, Repair.Asker.PREFERENCE)
        await self._act_on_click(setting)
        for _ in range(MOST_PAUSES + 1):
            while refusal := await self._send(setting):
                setting = await self._recover(setting, *refusal)
            if self.assembly.stop_reason != "pause_turn":
                break
            setting.reply.blocks = list(self.assembly.blocks)
            setting.reply.container = self.assembly.container

    def arrived(self) -> float | None:
        return self.broadcast.touch()

    async def accepted(self) -> None:
        assert self.setting
        self.broadcast.show_status()
        found = await self._lacks.remember(self.setting)
        found += wording.dropped_thinking(self.assembly.transformations)
        if not self.setting.options.thinking:
            found.append(wording.THINKING_OFF)
        self.notices += [notice for notice in found if notice not in self.notices]
        if self.ladder.pending or found:
            await self._record(self.setting, self.ladder.pending)
            self.ladder.pending = []

    async def _load(self) -> Setting:
        setting = await in_thread(self._read_setting)
        if setting is None:  # The server's models were never listed.
            with self.caller.stop.allowed():
                await connections.refreshed(await in_thread(connections.current))
            return await self._load()
        self.setting = setting
        return setting

    def _read_setting(self) -> Setting | None:
        connection = connections.current()
        if not connection.is_set_up:
            raise Failure("not_set_up", [Offer.RETRY])
        if connection.is_stale and not connection.all_models:
            return None
        conversation = Conversation.objects.filter(pk=self.job.conversation_id).first()
        if conversation is None or conversation.leaf_id != self.job.message_id:
            raise storage.LeaseLost
        if conversation.deleted_at:
            self.caller.stop.state = Message.State.STOPPED
        setting = settings.load(
            conversation, connection, tree.turns(conversation), self._lacks.guessed
        )
        if not conversation.model:
            conversation.model = setting.model.id
            Conversation.objects.filter(pk=conversation.pk, model="").update(
                model=conversation.model
            )
        terms = {"context": setting.reply.context, "notices": [*setting.notices, *self.notices]}
        storage.record(self.job, setting.decisions, model=setting.model.id, **terms)
        return setting

    async def _record(self, setting: Setting, decisions: list[Decision]) -> None:
        terms = {"context": setting.reply.context, "notices": self.all_notices}
        await in_thread(storage.record, self.job, decisions, **terms)
        setting.reply.remedies += [decision.remedy for decision in decisions]

    async def _act_on_click(self, setting: Setting) -> None:
        """The card holds the diagnosis, so the refused request need not be sent again."""
        offer, earlier = self.job.offer, self.job.earlier
        diagnosis = earlier.diagnosis if earlier else None
        if offer in (Offer.COMPACT, Offer.CUT):
            is_too_large = diagnosis is None or diagnosis.cause in TOO_LARGE
            await self._compact(setting, diagnosis, keep_recent=is_too_large)
        elif offer is Offer.MODEL:
            remedy = Remedy(Kind.MODEL, names=(setting.model.name,))
            self.ladder.pending.append(Decision.after(diagnosis, remedy, Repair.Asker.PERSON))
        elif offer in REMEDY_OFFERS and diagnosis:
            self.ladder.allow(diagnosis.cause, Repair.Asker.PERSON)
            if diagnosis.cause not in FOUND_BY_US:
                self.ladder.climb(diagnosis, await in_thread(setting.history, self.ladder.remedies))

    def _build(self, setting: Setting) -> tuple[History, Request | Diagnosis]:
        history = setting.history(self.ladder.remedies)
        try:
            request = setting.request(history)
        except Unsendable as unsendable:
            return history, unsendable.diagnosis
        self.input_tokens = history_tokens(history)
        # Encoding a long history is slow, so it happens here, off the event loop.
        payload = request.payload
        known = self._refused and self._refused.get(_identity(payload, request.betas))
        return history, known or request

    async def _send(self, setting: Setting) -> tuple[Diagnosis, History] | None:
        history, request = await in_thread(self._build, setting)
        if isinstance(request, Diagnosis):
            return request, history
        if not setting.reply.blocks and await self._uploader.fill(setting, history):
            await self._record(setting, [])
            return await self._send(setting)
        try:
            await self.caller.call(
                setting.connection,
                request,
                self.assembly,
                self,
                purpose="reply",
                input_tokens=self.input_tokens,
            )
        except Stopped:
            if self.assembly.started:  # The API took the request, though no word has come yet.
                await self.accepted()
            raise
        except ApiError as error:
            diagnosis = await in_thread(self._note_refusal, request, error, history)
            if not self.assembly.response_has_content:
                self.assembly.expect_response()
                self.broadcast.restart()
            if self.assembly.blocks and not self._is_lost_sandbox(diagnosis, history):
                detail = wording.headline(diagnosis.cause)
                raise Failure("cut", [Offer.CONTINUE, Offer.RETRY], diagnosis, detail) from None
            return diagnosis, history
        return None

    def _note_refusal(self, request: Request, error: ApiError, history: History) -> Diagnosis:
        diagnosis = remedies.placed(diagnose(error), history)
        self._refused[_identity(request.payload, request.betas)] = diagnosis
        return diagnosis

    def _is_lost_sandbox(self, diagnosis: Diagnosis, history: History) -> bool:
        is_whole = not self.assembly.response_has_content
        return is_whole and diagnosis.cause is Cause.CONTAINER and bool(history.container)

    async def _recover(self, setting: Setting, diagnosis: Diagnosis, history: History) -> Setting:
        """Change something for the next send, or raise the failure."""
        if self._lacks.guess(diagnosis):
            return await self._load()
        if not diagnosis.lack:
            self.notices += await self._lacks.remember(setting)
        if adjust_options(setting, diagnosis):
            return setting
        if diagnosis.cause is Cause.CONTAINER:
            setting.reply.container = self.assembly.container = ""  # A paused turn's own.
        if await in_thread(self.ladder.climb, diagnosis, history):
            if diagnosis.cause in THINKING_CAUSES:
                self.broadcast.show_status("The API refused earlier thinking. Retrying without it…")
            return setting
        is_still_too_large = diagnosis.cause in TOO_LARGE and self._compactions == 1
        if is_still_too_large and await self._compact(setting, diagnosis, keep_recent=False):
            return setting
        failure = await in_thread(self.ladder.give_up, diagnosis, history)
        if diagnosis.cause is Cause.MODEL:
            await self._offer_another_model(setting, failure)
        raise failure

    async def _offer_another_model(self, setting: Setting, failure: Failure) -> None:
        with self.caller.stop.allowed():
            connection = await connections.refreshed(setting.connection)
        other = connection.default_model(other_than=setting.model.id)
        if other.id != setting.model.id:
            failure.offers, failure.names = [Offer.MODEL, *failure.offers], [other.name, other.id]

    async def _compact(
        self, setting: Setting, diagnosis: Diagnosis | None, *, keep_recent: bool
    ) -> bool:
        """Stored at once, unlike other remedies: it was paid for, and holds whatever follows."""
        self._compactions += 1
        position = setting.reply.position
        history = await in_thread(compaction.history_to_compact, setting, self.ladder.remedies)
        window = (diagnosis and diagnosis.token_limit) or setting.model.context_window
        last = await in_thread(compaction.boundary, history, window, keep_recent=keep_recent)
        if last is None:
            return False
        last, summary = min(last, position - 1), ""
        if self.job.offer is not Offer.CUT:
            summariser = compaction.Summariser(setting, self.caller, self.broadcast, window)
            summary = await summariser.summarise(history, last)
            self.notices += summariser.notices
        remedy = await in_thread(compaction.remedy, history, last, position, summary)
        await self._record(setting, [Decision.after(diagnosis, remedy, Repair.Asker.PERSON)])
        self.input_tokens = await in_thread(
            lambda: history_tokens(compaction.history_to_compact(setting))
        )
        self.broadcast.show_status()
        return True


def _identity(payload: bytes, betas: tuple[str, ...]) -> bytes:
    return hashlib.sha256(payload).digest() + ",".join(betas).encode()
