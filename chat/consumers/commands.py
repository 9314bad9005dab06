"""What a page can ask for over its socket. Each runs in a thread, and calls one action."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from chat import access
from chat.actions import approving, chatting, conversations, forking, time_zones
from chat.actions.chatting import NewChat, Prompt
from chat.actions.conversations import Choices
from chat.claude.blocks import text_of
from chat.claude.recovery.failure import Offer
from chat.consumers.frames import Frame
from chat.conversations import approvals
from chat.rendering.body import reply_markdown
from chat.replies.preview import forewarning

Answer = dict[str, Any] | None


def send(user_id: int, frame: Frame) -> Answer:
    target = frame.optional("conversation", UUID) or NewChat(
        _choices(frame), frame.optional("project", UUID), bool(frame.optional("temporary", bool))
    )
    return {"conversation": str(chatting.send(user_id, target, _prompt(frame)))}


def edit(user_id: int, frame: Frame) -> None:
    chatting.edit(user_id, *_message(frame), _prompt(frame))


def regenerate(user_id: int, frame: Frame) -> None:
    chatting.regenerate(user_id, *_message(frame), frame.optional("model", str) or "")


def retry(user_id: int, frame: Frame) -> None:
    chatting.retry(user_id, *_message(frame), frame.get("offer", Offer))


def carry_on(user_id: int, frame: Frame) -> None:
    chatting.carry_on(user_id, *_message(frame), frame.get("send_id", UUID))


def approve(user_id: int, frame: Frame) -> None:
    choice = frame.get("answer", approvals.Answer)
    approving.answer(user_id, *_message(frame), frame.get("call", str), choice)


def stop(user_id: int, frame: Frame) -> None:
    chatting.stop(user_id, frame.get("conversation", UUID))


def cancel(user_id: int, frame: Frame) -> Answer:
    if conversation_id := frame.optional("conversation", UUID):  # A new chat has none yet.
        access.conversation(user_id, conversation_id)
    sent_in = chatting.cancel(user_id, frame.get("send_id", UUID))
    return {"conversation": sent_in and str(sent_in)}


def compact(user_id: int, frame: Frame) -> None:
    chatting.compact(user_id, frame.get("conversation", UUID))


def choose(user_id: int, frame: Frame) -> Answer:
    conversation_id, choices = frame.optional("conversation", UUID), _choices(frame)
    conversations.choose(user_id, conversation_id, choices)
    if conversation_id and (choices.model or choices.tools is not None):
        return {"warning": forewarning(access.conversation(user_id, conversation_id))}
    return {}


def move(user_id: int, frame: Frame) -> None:
    project_id = frame.optional("project", UUID)
    conversations.move_to_project(user_id, frame.get("conversation", UUID), project_id)


def switch(user_id: int, frame: Frame) -> Answer:
    return {"position": conversations.switch(user_id, *_message(frame))}


def fork(user_id: int, frame: Frame) -> Answer:
    return {"url": forking.fork(user_id, *_message(frame)).get_absolute_url()}


def leave_out_thinking(user_id: int, frame: Frame) -> None:
    everything = frame.get("everything", bool)
    conversations.leave_out_thinking(
        user_id, frame.get("conversation", UUID), everything=everything
    )


def markdown(user_id: int, frame: Frame) -> Answer:
    conversation_id, message_id = _message(frame)
    message = access.message(access.conversation(user_id, conversation_id), message_id)
    is_prompt = message.role == message.Role.USER
    return {
        "text": text_of(message.blocks, "\n\n") if is_prompt else reply_markdown(message.blocks)
    }


COMMANDS: dict[str, Callable[[int, Frame], Answer]] = {
    command.__name__: command
    for command in (
        send,
        edit,
        regenerate,
        retry,
        carry_on,
        approve,
        stop,
        cancel,
        compact,
        choose,
        move,
        switch,
        fork,
        leave_out_thinking,
        markdown,
    )
}


def run(user_id: int, frame: Frame) -> Answer:
    # Only a command counts: a tab that merely stays open elsewhere must not change the date.
    if zone := frame.optional("zone", str):
        time_zones.follow_browser(user_id, zone)
    return COMMANDS[frame.get("type", str)](user_id, frame)


def _message(frame: Frame) -> tuple[UUID, int]:
    return frame.get("conversation", UUID), frame.get("message", int)


def _prompt(frame: Frame) -> Prompt:
    return Prompt(
        frame.get("send_id", UUID), frame.get("text", str), frame.many("files", UUID) or ()
    )


def _choices(frame: Frame) -> Choices:
    return Choices(
        model=frame.optional("model", str),
        effort=frame.optional("effort", str),
        tools=frame.many("tools", str),
        instructions=frame.optional("instructions", str),
    )
