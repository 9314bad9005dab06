"""The branch in view as a Messages API request that any key can send.

Search results, citations, sandboxes and MCP calls rest on encrypted fields, ids and tokens of this
site's account, so every turn goes as an imported one does: as its text and its files.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from chat import attachments, connection, tree
from chat.claude import strip_thinking_blocks
from chat.claude.blocks import ATTACHMENT, Block, text_block, well_formed
from chat.claude.catalog import Feature, Model
from chat.claude.history import FILE_LEFT_OUT, History, build_history, current_context
from chat.claude.request import Options, ReadFile, build_request
from chat.claude.turns import Context, Turn
from chat.models import Conversation

# The API takes no request that ends with a reply.
GO_ON = "Please continue."
OPTIONS = Options(thinking=False, caching=False, max_tokens=8192)


def request_chunks(conversation: Conversation) -> Iterator[str]:
    current = connection.current()
    served = current.model(conversation.model) if conversation.model else current.default_model()
    model = Model(served.id, served.name, features=frozenset({Feature.CITATIONS}))
    history = build_history(conversation.system, _turns(conversation), model)
    head = {"model": model.id, "max_tokens": min(OPTIONS.max_tokens, served.max_output)}
    system = {"system": history.system} if history.system else {}
    yield _json(head | system).removesuffix("\n}") + ',\n  "messages": ['
    read = partial(_read, conversation.owner_id)
    for index, entry in enumerate(history.entries):  # One at a time, since files are inline.
        try:
            request = build_request(History("", 1, entries=[entry]), model, OPTIONS, read)
        except FileNotFoundError:
            entry.content = [_if_readable(block, read) for block in entry.content]
            request = build_request(History("", 1, entries=[entry]), model, OPTIONS, read)
        (message,) = strip_thinking_blocks(request.body["messages"])
        yield ("," if index else "") + f"\n{_json(message)}".replace("\n", "\n    ")
    yield "\n  ]\n}\n"


def _turns(conversation: Conversation) -> list[Turn]:
    """With the instructions and project files as they now are at the top, and with no tools."""
    stored = tree.turns(conversation)
    context = current_context(stored)
    instructions = context.get("instructions", conversation.instructions)
    opening = Context(instructions=instructions, files=context.get("files", []))
    turns = [replace(turn, imported=True) for turn in stored]
    said = [turn for turn in turns if turn.role != "note"]
    if not said or said[-1].role != "user":
        turns.append(Turn(len(stored), "user", [text_block(GO_ON)]))
    return [*turns, Turn(len(stored) + 1, "assistant", [], context=opening)]


def _read(owner_id: int, file: Block) -> bytes:
    return attachments.read(owner_id, file["sha256"])


def _if_readable(block: Block, read: ReadFile) -> Block:
    try:
        if block["type"] == ATTACHMENT:
            read(block)
    except FileNotFoundError:
        return text_block(FILE_LEFT_OUT.format(block["name"]))
    return block


def _json(value: object) -> str:
    return well_formed(json.dumps(value, indent=2, ensure_ascii=False))
