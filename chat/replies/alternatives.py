"""The other model, or other connection, that a card offers. Nothing moves without its click."""

from dataclasses import replace

from chat import connections
from chat.claude.recovery.causes import MODEL_CAUSES, PASSING_CAUSES, Cause
from chat.claude.recovery.failure import Failure, Offer
from chat.claude.turns import Turn
from chat.connections import Connection
from chat.conversations import tree
from chat.database import in_thread
from chat.models import Conversation
from chat.replies import preview
from chat.replies.inputs import ReplyInputs

# Failures of the account or its server, which another connection would not have.
CONNECTION_CAUSES = (
    *PASSING_CAUSES,
    *(Cause.KEY, Cause.PERMISSION, Cause.SPEND_LIMIT, Cause.WORKSPACE, Cause.INFERENCE_GEO),
)


async def with_alternative(failure: Failure, inputs: ReplyInputs) -> Failure:
    if failure.cause in MODEL_CAUSES:
        connection = await connections.refreshed(inputs.connection)
        return await in_thread(_with_another_model, failure, inputs, connection)
    if failure.cause in CONNECTION_CAUSES:
        return await in_thread(_with_another_connection, failure, inputs)
    return failure


def out_of_use(conversation: Conversation) -> Failure:
    """Return the card for a conversation whose connection was switched off or removed."""
    usable = [each for each in connections.available() if each.is_set_up]
    failure = Failure("connection_gone" if usable else "not_set_up", [Offer.RETRY])
    for other in sorted(usable, key=lambda each: not each.equivalent(conversation.model)):
        model = other.equivalent(conversation.model) or other.default_model()
        turns = tree.turns(conversation)
        return _offering(replace(failure, offers=[]), conversation, turns, other, model.id)
    return failure


def _with_another_model(failure: Failure, inputs: ReplyInputs, connection: Connection) -> Failure:
    if inputs.model.id in (model.id for model in connection.all_models):
        is_retention = failure.cause == Cause.DATA_RETENTION
        reason = connections.NEEDS_RETENTION if is_retention else connections.UNAVAILABLE
        connection = connections.learn(connection, inputs.model.id, reason)
    if other := connection.substitute_for(inputs.model.id):
        return replace(failure, offers=[Offer.MODEL, *failure.offers], names=[other.name, other.id])
    return _with_another_connection(failure, inputs)


def _with_another_connection(failure: Failure, inputs: ReplyInputs) -> Failure:
    for other in sorted(connections.available(), key=lambda each: bool(each.known.test_failure)):
        is_real = other.is_set_up and not other.is_simulator and other.id != inputs.connection.id
        if is_real and (model := other.equivalent(inputs.model.priced_as)):
            turns = [*inputs.turns[:-1], replace(inputs.reply, connection=inputs.connection.id)]
            return _offering(failure, inputs.conversation, turns, other, model.id)
    return failure


def _offering(
    failure: Failure,
    conversation: Conversation,
    turns: list[Turn],
    other: Connection,
    model_id: str,
) -> Failure:
    label = f"{other.model(model_id).name} on {other.name}"
    losses = preview.losses_of_retrying(conversation, turns, other, model_id)
    return replace(
        failure,
        offers=[*failure.offers, Offer.MODEL],
        names=[label, other.choice(model_id)],
        detail=" ".join([f"“Retry with {label}” sends this conversation there.", *losses]),
    )
