"""A new conversation with one thinking error built in, to show the recovery."""

from dataclasses import dataclass

from .catalog import BY_ID
from .prefix import Prefix
from .request import ParsedRequest
from .signing import KEY, SECRET, Signer, account_of
from .thinking import Chain, sign_thinking
from .wire import Json, text_block, thinking_block

_SYSTEM = "You are a friendly guide to Threadmend. Keep your answers short and plain."
_DAMAGE = {
    "E1": "One of your earlier messages was **changed after I answered it**, so my last two "
    "thinking blocks no longer match what came before them.",
    "E2": "The **signature on my second thinking block was cut short**, as a careless database "
    "might cut it.",
    "E3": "The **thinking in this very reply was edited** after it was signed, as a tool that "
    "tidies text might edit it.",
}
_EXCHANGES = (
    (
        "What is the folded panel above each of your replies?",
        "They are asking about thinking. A plain description is enough.",
        "That is my **thinking**: the reasoning I do before I answer. Each block of it is signed, "
        "and comes back to me with every later message so that I can pick up where I left off.",
    ),
    (
        "Why is it signed?",
        "I should explain what the signature protects, without jargon.",
        "So that the API can tell that nothing was altered. A signature covers the thinking "
        "itself and, on recent models, everything that was said before it.",
    ),
    (
        "What happens if something does get altered?",
        "This is the heart of it: one bad block fails every later request.",
        "The API refuses the request. Since every new message carries the same history, it "
        "refuses all of those too, and in many chat apps the conversation is stuck for good.",
    ),
    (
        "Can you show me?",
        "I will say what is wrong with this sample, and what to press.",
        "Gladly. This sample was made with a fault in it. {damage}\n\nYour next message will be "
        "refused. Choose **Retry without thinking blocks**, and Threadmend leaves out only the "
        "thinking that has to go, tells you what that was, and carries on.",
    ),
)


@dataclass(frozen=True)
class Sample:
    system: str
    messages: list[Json]


def sample_conversation(
    error: str, *, model: str, secret: bytes = SECRET, key: str = KEY
) -> Sample:
    """Four signed exchanges and a prompt, which the simulator refuses with "E1", "E2" or "E3"."""
    if error not in _DAMAGE:
        raise ValueError(f"{error!r} is not one of {', '.join(_DAMAGE)}")
    if model not in BY_ID:
        raise ValueError(f"The simulator has no model {model!r}")
    if error == "E1" and not BY_ID[model].bound:
        raise ValueError(f"{model} does not bind its thinking to the conversation")
    request = ParsedRequest({"system": _SYSTEM}, BY_ID[model], account_of(key))
    chain, signer = Chain(Prefix(request.body)), Signer(secret)
    messages: list[Json] = []
    for prompt, summary, answer in _EXCHANGES:
        chain.prefix.add("user", text_block(prompt))
        reply = [thinking_block(summary), text_block(answer.format(damage=_DAMAGE[error]))]
        sign_thinking(reply, chain, request, signer, withhold=False)
        messages += [_prompt(prompt), {"role": "assistant", "content": reply}]

    if error == "E1":
        messages[4] = _prompt("And what happens if something does get altered, even by one word?")
    elif error == "E2":
        block = messages[3]["content"][0]
        block["signature"] = block["signature"][:-8]
    else:
        messages[7]["content"][0]["thinking"] += " (Tidied afterwards.)"
    return Sample(_SYSTEM, [*messages, _prompt("All right, here goes. Are you still there?")])


def _prompt(text: str) -> Json:
    return {"role": "user", "content": [text_block(text)]}
