"""The exchange's source and its recovery, for a history that another client keeps."""

import asyncio
from dataclasses import replace

from chat.api.body import Body
from chat.api.repairs import Attempt, Repairs, State
from chat.claude.errors import ApiError
from chat.claude.exchange import Draft
from chat.claude.history import History
from chat.claude.recovery.causes import PASSING_CAUSES, THINKING_CAUSES, Cause
from chat.claude.recovery.changes import Changes
from chat.claude.recovery.diagnosis import Diagnosis, diagnose
from chat.claude.recovery.failure import Failure
from chat.claude.request import Request
from chat.claude.transcripts import live
from chat.claude.transcripts.edits import Edit, EditKind
from chat.json_fields import Json, record, text
from chat.models import ClientRepair


class Mending:
    """The client's bytes go out as they came, unless an edit or a cloud's model id applies."""

    def __init__(
        self, body: Body, request: Request, repairs: Repairs, strips_thinking: bool
    ) -> None:
        self._body, self._request, self._repairs = body, request, repairs
        self._remembered = repairs.edits
        self._strips_thinking = strips_thinking
        self.changes = Changes()  # They stay empty: edits take the place of remedies.
        self.is_answered = False  # Once the client has part of an answer, no other can be sent.
        self.sent: Json = request.body
        self.attempts: list[Attempt] = []
        self.error: ApiError | None = None  # The last one.
        self.wanted: Attempt | None = None  # The edit that a card must ask for.
        self.exhausted: ClientRepair | None = None  # The card whose edits did not help.

    @property
    def _tried(self) -> list[Edit]:
        return [attempt.edit for attempt in self.attempts]

    async def draft(self, changes: Changes) -> Draft:
        request = self._request
        if edits := [*self._remembered, *self._tried]:
            request = await asyncio.to_thread(self._edited, edits)
        self.sent = request.body
        return Draft(request, History("", 0), self._body.input_tokens)

    def _edited(self, edits: list[Edit]) -> Request:
        request = replace(self._request, body=live.apply(self._request.body, edits), raw=None)
        return replace(request, raw=request.payload)  # Encoded here, off the event loop.

    def diagnose(self, error: ApiError, history: History) -> Diagnosis:
        self.error, found = error, diagnose(error)
        container = self.sent.get("container")
        container = text(container) or text(record(container).get("id"))
        is_vague = found.cause in (Cause.UNPLACED, Cause.UNEXPECTED, Cause.PERMISSION)
        is_about_container = is_vague and container and container in found.message
        return replace(found, cause=Cause.CONTAINER) if is_about_container else found

    def correct(self, diagnosis: Diagnosis) -> bool:
        """Parameters are the client's own business."""
        return False

    def climb(self, diagnosis: Diagnosis, history: History) -> Edit | None:
        if self.is_answered or diagnosis.cause in PASSING_CAUSES:
            return None
        card = self._repairs.card_for(diagnosis.cause)
        allowed = card if card and card.state != State.WAITING else None
        edit = live.next_edit(self._request.body, diagnosis, self._tried, self._remembered)
        if edit is None:
            self.exhausted = allowed
            return None
        is_about_thinking = diagnosis.cause in THINKING_CAUSES and edit["kind"] == EditKind.THINKING
        if not (allowed or (is_about_thinking and self._strips_thinking)):
            self.wanted = Attempt(edit, diagnosis)
            return None
        self.attempts.append(Attempt(edit, diagnosis, allowed))
        return edit

    def give_up(self, diagnosis: Diagnosis, history: History) -> Failure:
        return Failure(diagnosis.cause, [], diagnosis)
