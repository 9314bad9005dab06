"""The smallest remedy for a diagnosis. The chat and `transcripts` both ask here.

Thinking blocks form a chain: the oldest, the newest or all may be left out, never one in the
middle. And any change to a turn invalidates the thinking that was made after it.
"""

import re
from dataclasses import replace
from typing import NamedTuple

from chat.claude.as_text import plain_text
from chat.claude.blocks import ATTACHMENT, Block, is_thinking, text_block
from chat.claude.estimates import sent_bytes
from chat.claude.history import Entry, History
from chat.claude.recovery.causes import Cause
from chat.claude.recovery.diagnosis import Diagnosis
from chat.claude.tools import is_mcp_tool, uses_sandbox
from chat.claude.turns import Kind, Remedy

KIND_FOR_CAUSE = {
    Cause.THINKING_PREFIX: Kind.THINKING,
    Cause.THINKING_DAMAGED: Kind.THINKING,
    Cause.UNPLACED: Kind.THINKING,
    Cause.MALFORMED_TURN: Kind.PLAIN,
    Cause.SEARCH_RESULTS: Kind.PLAIN,
    Cause.TOOL_CHANGE: Kind.TOOL_LIST,
    Cause.TOOL_SERVER: Kind.TOOL_LIST,  # A fresh list no longer declares the connector.
    Cause.TOOL_DEFINITION: Kind.TOOLS,
    Cause.ATTACHMENT: Kind.ATTACHMENTS,
    Cause.MISSING_ATTACHMENT: Kind.ATTACHMENTS,
    Cause.UNREADABLE_ATTACHMENT: Kind.ATTACHMENTS,
    Cause.TOO_MANY_BYTES: Kind.ATTACHMENTS,
    Cause.TOO_MANY_TOKENS: Kind.ATTACHMENTS,
    Cause.SANDBOX_FILE: Kind.UPLOADS,
}
VAGUE = (Cause.UNPLACED, Cause.MALFORMED_TURN, Cause.PARAMETER, Cause.TOOL_SERVER)

ABOUT_A_DEFINITION = (
    r"input_?schema|json schema|schema (for|of|is|keyword)|function_declarations"
    r"|\btools[.\[/]\d+\]?[./](custom|function|name|description)|available_tools_limit"
)


class SentFile(NamedTuple):
    """A file in a request: one of our attachments, or another client's image or document."""

    position: int
    place: int  # The index of its block in the message.
    kind: str
    size: int
    block: Block


def placed(diagnosis: Diagnosis, history: History) -> Diagnosis:
    """Return the diagnosis with a vague cause settled by the block that the error points at."""
    cause, words = diagnosis.cause, diagnosis.message
    if _means_mcp_definition(diagnosis, history):
        return Diagnosis(
            Cause.TOOL_DEFINITION, words, diagnosis.status, diagnosis.request_id, diagnosis.paths
        )
    if cause is Cause.ATTACHMENT and _means_result_image(diagnosis, history):
        return replace(diagnosis, cause=Cause.MALFORMED_TURN)  # As plain text, it has none.
    if cause in (Cause.UNPLACED, Cause.UNEXPECTED, Cause.PERMISSION):
        if history.container and (history.container in words or "container" in words.lower()):
            return replace(diagnosis, cause=Cause.CONTAINER)
        if any(file_id in words for file_id in history.uploads.values()):
            return replace(diagnosis, cause=Cause.SANDBOX_FILE)
    if cause in VAGUE and not diagnosis.unsupported and _names_tool_change(diagnosis, history):
        return replace(diagnosis, cause=Cause.TOOL_CHANGE)
    index = diagnosis.paths[0][1] if diagnosis.paths else None
    is_open = cause in (Cause.UNPLACED, Cause.ATTACHMENT)
    # Sending a prompt as plain text would leave its files as they are.
    is_malformed_block = cause is Cause.MALFORMED_TURN and index is not None
    if (is_open or is_malformed_block) and _named_files(diagnosis, history, _attachments(history)):
        return replace(diagnosis, cause=Cause.ATTACHMENT)
    if is_open and index is not None:
        blocks = (b for e in _named(diagnosis, history) for b in e.content[index : index + 1])
        if any(not is_thinking(block) and block.get("type") != "text" for block in blocks):
            return replace(diagnosis, cause=Cause.MALFORMED_TURN)
    return diagnosis


