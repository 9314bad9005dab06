"""From an error's text to a repaired transcript, by the chat's own diagnosis and ladder."""

import re
from collections.abc import Iterable
from dataclasses import replace

from chat.claude.as_text import plain_text
from chat.claude.blocks import (
    ATTACHMENT,
    Block,
    is_blank_text,
    is_thinking,
    strip_thinking_blocks,
    text_block,
)
from chat.claude.errors import ApiError
from chat.claude.history import FILE_LEFT_OUT, Entry, History
from chat.claude.recovery.causes import THINKING_CAUSES, Cause
from chat.claude.recovery.diagnosis import SERVER_FAULT, Diagnosis, diagnose
from chat.claude.recovery.remedies import KIND_FOR_CAUSE, propose, without_files
from chat.claude.replay import with_answer
from chat.claude.transcripts.faults import mend_faults
from chat.claude.transcripts.formats import FILE_TYPES
from chat.claude.transcripts.named import mend_named
from chat.claude.transcripts.transcript import Piece, Transcript, Turn
from chat.claude.turns import Kind, Remedy
from chat.json_fields import record, records, text
from chat.phrases import counted

STATUS = re.compile(r"(?:error|status|code|http)\W{1,4}([45]\d\d)\b", re.IGNORECASE)
BECAUSE = {
    Cause.THINKING_PREFIX: "is bound to a history that has since changed",
    Cause.THINKING_DAMAGED: "is damaged, or is chained to thinking that is",
}


def read_error(words: str) -> Diagnosis:
    """Tools print a status or a label before the API's answer."""
    status = STATUS.search(words[:200])
    found = diagnose(ApiError(int(status[1]) if status else 400, words.strip()))
    if not status and found.cause is Cause.UNPLACED and re.search(SERVER_FAULT, words.lower()):
        return diagnose(ApiError(500, words.strip()))
    return found


def repair(transcript: Transcript, error: Diagnosis | None, *, all_thinking: bool) -> bool:
    """Returns whether the repairs answer `error`."""
    turns = transcript.turns
    is_named = error is not None and mend_named(transcript, error)
    remedy = _propose(transcript, error) if error and not is_named else None
    # A turn with a fault in plain sight needs only that mended, not to be turned into text.
    if error and remedy and remedy.kind is not Kind.PLAIN:
        _apply(transcript, remedy, error)
    faults_before = len(transcript.findings)
    changed_from = mend_faults(transcript)
    found_faults = len(transcript.findings) > faults_before
    is_mended = found_faults and error and error.cause is Cause.MALFORMED_TURN
    if error and remedy and remedy.kind is Kind.PLAIN and not is_mended:
        _apply(transcript, remedy, error)
        mend_faults(transcript)
    if changed_from is not None:
        _strip(transcript, turns[changed_from:], "was made after something that had to change")
    if all_thinking:
        reason = "cannot be checked offline"
        _strip(transcript, turns, reason)
        _strip_pieces(transcript, transcript.pieces, reason, is_fault=False)
    cause = error.cause if error else None
    before = len(transcript.findings)
    if _is_open_without_thinking(turns):
        transcript.allow_no_thinking(is_refused=cause is Cause.THINKING_REQUIRED)
    if cause is Cause.CONTAINER:
        transcript.forget_container()
    if cause in (Cause.THINKING_REQUIRED, Cause.CONTAINER):
        return len(transcript.findings) > before
    return is_named or bool(remedy) or (found_faults and cause in KIND_FOR_CAUSE)


def still_applies(transcript: Transcript, error: Diagnosis) -> bool:
    """For an error that the file recorded, which an earlier repair may have dealt with."""
    if error.cause in THINKING_CAUSES and error.paths and error.paths[0][0] < len(transcript.turns):
        named = transcript.turns[error.paths[0][0]]
        if named.role == "assistant":
            return any(map(is_thinking, named.blocks))
    return error.cause in (*THINKING_CAUSES, Cause.ATTACHMENT) and bool(_propose(transcript, error))


def _propose(transcript: Transcript, error: Diagnosis) -> Remedy | None:
    if error.cause is Cause.TOO_MANY_TOKENS:
        return None  # That takes a summary, and so a model.
    turns = transcript.turns
    entries = [Entry(index, turn.role, _as_stored(turn)) for index, turn in enumerate(turns)]
    history = History("", len(turns), entries=entries)
    if error.cause is Cause.SANDBOX_FILE:
        named = [(at, file) for at, file in history.attachments() if file["is_remote"]]
        return without_files(history, named)
    if error.paths and not transcript.counts_plainly(*error.paths[0]):
        error = replace(error, paths=[])
    if error.cause is Cause.MALFORMED_TURN and "container_id" in error.message:
        waiting = [e.position for e in entries if any(map(_is_call_from_sandbox, e.content))]
        error = replace(error, paths=[(index, None) for index in waiting[-1:]])
    remedy = propose(error, history)
    return remedy if remedy and _is_warranted(remedy, error, turns) else None


