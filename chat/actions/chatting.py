"""Everything that starts or stops a reply."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from uuid import UUID, uuid4

from django.db import IntegrityError, transaction
from django.db.models import F

from chat import access, events, search
from chat.actions import versions
from chat.actions.conversations import Choices, change_model, idle
from chat.claude.blocks import Block, attachments_of, text_block, well_formed
from chat.claude.recovery.failure import Failure, Offer
from chat.claude.rounds import answered_part
from chat.conversations import continuing, tree
from chat.models import Attachment, Conversation, Message, QueuedPrompt, SiteSettings
from chat.refusal import Refusal
from chat.replies import leases, moving, titles, turns
from chat.replies.runner import runner

LONGEST_PROMPT = 500_000  # Characters.
MOST_FILES = 50
MOST_QUEUED = 20
MOST_RUNNING = 20  # For each person, on each server process.


@dataclass(frozen=True)
class Prompt:
    send_id: UUID
    text: str
    files: Sequence[UUID] = ()


@dataclass(frozen=True)
class NewChat:
    choices: Choices
    project_id: UUID | None = None
    is_temporary: bool = False


def send(user_id: int, target: UUID | NewChat, prompt: Prompt) -> UUID:
    """Store a prompt and start its reply, or queue it behind a running one.

    Returns the conversation's id. Sending the same `send_id` again changes nothing.
    """
    try:
        with transaction.atomic():
            return _send(user_id, target, prompt)
    except IntegrityError:  # The constraint on `send_id` finds repeats, at no cost to the rest.
        if earlier := _already_sent(user_id, prompt.send_id):
            return earlier
        raise Refusal("That message could not be stored. Please send it again.") from None


def _send(user_id: int, target: UUID | NewChat, prompt: Prompt) -> UUID:
    existing = access.conversation(user_id, target, lock=True) if isinstance(target, UUID) else None
    files = access.attachments(user_id, prompt.files) if prompt.files else []
    blocks = _blocks(prompt.text, [file.as_block() for file in files])
    if isinstance(target, NewChat):
        existing = _create(user_id, target, blocks)
    assert existing
    last = tree.leaf(existing)
    if last and last.state == Message.State.RUNNING:
        if not _already_sent(user_id, prompt.send_id):
            _queue(existing, prompt.send_id, blocks, files)
    else:
        message = turns.add_prompt(existing, last, prompt.send_id, blocks, files)
        check_room(user_id)
        runner.submit(turns.add_reply(existing, message))
    return existing.pk


@transaction.atomic
def edit(user_id: int, conversation_id: UUID, message_id: int, prompt: Prompt) -> None:
    """Add a version of a prompt, with the same files."""
    conversation = access.conversation(user_id, conversation_id, lock=True)
    if _already_sent(user_id, prompt.send_id):
        return
    idle(conversation)
    check_room(user_id)
    original = _message(conversation, message_id, Message.Role.USER)
    blocks = _blocks(prompt.text, attachments_of(original.blocks))
    replies = original.children.filter(role=Message.Role.ASSISTANT).defer("html")
    replaced = replies.filter(pk__in=tree.ancestry(conversation.leaf_id)).first() or replies.last()
    inherited = versions.inheritance(conversation, original, replaced)
    files = original.files.all()
    edited = turns.add_prompt(conversation, original.parent, prompt.send_id, blocks, files)
    _add_version(conversation, edited, inherited, Offer.RETRY, None)


@transaction.atomic
def regenerate(user_id: int, conversation_id: UUID, message_id: int, model: str = "") -> None:
    conversation = idle(access.conversation(user_id, conversation_id, lock=True))
    reply = _message(conversation, message_id, Message.Role.ASSISTANT)
    if model:
        change_model(conversation, model)
    _answer_again(conversation, reply, Offer.RETRY, None)


@transaction.atomic
def retry(user_id: int, conversation_id: UUID, message_id: int, offer: Offer) -> None:
    """Do what a button on the last reply says."""
    conversation = access.conversation(user_id, conversation_id, lock=True)
    reply = access.message(conversation, message_id)
    is_unfinished = reply.failure or reply.state in (
        Message.State.STOPPED,
        Message.State.INTERRUPTED,
    )
    if reply.pk != conversation.leaf_id or not is_unfinished:
        return None  # A second click, or one from a tab that was behind: it has been dealt with.
    failure = Failure.from_json(reply.failure) if reply.failure else None
    if offer not in (Offer.RETRY, Offer.COMPACT) and not (failure and offer in failure.offers):
        raise Refusal("That is not one of the ways on from here.")
    if failure and offer is Offer.MODEL:
        change_model(conversation, failure.names[1])
    failure = _still_true(failure, conversation, reply)
    if reply.is_imported or not answered_part(reply.blocks):
        return _answer_again(conversation, reply, offer, failure)
    check_room(user_id)
    # Only a turn that has ended can be summarised, or taken to another connection.
    if offer in (Offer.COMPACT, Offer.CUT) or moving.has_left(conversation, reply):
        go_on = [text_block(continuing.CONTINUE)]
        prompt = turns.add_prompt(conversation, reply, uuid4(), go_on, [])
        return runner.submit(turns.add_reply(conversation, prompt, offer=offer))
    return runner.submit(turns.resume(conversation, reply, offer, failure))


@transaction.atomic
def carry_on(user_id: int, conversation_id: UUID, message_id: int, send_id: UUID) -> None:
    """Ask for the rest of a cut reply, also if other turns or a summary have followed it."""
    conversation = access.conversation(user_id, conversation_id, lock=True)
    reply = access.message(conversation, message_id)
    is_last = reply.pk == conversation.leaf_id
    if not is_last:
        is_on_branch = tree.ancestry(conversation.leaf_id).filter(pk=reply.pk).exists()
        if not (is_on_branch and continuing.can_continue_later(reply)):
            return  # A second click, or one from a tab that was behind.
        idle(conversation)
        Message.objects.filter(pk=reply.pk).update(revision=F("revision") + 1)  # The button goes.
    _send(user_id, conversation_id, Prompt(send_id, continuing.prompt_for(reply, is_last=is_last)))


@transaction.atomic
def compact(user_id: int, conversation_id: UUID) -> None:
    conversation = idle(access.conversation(user_id, conversation_id, lock=True))
    last = tree.leaf(conversation)
    if last is None:
        raise Refusal("There is nothing to summarise yet.")
    is_unfinished_note = last.role == Message.Role.NOTE and last.state != Message.State.DONE
    # After a failure the prompt still waits for its answer. After a Stop it does not.
    if is_unfinished_note or (last.state == Message.State.FAILED and not last.blocks):
        failure = Failure.from_json(last.failure) if last.failure else None
        _answer_again(conversation, last, Offer.COMPACT, _still_true(failure, conversation, last))
    else:
        check_room(user_id)
        note = Message.Role.NOTE
        runner.submit(turns.add_reply(conversation, last, role=note, offer=Offer.COMPACT))


def stop(user_id: int, conversation_id: UUID) -> None:
    leases.request_stop(access.conversation(user_id, conversation_id).pk)


@transaction.atomic
def cancel(user_id: int, send_id: UUID) -> UUID | None:
    """Take back a prompt that is queued or never arrived. If too late, returns where it went."""
    if conversation_id := _already_sent(user_id, send_id):
        conversation = access.conversation(user_id, conversation_id, lock=True)
        if conversation.queue.filter(send_id=send_id).delete()[0]:
            events.conversation_changed(conversation.pk)
    return _already_sent(user_id, send_id)


def _still_true(
    failure: Failure | None, conversation: Conversation, reply: Message
) -> Failure | None:
    """Drop a card's corrections after a change of model or connection.

    The new one has refused nothing, and would otherwise be remembered as lacking those settings.
    """
    is_same = reply.model == conversation.model and not moving.has_left(conversation, reply)
    return failure if is_same or not failure else replace(failure, corrections=[])


def _answer_again(
    conversation: Conversation, reply: Message, offer: Offer, failure: Failure | None
) -> None:
    check_room(conversation.owner_id)
    is_empty = not (reply.blocks or reply.is_imported or turns.may_still_arrive(reply))
    if reply.pk == conversation.leaf_id and is_empty:
        runner.submit(turns.run_again(conversation, reply, offer, failure))
    elif reply.parent:
        inherited = versions.inheritance(conversation, reply.parent, reply)
        _add_version(conversation, reply.parent, inherited, offer, failure)
    else:
        raise Refusal("This reply has no prompt to answer again.")


def _add_version(
    conversation: Conversation,
    prompt: Message,
    inherited: versions.Inheritance,
    offer: Offer,
    failure: Failure | None,
) -> None:
    offer = Offer.COMPACT if inherited.needs_summary else offer
    runner.submit(
        turns.add_reply(
            conversation, prompt, repairs=inherited.repairs, offer=offer, earlier=failure
        )
    )


def _create(user_id: int, new: NewChat, blocks: list[Block]) -> Conversation:
    conversation = Conversation(
        owner_id=user_id,
        project=access.project(user_id, new.project_id) if new.project_id else None,
        system=SiteSettings.load().system_prompt,
        title=titles.first_words(blocks),
        is_temporary=new.is_temporary,
        has_final_title=new.is_temporary,
        **new.choices.as_fields(),
    )
    conversation.save(force_insert=True)
    if not conversation.is_temporary:
        search.index_title(conversation)
    return conversation


def _queue(
    conversation: Conversation, send_id: UUID, blocks: list[Block], files: list[Attachment]
) -> None:
    if conversation.queue.count() >= MOST_QUEUED:
        raise Refusal(f"At most {MOST_QUEUED} messages can wait for a reply to end.")
    conversation.queue.create(send_id=send_id, blocks=blocks).files.add(*files)
    events.conversation_changed(conversation.pk)


def _blocks(text: str, files: list[Block]) -> list[Block]:
    if len(text) > LONGEST_PROMPT:
        raise Refusal(
            f"This message is too long: {len(text):,} characters, and the limit is "
            f"{LONGEST_PROMPT:,}. Attach it as a file instead."
        )
    if len(files) > MOST_FILES:
        raise Refusal(f"One message can carry at most {MOST_FILES} files.")
    if not (text.strip() or files):
        raise Refusal("The message is empty. Write something or attach a file.")
    return [*files, text_block(well_formed(text))] if text.strip() else files


def _already_sent(user_id: int, send_id: UUID) -> UUID | None:
    owned = {"send_id": send_id, "conversation__owner_id": user_id}
    sent = Message.objects.filter(**owned).values_list("conversation_id", flat=True)
    queued = QueuedPrompt.objects.filter(**owned).values_list("conversation_id", flat=True)
    return next(iter(sent), None) or next(iter(queued), None)


def _message(conversation: Conversation, message_id: int, role: str) -> Message:
    message = access.message(conversation, message_id)
    if message.role != role:
        raise Refusal("That cannot be done with this kind of message.")
    return message


def check_room(user_id: int) -> None:
    if runner.running_for(user_id) >= MOST_RUNNING:
        raise Refusal(f"You have {MOST_RUNNING} replies running. Wait for one of them to end.")