def propose(diagnosis: Diagnosis, history: History, tried: int = 0) -> Remedy | None:
    """The next rung of the ladder, after `tried` remedies of its kind, or None at the top.

    `history` is the one that was refused. A remedy always changes it, so no body is sent twice.
    """
    match KIND_FOR_CAUSE.get(diagnosis.cause):
        case Kind.THINKING:
            return _less_thinking(diagnosis, history, tried)
        case Kind.PLAIN:
            return _plainer(diagnosis, history, tried)
        case Kind.ATTACHMENTS:
            return _fewer_files(diagnosis, history, tried)
        case Kind.TOOLS:
            return _fewer_tools(diagnosis, history, tried)
        case Kind.UPLOADS:
            return without_uploads(history)
        case Kind.TOOL_LIST if history.tool_changes():
            remedy = changing(history, Kind.TOOL_LIST, 0, history.position - 1)
            return replace(remedy, turns=(0, history.position))
    return None


def without_thinking(history: History, first: int = 0, last: int | None = None) -> Remedy | None:
    """Leave out the thinking between two positions, if any is being sent there."""
    last = history.position if last is None else last
    count = sum(n for at, n in history.thinking_counts().items() if first <= at <= last)
    # Of the reply under way, only the rounds so far go. What it thinks from here on is valid.
    rounds = history.rounds if last >= history.position else 0
    span = (first, min(last, history.position - 1))
    return Remedy(Kind.THINKING, span, rounds=rounds, thinking_blocks=count) if count else None


def without_uploads(history: History) -> Remedy | None:
    if not history.uploads:
        return None
    first = next(filter(_has_upload, history.entries), history.entries[0]).position
    return changing(history, Kind.UPLOADS, first, history.position - 1)


def without_container(history: History) -> Remedy | None:
    return Remedy(Kind.CONTAINER, turns=(0, history.position - 1)) if history.container else None


def without_sandbox_state(history: History) -> Remedy | None:
    """Leave out what the API must restore before it can answer, if the request names any."""
    uses_container = any(map(uses_sandbox, history.active_tools))
    return (without_container(history) if uses_container else None) or without_uploads(history)


def changing(history: History, kind: Kind, first: int, last: int) -> Remedy:
    """A remedy that alters some turns, and so retires the thinking from there to the end."""
    retired = without_thinking(history, first)
    return Remedy(
        kind,
        turns=(first, min(last, history.position - 1)),
        thinking=(first, history.position - 1),
        rounds=history.rounds,
        thinking_blocks=retired.thinking_blocks if retired else 0,
    )


def _less_thinking(diagnosis: Diagnosis, history: History, tried: int) -> Remedy | None:
    counts = history.thinking_counts()
    named = [entry.position for entry in _named(diagnosis, history) if entry.position in counts]
    if tried or not named:
        return without_thinking(history)
    newer_end = without_thinking(history, first=min(named))
    older_end = without_thinking(history, last=max(named))
    if diagnosis.cause is Cause.THINKING_PREFIX or not (newer_end and older_end):
        return newer_end
    return newer_end if newer_end.thinking_blocks < older_end.thinking_blocks else older_end


def _named(diagnosis: Diagnosis, history: History, role: str = "assistant") -> list[Entry]:
    """The messages that the error may mean: the API folds system messages away as it counts."""
    folded = [entry for entry in history.entries if entry.role != "system"]
    return [
        entries[index]
        for index, _ in diagnosis.paths[:1]
        for entries in (history.entries, folded)
        if index < len(entries) and entries[index].role == role
    ]


def _names_tool_change(diagnosis: Diagnosis, history: History) -> bool:
    """Whether the error points into a system message of ours, and at no reply that could be it."""
    announcements = _named(diagnosis, history, role="system")
    could_be_reply = diagnosis.cause is Cause.MALFORMED_TURN and any(
        map(_is_intricate, _named(diagnosis, history))
    )
    return not could_be_reply and any("tool" in b for e in announcements for b in e.content)


def _means_mcp_definition(diagnosis: Diagnosis, history: History) -> bool:
    words = diagnosis.message.lower()
    # An error about a schema quotes a stranger's words, which could pass for any of our settings.
    is_about_setting = diagnosis.unsupported and "schema" not in words
    is_refused = diagnosis.status in (400, 422) and re.search(ABOUT_A_DEFINITION, words)
    return bool(is_refused and not is_about_setting) and any(
        map(is_mcp_tool, history.declared_tools())
    )


