import copy
from importlib import import_module

from anthropic.types import Message, RedactedThinkingBlock, TextBlock, ThinkingBlock
from hypothesis import given, settings
from hypothesis import strategies as st

from chat.claude import strip_thinking_blocks
from tests.support.interpreter import modules_loaded_by

THINKING = {"type": "thinking", "thinking": "Hm", "signature": "abc"}
REDACTED = {"type": "redacted_thinking", "data": "abc"}
TEXT = {"type": "text", "text": "Hi"}
CALL = {"type": "tool_use", "id": "t", "name": "thinking", "input": {"type": "thinking"}}
BLOCKS = st.lists(st.sampled_from([THINKING, REDACTED, TEXT, CALL, {}, {"type": None}, "stray"]))
MESSAGES = st.lists(
    st.fixed_dictionaries({"role": st.just("assistant"), "content": BLOCKS | st.text() | st.none()})
)


def test_it_removes_both_kinds_of_thinking_and_nothing_else():
    messages = [
        {"role": "user", "content": "thinking"},
        {"role": "assistant", "content": [THINKING, TEXT, REDACTED, CALL], "id": 7},
        {"role": "system"},
    ]
    assert strip_thinking_blocks(messages) == [
        {"role": "user", "content": "thinking"},
        {"role": "assistant", "content": [TEXT, CALL], "id": 7},
        {"role": "system"},
    ]


def test_it_leaves_an_emptied_message_to_the_request_builder():
    assert strip_thinking_blocks([{"content": [THINKING]}]) == [{"content": []}]


def test_it_takes_any_iterable():
    messages = ({"content": content} for content in [(THINKING, TEXT), iter([TEXT, REDACTED])])
    assert strip_thinking_blocks(messages) == [{"content": [TEXT]}] * 2


def test_it_takes_sdk_models_as_blocks_and_as_messages():
    blocks = [ThinkingBlock(**THINKING), RedactedThinkingBlock(**REDACTED), TextBlock(**TEXT)]
    message = Message.model_construct(role="assistant", id="msg_1", content=blocks)
    assert strip_thinking_blocks([{"content": blocks}, message]) == [
        {"content": blocks[2:]},
        {"role": "assistant", "id": "msg_1", "content": [TEXT]},
    ]
    assert len(message.content) == 3


@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(MESSAGES)
def test_it_is_idempotent_and_never_mutates_its_input(messages):
    before = copy.deepcopy(messages)
    stripped = strip_thinking_blocks(messages)
    assert messages == before
    assert stripped is not messages
    assert strip_thinking_blocks(stripped) == stripped


def test_importing_it_loads_neither_django_nor_the_sdk():
    loaded = modules_loaded_by(lambda: import_module("chat.claude").strip_thinking_blocks)
    assert not {"django", "anthropic"} & loaded
