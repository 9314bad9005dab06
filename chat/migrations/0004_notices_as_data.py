"""Notices were sentences, and become a kind with its values. A card's pending remedies go flat."""

import re
from typing import Any

from django.db import migrations

WHOLE = {
    "The instructions changed. Claude has the new ones from here on.": "instructions_changed",
    "The API would go on only with thinking off for this reply.": "thinking_off",
    "There is nothing new to summarise.": "nothing_to_summarise",
    "The summary reached its length limit, so it may lack some of the turns.": "summary_unfinished",
    "Thinking here is unfinished or unsigned, so it is not sent back.": "unsigned_thinking",
    "A tool call here has no result, so it is not sent back.": "unanswered_call",
    "The first model’s thinking and open tool calls are not sent back.": "before_fallback",
    "What Claude wrote before it declined is not sent back.": "refused_reply",
}
PATTERNS = {
    "project_files_changed": r"The project’s files changed\. From here on they are: (?P<names>.*)\.",
    "tool_withdrawn": r"(?P<label>.*) is no longer available: the administrator withdrew it, or this model lacks it\.",
    "feature_refused": r"The API refused (?P<feature>web search|web fetch|code execution|MCP), so Claude was asked without it\.",
    "thinking_dropped": r"The API itself left out (?P<count>\d{1,9}) thinking blocks? that (?P<reason>.*)\.",
    "upload_failed": r"(?P<name>.*) could not be handed to the sandbox\.",
    "downloads_failed": r"(?P<count>\d{1,9}) of the files that the sandbox made could not be fetched \(at most (?P<most>50) files of (?P<megabytes>50) MB each are kept\)\.",
}
REASONS = {
    "another model made": "model_binding_mismatch",
    "another account made": "organization_binding_mismatch",
    "another person’s conversation made": "end_user_binding_mismatch",
    "the conversation no longer matches": "prefix_binding_mismatch",
}
VALUES: dict[str, Any] = {
    "names": lambda names: [] if names == "none" else names.split(", "),
    "feature": lambda words: words.lower().replace(" ", "_"),
    "reason": lambda words: REASONS.get(words, ""),
    **dict.fromkeys(["count", "most", "megabytes"], int),
}


def as_notice(sentence: str) -> dict[str, Any]:
    if sentence in WHOLE:
        return {"kind": WHOLE[sentence]}
    for kind, pattern in PATTERNS.items():
        if found := re.fullmatch(pattern, sentence):
            values = {name: VALUES.get(name, str)(text) for name, text in found.groupdict().items()}
            return {"kind": kind, **values}
    return {"kind": "quoted", "text": sentence}


def convert(apps: Any, schema_editor: Any) -> None:
    messages = apps.get_model("chat", "Message").objects
    for pk, sentences in list(messages.exclude(notices=[]).values_list("pk", "notices")):
        messages.filter(pk=pk).update(notices=[as_notice(sentence) for sentence in sentences])
    for pk, failure in list(messages.exclude(failure=None).values_list("pk", "failure")):
        pending = [decision.pop("remedy") | decision for decision in failure.get("pending", [])]
        # The cause of a cut reply or a failed summary is now worded from its diagnosis.
        is_worded = failure["cause"] in ("cut", "summary") and failure.get("diagnosis")
        changed = failure | {"pending": pending} | ({"detail": ""} if is_worded else {})
        messages.filter(pk=pk).update(failure=changed)


class Migration(migrations.Migration):
    dependencies = [("chat", "0003_connections")]
    operations = [migrations.RunPython(convert, migrations.RunPython.noop)]