def _fewer_tools(diagnosis: Diagnosis, history: History, tried: int) -> Remedy | None:
    """Leave out the MCP tool that the error means or, failing that, all of them."""
    top = [*history.tools, *history.deferred_tools]
    suspects = [definition for definition in history.declared_tools() if is_mcp_tool(definition)]
    meant = [each for each in suspects if re.search(rf"\b{each['name']}\b", diagnosis.message)]
    if numbered := re.search(r"\btools[.\[/](\d{1,6})", diagnosis.message):
        meant += top[int(numbered[1]) :][:1]
    for entry in _named(diagnosis, history, role="system"):
        changes = entry.content[diagnosis.paths[0][1] or 0 :][:1]
        meant += [change["tool"].get("definition") for change in changes if "tool" in change]
    chosen = [each for each in suspects if each in meant] if tried < 2 else []
    if not (names := tuple(dict.fromkeys(each["name"] for each in chosen or suspects))):
        return None
    added = (
        entry.position
        for entry in history.entries
        for block in (entry.content if entry.role == "system" else ())
        if "tool" in block and block["tool"].get("definition", block["tool"]).get("name") in names
    )
    first = 0 if any(each.get("name") in names for each in history.tools) else next(added, 0)
    return replace(changing(history, Kind.TOOLS, first, history.position - 1), names=names)


def _means_result_image(diagnosis: Diagnosis, history: History) -> bool:
    """Whether the image that was refused is in a tool's result, and is no attachment."""
    named = _named(diagnosis, history, role="user")
    entries = named if diagnosis.paths else [] if history.attachments() else history.entries
    results = (b for entry in entries for b in entry.content if b.get("type") == "tool_result")
    contents = (result["content"] for result in results if isinstance(result.get("content"), list))
    has_image = any(part.get("type") == "image" for content in contents for part in content)
    return has_image and not _named_files(diagnosis, history, _attachments(history))


def _plainer(diagnosis: Diagnosis, history: History, tried: int) -> Remedy | None:
    suspects = [entry.position for entry in history.entries if _is_intricate(entry)]
    named = [e.position for e in _named(diagnosis, history) if e.position in suspects]
    if named and not tried:
        return changing(history, Kind.PLAIN, min(named), max(named))
    return changing(history, Kind.PLAIN, suspects[0], suspects[-1]) if suspects else None


def _is_intricate(entry: Entry) -> bool:
    """Whether a message holds more than thinking and one piece of clean text."""
    if entry.role == "system":
        return False
    if entry.role == "user":
        texts = [block["text"] for block in entry.content if block.get("type") == "text"]
        return any(plain_text([text_block(text)]) != text.strip() for text in texts)
    rest = [block for block in entry.content if not is_thinking(block)]
    return rest != [text_block(plain_text(rest))]


def suspect_files(
    diagnosis: Diagnosis, history: History, files: list[SentFile], tried: int
) -> list[SentFile]:
    """Those of `files` to leave out next, after `tried` attempts that left out others."""
    if diagnosis.cause in (Cause.TOO_MANY_BYTES, Cause.TOO_MANY_TOKENS):
        return _oldest_share(files, share=(0.5, 0.8, 1)[min(tried, 2)])
    named = _named_files(diagnosis, history, files)
    if diagnosis.cause is not Cause.ATTACHMENT:
        return named  # Found by us, so the list is complete.
    alike = [file for file in files if file.kind == diagnosis.file_kind] or files
    if tried >= (2 if diagnosis.paths else 1):
        return alike
    # Older files were accepted once, so an error that names none most likely means the newest.
    return named or [file for file in alike if file.position == alike[-1].position]


def _attachments(history: History) -> list[SentFile]:
    return [
        SentFile(entry.position, place, block["kind"], sent_bytes(block), block)
        for entry in history.entries
        for place, block in enumerate(entry.content)
        if entry.role == "user" and block.get("type") == ATTACHMENT
    ]


def _fewer_files(diagnosis: Diagnosis, history: History, tried: int) -> Remedy | None:
    files = _attachments(history)
    chosen = [file.block for file in suspect_files(diagnosis, history, files, tried)]
    if not chosen:
        return None
    hashes = tuple(dict.fromkeys(block["sha256"] for block in chosen))
    first = min(file.position for file in files if file.block["sha256"] in hashes)
    remedy = changing(history, Kind.ATTACHMENTS, first, history.position - 1)
    return replace(remedy, files=hashes, names=tuple(dict.fromkeys(b["name"] for b in chosen)))


def _named_files(diagnosis: Diagnosis, history: History, files: list[SentFile]) -> list[SentFile]:
    return [
        file
        for path in diagnosis.paths
        for entry in _named(replace(diagnosis, paths=[path]), history, role="user")[:1]
        for file in files
        if file.position == entry.position and path[1] in (None, file.place)
    ]


def _oldest_share(files: list[SentFile], share: float) -> list[SentFile]:
    """The oldest files that make up `share` of the bytes; small ones are not worth losing."""
    total = sum(file.size for file in files)
    small = total / len(files) / 10 if files and share < 1 else 0
    chosen: list[SentFile] = []
    freed = 0
    for file in files:
        if freed < total * share and file.size >= small:
            chosen.append(file)
            freed += file.size
    return chosen


def _has_upload(entry: Entry) -> bool:
    return any(block.get("type") == "container_upload" for block in entry.content)
