"""A Claude Code session. Only the lines that lead to its last one, since a summary, are sent."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any
from uuid import NAMESPACE_OID, uuid5

from chat.claude.blocks import Block, text_block
from chat.claude.replay import NO_REPLY
from chat.transfer.readers.claude_code import is_synthetic
from chat.transfer.repair.splice import dump, splice
from chat.transfer.repair.transcript import Finding, Piece, Transcript, Turn, turns_of
from chat.transfer.values import Json, counted, joined_text, key, record

LINKS = ("parentUuid", "logicalParentUuid", "leafUuid", "sourceToolAssistantUUID")
# Large, and never sent. They stay in the text of a line, and need not be held twice.
UNREAD = ("toolUseResult", "attachment", "data", "snapshot")
ENVELOPE = ("isSidechain", "timestamp", "userType", "cwd", "sessionId", "version", "gitBranch")


@dataclass(eq=False, slots=True)
class Line:
    number: int
    source: str
    fields: Json
    uuid: str = ""
    parent: str = ""  # As it will be written.
    piece: Piece | None = None
    followers: list["Line"] = field(default_factory=list)  # New lines that go right after it.

    @property
    def where(self) -> str:
        return f"line {self.number}"

    @property
    def is_emptied(self) -> bool:
        return bool(self.piece and self.piece.is_changed and not self.piece.blocks)


class Session(Transcript):
    def __init__(self, sources: list[str]) -> None:
        super().__init__()
        self.lines: list[Line] = []
        self.by_uuid: dict[str, Line] = {}  # A resumed session repeats lines; the first one counts.
        self.line_of: dict[Piece, Line] = {}
        self.line_end = "\r" if sources[0].endswith("\r") else ""
        self._read(sources)
        length = len(sources) - (not sources[-1])
        self.description = f"a Claude Code session of {counted(length, 'line')}"
        self.pieces = list(self.line_of)
        self._mend_links()
        self.chain = self._chain()
        self.after = dict(pairwise(self.chain))
        self.turns = turns_of(line.piece for line in self._sent() if line.piece)
        self._find_recorded_error()

    def _read(self, sources: list[str]) -> None:
        for number, source in enumerate(sources, 1):
            try:
                fields = record(json.loads(source)) if source.strip() else {}
            except (ValueError, RecursionError):
                self.note(f"line {number}", "is cut short, or is not JSON. Removed it.")
                if number == len(sources):
                    self.lines.append(Line(number, "", {}))  # The copy ends with a line break.
                continue
            fields.update((name, None) for name in UNREAD if name in fields)
            line = Line(
                number, source, fields, key(fields.get("uuid")), key(fields.get("parentUuid"))
            )
            self.lines.append(line)
            is_new = bool(line.uuid) and self.by_uuid.setdefault(line.uuid, line) is line
            role = fields.get("type")
            if is_new and role in ("user", "assistant") and not is_synthetic(fields):
                line.piece = Piece.of(line.where, role, record(fields, "message").get("content"))
                self.line_of[line.piece] = line

    def _main_lines(self) -> list[Line]:
        return [line for line in self.by_uuid.values() if not line.fields.get("isSidechain")]

    def _mend_links(self) -> None:
        main = self._main_lines()
        for before, line in pairwise(main):
            if line.parent and line.parent not in self.by_uuid:
                self.note(line.where, f"has lost its parent. Linked it to {before.where}.")
                line.parent = before.uuid

    def _ancestry(self, line: Line | None, first: str = "") -> list[Line]:
        found: dict[Line, None] = {}
        while line and line not in found:
            found[line] = None
            if line.uuid == first or line.fields.get("subtype") == "compact_boundary":
                break
            line = self.by_uuid.get(line.parent)
        return list(reversed(found))

    def _chain(self) -> list[Line]:
        said = [line for line in self._main_lines() if "message" in line.fields]
        chain = self._ancestry(said[-1] if said else None)
        for line in self._main_lines() if said else ():
            if line.number > said[-1].number and line.parent == chain[-1].uuid:
                chain.append(line)
        # Lines that a summary left in place keep their old parents, and are sent after it.
        segment = record(chain[0].fields, "compactMetadata", "preservedSegment") if chain else {}
        head = key(segment.get("headUuid"))
        kept = self._ancestry(self.by_uuid.get(key(segment.get("tailUuid"))), head)
        if not kept or kept[0].uuid != head or kept[-1] in chain:
            return chain
        anchors = (i for i, line in enumerate(chain) if line.uuid == segment.get("anchorUuid"))
        at = next(anchors, 1) + 1
        return [*chain[:at], *kept, *chain[at:]]

    def _sent(self) -> list[Line]:
        """Parallel calls look like forks, so lines are gathered by response and by call."""
        responses, results = defaultdict(list), defaultdict(list)
        for piece, line in self.line_of.items():
            if piece.role == "assistant":
                responses[_response_id(line)].append(line)
            for block in piece.blocks:
                if block.get("type") == "tool_result":
                    results[key(block.get("tool_use_id"))].append(line)
        on_chain = set(self.chain)
        sent: dict[Line, None] = {}
        for line in self.chain:
            if line not in sent and line.piece and line.piece.role == "assistant":
                response = responses.pop(_response_id(line), [line])
                sent.update(dict.fromkeys(response))
                for part in response:
                    for call in part.piece.blocks if part.piece else ():
                        found = results.get(key(call.get("id")), [])
                        chosen = [each for each in found if each in on_chain] or found
                        sent.update(dict.fromkeys(chosen[:1]))
            sent[line] = None
        return list(sent)

    def _find_recorded_error(self) -> None:
        for line in reversed(self.chain):
            if line.piece and line.piece.role == "assistant":
                return
            if line.fields.get("isApiErrorMessage"):
                said = joined_text(record(line.fields, "message").get("content"))
                self.recorded_error = Finding(line.where, said)
                return

    def answer(self, reply: Turn, prompt: Turn | None, results: list[Block]) -> Piece:
        piece = self._add_line(reply, "user", results)
        if prompt:
            prompt.pieces.insert(0, piece)
        return piece

    def _add_line(self, turn: Turn, role: str, blocks: list[Block]) -> Piece:
        lines = [self.line_of[piece] for piece in turn.pieces]
        linked = [line for line in lines if line in self.after or line is self.chain[-1]]
        anchor = (linked or lines)[-1]
        uuid = str(uuid5(NAMESPACE_OID, ascii((anchor.uuid, role))))
        fields = {
            "parentUuid": anchor.uuid,
            "type": role,
            "message": {"role": role, "content": []},
            "uuid": uuid,
            **{name: anchor.fields[name] for name in ENVELOPE if name in anchor.fields},
        }
        piece = Piece(anchor.where, role, blocks, is_changed=True)
        line = Line(anchor.number, dump(fields) + self.line_end, fields, uuid, anchor.uuid, piece)
        anchor.followers.append(line)
        self.by_uuid[uuid] = self.line_of[piece] = line
        if (child := self.after.get(anchor)) and child.parent == anchor.uuid:
            child.parent = uuid
        return piece

    def counts_plainly(self, index: int, block: int | None) -> bool:
        # Claude Code adds messages and blocks of its own, and we can tell only in a reply.
        if index >= len(self.turns) or self.turns[index].role != "assistant" or block is None:
            return True
        return block < len(self.turns[index].blocks)

    def allow_no_thinking(self, *, is_refused: bool) -> None:
        if is_refused:
            turns = self.turns
            last = max(
                i for i, turn in enumerate(turns) if any("tool_use_id" in b for b in turn.blocks)
            )
            results = [p for p in turns[last].pieces if any("tool_use_id" in b for b in p.blocks)]
            piece = self._add_line(Turn("user", results), "assistant", [text_block(NO_REPLY)])
            self.note(piece.where, "leaves a tool loop open without its thinking. Closed the turn.")

    def write(self) -> list[str]:
        written = []
        for line in self.lines:
            first = self.by_uuid.get(line.uuid, line)
            if not first.is_emptied:
                written.append(splice(line.source, line.fields, self._fields(line, first)))
            pending = list(line.followers)
            while pending:
                new = pending.pop(0)
                written.append(splice(new.source, new.fields, self._fields(new, new)))
                pending += new.followers
        return written

    def _fields(self, line: Line, first: Line) -> Json:
        """The same object if nothing changes. A repeated line changes as the first one does."""
        fields = line.fields
        changes: Json = {}
        for name in LINKS:
            linked = key(fields.get(name))
            is_moved = name == "parentUuid" and linked == key(first.fields.get(name))
            target = self._survivor(first.parent if is_moved else linked)
            if target != linked:
                changes[name] = target or None
        if first.piece and first.piece.is_changed:
            changes["message"] = record(fields, "message") | {"content": first.piece.blocks}
        if metadata := record(fields, "compactMetadata"):
            relinked = self._relinked(metadata)
            changes |= {"compactMetadata": relinked} if relinked != metadata else {}
        return fields | changes if changes else fields

    def _survivor(self, uuid: str) -> str:
        """The line itself or, if it is removed, its nearest ancestor that stays."""
        passed: dict[Line, None] = {}
        while (line := self.by_uuid.get(uuid)) and line.is_emptied:
            uuid = "" if line in passed else line.parent
            passed[line] = None
        for line in passed:
            line.parent = uuid  # So that a long run of removed lines is walked only once.
        return uuid

    def _relinked(self, metadata: Json) -> Json:
        changed = {}
        for name in ("preservedSegment", "preservedMessages"):
            if kept := record(metadata, name):
                changed[name] = {part: self._relinked_part(kept, part) for part in kept}
        return metadata | changed

    def _relinked_part(self, kept: Json, part: str) -> Any:
        value = kept[part]
        if isinstance(value, list):
            return [uuid for uuid in value if self._survivor(key(uuid)) == key(uuid)]
        if not isinstance(value, str) or self._survivor(value) == value:
            return value
        if part != "headUuid":
            return self._survivor(value)
        start = self.by_uuid[value].number
        later = (line for line in self._main_lines() if line.number > start and not line.is_emptied)
        return next((line.uuid for line in later), value)


def _response_id(line: Line) -> str:
    return key(record(line.fields, "message").get("id")) or line.uuid
