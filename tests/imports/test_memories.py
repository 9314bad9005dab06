from chat.exports.archive import zip_chunks
from chat.models import Preferences
from tests.imports.helpers import zipped

MEMORIES = {
    "account_uuid": "a",
    "conversations_memory": "**Work context**\n\nMakes pots.\n\n---\n\nHas a cat.\0",
    "project_memories": {"p": "Fires at cone 6.", "gone": "Of a project that is not here."},
}
PROJECT = {"uuid": "p", "name": "Kiln", "prompt_template": ""}
IMPORTED = [
    ("Work context: Makes pots.", "claude.ai", None),
    ("Has a cat.", "claude.ai", None),
    ("Fires at cone 6.", "claude.ai", "Kiln"),
]


def held(user):
    return list(user.memories.values_list("text", "author", "project__name"))


def test_claude_ais_memories_come_in_once_with_their_projects_and_stay_off(bring, owner):
    export = zipped({"memories.json": [MEMORIES], "projects/p.json": PROJECT})
    report = bring(export).report
    assert all(words in report for words in ("3 memories", "not here", "switch on Memory"))
    assert "Nothing new" in bring([MEMORIES]).report
    assert held(owner) == IMPORTED
    assert not Preferences.of(owner.pk).memory


def test_our_export_carries_them(bring, owner, stranger):
    bring([MEMORIES, PROJECT])
    bring(b"".join(zip_chunks(owner.pk)), user=stranger)
    assert held(stranger) == IMPORTED


def test_of_a_teams_memories_only_the_chosen_accounts_come_in(bring, owner):
    bring([MEMORIES, {"account_uuid": "b", "conversations_memory": "Bakes."}], "--account", "b")
    assert held(owner) == [("Bakes.", "claude.ai", None)]
