"""From a thread to the rows that it adds. All slow work happens here, outside any transaction."""

import json
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from chat.claude.blocks import is_thinking, storable, well_formed
from chat.claude.estimates import block_tokens, text_tokens
from chat.claude.turns import Asker, Kind
from chat.conversations.notices import notice
from chat.imports.files import FileKeeper
from chat.imports.identity import Stamp
from chat.imports.limits import LONGEST_NOTICE, MOST_NOTICES
from chat.imports.parsed import Mend, Node, Role, Thread, fingerprint
from chat.models import Attachment, Conversation, Message, Repair

MOST_TOKENS = 2**31 - 1
MOST_KEPT_TURNS = 50  # That the meter counts after a summary.


class Stored(NamedTuple):
    """A message that is already here."""

    pk: int
    position: int
    stamp: Stamp
    context_tokens: int
    is_imported: bool


@dataclass(eq=False)
class Row:
    message: Message
    parent: "Row | Stored | None"
    size: int
    files: list[Attachment] = field(default_factory=list)
    repairs: list[Repair] = field(default_factory=list)

    @property
    def pk(self) -> int:
        return self.message.pk

    @property
    def position(self) -> int:
        return self.message.position

    @property
    def context_tokens(self) -> int:
        return self.message.context_tokens


@dataclass
class Plan:
    thread: Thread
    conversation: Conversation
    is_new: bool
    added: list[Row] = field(default_factory=list)
    grown: list[Row] = field(default_factory=list)  # These take the place of a stored message.
    superseded: list[Stored] = field(default_factory=list)  # These got a longer version beside.
    leaf: Row | Stored | None = None  # None leaves the branch in view alone.

    @property
    def changes_something(self) -> bool:
        return bool(self.added or self.grown)


class Planner:
    def __init__(self, plan: Plan, stored: list[Stored], files: FileKeeper) -> None:
        self.plan = plan
        self.files = files
        self.stored = {row.stamp.identity: row for row in stored}
        # Signatures made here bind everything before them, so then nothing may be rewritten.
        self.is_carried_on = not all(row.is_imported for row in stored)
        self.hashes: dict[str, str] = {}  # Converting a document again may change its hash.
        self.opening_tokens = text_tokens(plan.conversation.system + plan.conversation.instructions)

    def fill(self) -> Plan:
        plan = self.plan
        places: dict[Node | None, Row | Stored | None] = {None: None}
        for node in plan.thread.nodes:
            places[node] = self._place(node, places[node.parent])
        if not self.is_carried_on and plan.added:
            plan.leaf = places[plan.thread.leaf]
        return plan

    def _place(self, node: Node, parent: Row | Stored | None) -> Row | Stored:
        identity = node.key if self.plan.thread.is_ours else fingerprint(node.key)
        stamp = Stamp(identity, len(json.dumps(node.blocks)), len(node.notices))
        old = self.stored.get(identity)
        if old is None:
            row = self._row(node, stamp, parent)
            self.plan.added.append(row)
            return row
        is_longer = node.role is Role.ASSISTANT and stamp.size > old.stamp.size
        if old.is_imported and is_longer and self.is_carried_on:
            row = self._row(node, stamp, parent)
            self.plan.added.append(row)
            self.plan.superseded.append(old)
            return row
        # Our own export also counts the notices that importing added.
        has_news = stamp.size == old.stamp.size and stamp.notices > old.stamp.notices
        if not self.is_carried_on and (is_longer or (has_news and not self.plan.thread.is_ours)):
            row = self._row(node, stamp, parent)
            row.message.pk, row.message.position = old.pk, old.position
            self.plan.grown.append(row)
            return row
        return old

    def _row(self, node: Node, stamp: Stamp, parent: Row | Stored | None) -> Row:
        conversation = self.plan.conversation
        message = Message(
            conversation_id=conversation.pk,
            position=parent.position + 1 if parent else 0,
            role=node.role.value,
            state=node.state or ("stopped" if node.is_unfinished else "done"),
            failure=node.failure,
            is_imported=True,
            import_key=str(stamp),
            created_at=node.time or conversation.created_at,
            model=storable(node.model[:200]),
            stop_reason=storable(node.stop_reason[:50]),
            usage=node.usage,
            blocks=node.blocks,
        )
        row = Row(message, parent, stamp.size)
        notices = node.notices[:MOST_NOTICES]
        if len(node.notices) > MOST_NOTICES:
            notices.append(f"{len(node.notices) - MOST_NOTICES:,} more notes were left out.")
        self._attach(row, node, notices)
        message.notices = [notice("quoted", text=_shortened(text)) for text in notices]
        row.repairs = [self._repair(mend, message) for mend in node.mends]
        message.context_tokens = min(self._tokens(row, node), MOST_TOKENS)
        return row

    def _attach(self, row: Row, node: Node, notices: list[str]) -> None:
        is_prompt = node.role is Role.USER
        for file in node.files:
            if attachment := self.files.keep(file, notices, is_sent=is_prompt):
                row.files.append(attachment)
                self.hashes[file.sha256] = attachment.sha256
                if file.made_as:
                    row.message.generated[file.made_as] = str(attachment.pk)
        if is_prompt and row.files:
            row.message.blocks = [*(file.as_block() for file in row.files), *node.blocks]

    def _repair(self, mend: Mend, message: Message) -> Repair:
        files = tuple(self.hashes.get(sha256, sha256) for sha256 in mend.remedy.files)
        remedy = replace(mend.remedy, files=files, summary=well_formed(mend.remedy.summary))
        return Repair(
            kind=remedy.kind,
            details=remedy.to_json(),
            cause=mend.cause,
            asked_by=mend.asked_by if mend.asked_by in list(Asker) else Asker.SITE,
            api_error=mend.api_error,
            request_id=storable(mend.request_id[:100]),
            is_carried_over=True,
            created_at=mend.time or message.created_at,
        )

    def _tokens(self, row: Row, node: Node) -> int:
        tokens = row.parent.context_tokens if row.parent else self.opening_tokens
        for remedy in (mend.remedy for mend in node.mends):
            if remedy.kind in (Kind.SUMMARY, Kind.CUT) and remedy.turns:
                last = row.parent
                for _ in range(min(row.position - 1 - remedy.turns[1], MOST_KEPT_TURNS)):
                    last = last.parent if isinstance(last, Row) else last
                kept = max(0, tokens - last.context_tokens) if last else 0
                tokens = self.opening_tokens + text_tokens(remedy.summary) + kept
        if node.role is Role.NOTE:
            return tokens
        return tokens + block_tokens(
            block for block in row.message.blocks if not is_thinking(block)
        )


def _shortened(notice: str) -> str:
    return storable(notice if len(notice) <= LONGEST_NOTICE else notice[:LONGEST_NOTICE] + "…")