def _is_warranted(remedy: Remedy, error: Diagnosis, turns: list[Turn]) -> bool:
    """The chat may send every reply as text, since it keeps the record. A file would lose it."""
    if error.cause is Cause.SEARCH_RESULTS:
        return any(map(_rests_on_search, turns))
    named = [(index, index) for index, _ in error.paths[:1]]
    return error.cause is not Cause.MALFORMED_TURN or remedy.turns in named


def _is_call_from_sandbox(block: Block) -> bool:
    return block.get("type") == "tool_use" and "tool_id" in record(block, "caller")


def _rests_on_search(turn: Turn) -> bool:
    lists = (block.get(name) for block in turn.blocks for name in ("content", "citations"))
    parts = (part for each in lists for part in records(each))
    return any("encrypted_content" in part or "encrypted_index" in part for part in parts)


def _as_stored(turn: Turn) -> list[Block]:
    """The ladder knows files as attachment blocks. A result that holds some counts as one."""
    stored = []
    for block in turn.blocks:
        files = _files_in(block) if turn.role == "user" else []
        sources = [record(file, "source") or file for file in files]
        if files:
            block = {
                "type": ATTACHMENT,
                "sha256": str(id(block)),
                "name": _name_of(files[0]),
                "kind": "image" if files[0]["type"] == "image" else "pdf",
                "size": sum(len(text(source.get("data"))) for source in sources) or 1,
                "is_remote": any("file_id" in source for source in sources),
            }
        elif is_blank_text(block):
            block = text_block(text(block.get("text")))
        stored.append(block)
    return stored


def _files_in(block: Block) -> list[Block]:
    return [
        each for each in (block, *records(block.get("content"))) if each.get("type") in FILE_TYPES
    ]


def _name_of(file: Block) -> str:
    return text(file.get("title")) or f"({file['type']})"


def _without_files(block: Block) -> Block:
    if block.get("type") in FILE_TYPES:
        return text_block(FILE_LEFT_OUT.format(_name_of(block)))
    if _files_in(block):
        return block | {"content": [_without_files(part) for part in records(block["content"])]}
    return block


def _apply(transcript: Transcript, remedy: Remedy, error: Diagnosis) -> None:
    if remedy.thinking:
        first, last = remedy.thinking
        is_cause = remedy.kind is Kind.THINKING
        reason = BECAUSE.get(error.cause, "may be the cause") if is_cause else "follows a change"
        pieces = [piece for turn in transcript.turns[first : last + 1] for piece in turn.pieces]
        _strip_pieces(transcript, pieces, reason, is_fault=is_cause)
    first, last = remedy.turns or (0, -1)
    files = set(remedy.files)
    for turn in transcript.turns[first : last + 1]:
        is_suspect = error.cause is not Cause.SEARCH_RESULTS or _rests_on_search(turn)
        if remedy.kind is Kind.PLAIN and turn.role == "assistant" and is_suspect:
            transcript.note(turn.where, "holds something that the API refuses. Made it plain text.")
            turn.hold(with_answer([text_block(plain_text(turn.blocks))]))
        for piece in turn.pieces if files else ():
            if piece.edit(
                lambda block: _without_files(block) if str(id(block)) in files else block
            ):
                transcript.note(
                    piece.where, "has a file that the API refuses. Put a note in its place."
                )


def _strip(transcript: Transcript, turns: list[Turn], reason: str) -> None:
    for turn in turns:
        if _strip_pieces(transcript, turn.pieces, reason, is_fault=False):
            turn.hold(with_answer(turn.blocks))


def _strip_pieces(
    transcript: Transcript, pieces: Iterable[Piece], reason: str, *, is_fault: bool
) -> int:
    total = 0
    for piece in pieces:
        if count := sum(map(is_thinking, piece.blocks)):
            (stripped,) = strip_thinking_blocks([{"content": piece.blocks}])
            piece.hold(stripped["content"])
            what = f"has thinking that {reason}. Removed {counted(count, 'block')}."
            transcript.note(piece.where, what, is_fault=is_fault)
            total += count
    return total


def _is_open_without_thinking(turns: list[Turn]) -> bool:
    opening = None
    for turn in reversed(turns):
        if turn.role == "assistant":
            if opening is None and turn is turns[-1]:
                return False
            opening = turn
        elif turn.role == "user" and not any(b.get("type") == "tool_result" for b in turn.blocks):
            break
    return opening is not None and not any(map(is_thinking, opening.blocks[:1]))
