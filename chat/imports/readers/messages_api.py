"""A Messages API request, or its bare list of messages. It has no ids, times or branches."""

import json

from chat.claude.blocks import is_thinking, text_block
from chat.claude.transcripts.formats import check_dialect
from chat.imports.parsed import PREVIOUS, Node, Role, Thread, fingerprint
from chat.imports.readers import content
from chat.imports.tree import shape
from chat.json_fields import Json, content_blocks, joined_text, records, text

TOOL = "the Messages API"


def read(data: Json) -> Thread:
    messages = records(data.get("messages"))
    check_dialect(messages)
    thread = Thread(TOOL, "", title=text(data.get("title")))
    instructions = [joined_text(data.get("system"))]
    for message in messages:
        blocks = content_blocks(message.get("content"))
        if message.get("role") == "system":
            instructions.append(joined_text(blocks))
            continue
        reply = Node("", PREVIOUS, Role.ASSISTANT, continues=True)
        prompt = Node("", PREVIOUS, Role.USER)
        for block in blocks:
            is_reply = message.get("role") == "assistant" or block.get("type") == "tool_result"
            if block.get("type") == "compaction" and (summary := text(block.get("content"))):
                thread.nodes.append(Node("", PREVIOUS, Role.NOTE, summary=summary))
            else:
                content.add_block(reply if is_reply else prompt, block)
        reply.model = text(message.get("model") or data.get("model"))
        is_said = prompt.blocks or prompt.files or prompt.notices
        thread.nodes += [reply, prompt] if is_said else [reply]
    thread.instructions = joined_text(instructions)
    if tools := len(records(data.get("tools"))):
        thread.left_out["Tool definitions; earlier calls are history, and never run"] = tools
    _name_by_content(shape(thread), instructions[0])
    return thread


def _name_by_content(thread: Thread, system: str) -> None:
    """So that a later dump of the same conversation, repaired or not, is known for what it is."""
    before = system
    for node in thread.nodes:
        said = [block for block in node.blocks if not is_thinking(block)]
        said = said or [text_block(node.summary)]
        files = [file.name + (file.content or b"").hex() for file in node.files]
        if node.position < 2:
            thread.key = fingerprint(before, json.dumps(said[:1]), *files[: 1 - node.position])
        before = node.key = fingerprint(before, json.dumps(said), *files)
