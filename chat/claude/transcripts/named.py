"""Errors that name something smaller than a turn. Only that is changed, and no turn is lost.

The chat never writes these faults, so its ladder has no rung for them.
"""

import re

from chat.claude.blocks import Block, is_blank_text, is_thinking, text_block
from chat.claude.recovery.causes import Cause
from chat.claude.recovery.diagnosis import Diagnosis
from chat.claude.transcripts.faults import with_true_media_types
from chat.claude.transcripts.formats import GO_ON
from chat.claude.transcripts.transcript import Transcript, Turn

EXTRA_FIELD = re.compile(r"content\.\d+\.(\w+)\.(?!type\b)(\w+): Extra inputs")


def mend_named(transcript: Transcript, error: Diagnosis) -> bool:
    """Returns whether the error needs no more than this and what `mend_faults` does."""
    if error.cause is Cause.ATTACHMENT and "media type" in error.message:
        blocks = (block for turn in transcript.turns for block in turn.blocks)
        return any(with_true_media_types(block) is not block for block in blocks)
    if error.cause is not Cause.MALFORMED_TURN:
        return False
    before = len(transcript.findings)
    if extra := EXTRA_FIELD.search(error.message):
        _remove_field(transcript, kind=extra[1], name=extra[2])
    elif "non-whitespace" in error.message:
        _remove_blank_text(transcript)
    elif "prefill" in error.message:
        _end_with_prompt(transcript)
    return len(transcript.findings) > before


def _remove_field(transcript: Transcript, kind: str, name: str) -> None:
    def without(block: Block) -> Block:
        if block.get("type") != kind or name not in block:
            return block
        return {field: value for field, value in block.items() if field != name}

    for piece in (piece for turn in transcript.turns for piece in turn.pieces):
        if piece.edit(without):
            transcript.note(piece.where, f"has a field, `{name}`, that is refused. Removed it.")


def _remove_blank_text(transcript: Transcript) -> None:
    for turn in transcript.turns:
        blocks = turn.blocks
        # Between two runs of thinking it stays: merged, they would count as modified.
        thinking = [index for index, block in enumerate(blocks) if is_thinking(block)]
        inside = range(thinking[0], thinking[-1]) if thinking else ()
        kept = [b for index, b in enumerate(blocks) if index in inside or not is_blank_text(b)]
        if kept and len(kept) < len(blocks):
            transcript.note(turn.where, "has a blank text block. Removed it.")
            turn.hold(kept)


def _end_with_prompt(transcript: Transcript) -> None:
    for last in transcript.turns[-1:]:
        if last.role == "assistant" and all(b.get("type") != "tool_use" for b in last.blocks):
            transcript.note(last.where, f"is a reply, and comes last. Added the prompt “{GO_ON}”")
            piece = transcript.answer(last, None, [text_block(GO_ON)])
            transcript.turns.append(Turn("user", [piece]))
