"""Every route and socket command, tried by everyone. A new one fails here until it is listed."""

from uuid import uuid4

import pytest
from django.contrib.auth.models import User
from django.core import serializers
from django.db import transaction
from django.test import Client

from chat.consumers.commands import COMMANDS
from chat.models import Attachment, Conversation, Message, Project, SavedPrompt, Share
from tests.support.tabs import Refused
from tests.trust.conftest import PRIVATE, body_of, route_names

ANYONE = {
    "account_login", "account_logout", "account_inactive", "join", "mfa_authenticate", "health",
    "account_reset_password", "account_reset_password_done", "account_reset_password_from_key",
    "account_reset_password_from_key_done", "favicon", "admin:login", "admin:logout",
    "library",
}  # fmt: skip
SIGNED_IN = {
    "tokens", "repairs", "tools", "withdraw_from_tools", "mcp_sign_in", "mcp_signed_in",
    "upload_folder", "folder_listing", "selection",
    "new_chat", "sample", "recent", "archived", "settings", "upload", "search", "projects",
    "memories", "delete_memories", "shared_artifact", "shared_artifact_part",
    "project_choices",
    "prompts", "prompt_menu", "import", "export_all", "shared", "delete_account",
    "account_reauthenticate", "account_change_password", "account_set_password", "mfa_index",
    "mfa_reauthenticate", "mfa_activate_totp", "mfa_deactivate_totp", "mfa_view_recovery_codes",
    "mfa_generate_recovery_codes", "mfa_download_recovery_codes",
}  # fmt: skip
OWNER = {
    "token", "revoke_token", "repair",
    "file_panel", "discard_file", "move", "change_project",
    "conversation", "what_claude_sees", "instructions", "rename", "shelve", "delete", "restore",
    "artifact", "artifact_part", "save_artifact", "fenced_artifact", "fenced_artifact_part",
    "share", "revoke_share", "export", "file",
    "memory", "delete_memory", "undo_memory_change",
    "reply_download",
    "passage", "project", "delete_project", "prompt", "delete_prompt",
    "share_project", "project_files", "change_project_files", "upload_to_project",
}  # fmt: skip
ADMINISTRATOR = {"connect", "metrics"} | {
    n for n in route_names() if n.startswith("admin:")
} - ANYONE


def visit(user, address):
    """The answers to a GET and a POST, neither of which leaves a trace."""
    for method in ("get", "post"):
        with transaction.atomic():
            client = Client()
            if user:
                client.force_login(user)
            response = getattr(client, method)(
                address, {"title": "Renamed"} if method == "post" else None
            )
            answer = (response.status_code, response.get("Location", ""), body_of(response))
            transaction.set_rollback(True)
        yield answer


def is_turned_away(status, location, _):
    return status in (403, 404, 405) or "/login/" in location


def test_every_route_is_listed_here():
    assert set(route_names()) == ANYONE | SIGNED_IN | OWNER | ADMINISTRATOR


def test_the_owner_gets_in_everywhere_but_the_admin(world):
    owner = world.tab.user
    for name in OWNER - {"restore"}:  # There is nothing to restore.
        assert not all(is_turned_away(*answer) for answer in visit(owner, world.addresses[name])), (
            name
        )
    for name in ADMINISTRATOR:
        assert all(is_turned_away(*answer) for answer in visit(owner, world.addresses[name])), name


@pytest.mark.parametrize("who", ["stranger", "administrator"])
def test_to_another_user_or_an_administrator_nothing_of_the_owners_exists(world, request, who):
    user = request.getfixturevalue(who)
    for name, address in world.addresses.items():
        answers = list(visit(user, address))
        assert all(status < 500 for status, _, _ in answers), name
        assert any(PRIVATE in body for _, _, body in answers) == name.startswith("shared"), name
        if name in OWNER:
            assert {status for status, _, _ in answers} - {405} == {404}, name
        elif name in ADMINISTRATOR and who == "stranger":
            assert all(is_turned_away(*answer) for answer in answers), name


@pytest.mark.parametrize("who", ["deactivated", "nobody"])
def test_someone_deactivated_or_not_signed_in_gets_nowhere(world, app, who):
    user = world.tab.user if who == "deactivated" else None
    User.objects.update(is_active=user is None)  # As if by hand, so that the session lives on.
    for name, address in world.addresses.items():
        answers = list(visit(user, address))
        assert not any(PRIVATE in body for _, _, body in answers), name
        assert name in ANYONE or all(is_turned_away(*answer) for answer in answers), name
    assert not app.open(user).is_open


def everything():
    models = (Conversation, Message, Project, Attachment, SavedPrompt, Share)
    return serializers.serialize(
        "json", [row for model in models for row in model.objects.order_by("pk")]
    )


@pytest.mark.parametrize("who", ["stranger", "administrator"])
def test_no_socket_command_reaches_the_owners_things(world, app, request, who):
    theirs = app.open(request.getfixturevalue(who)).say("A chat of my own")
    before = everything()
    fields = {
        "message": world.first.pk,
        "text": "Mine now",
        "offer": "retry",
        "call": "toolu_1",
        "answer": "once",
        "everything": True,
        "model": "x",
    }
    for command in ["watch", *COMMANDS]:
        with pytest.raises(Refused, match="not found"):
            theirs.ask(command, conversation=world.tab.id, send_id=uuid4(), **fields)
    # The owner's things, named inside a conversation that is the visitor's own.
    attempts = [
        *((name, fields) for name in ("edit", "regenerate", "retry", "switch", "fork", "markdown")),
        ("send", {"text": "Hi", "files": [world.file.pk]}),
        ("send", {"text": "Hi", "conversation": None, "project": world.project.pk}),
        ("send", {"text": "Hi", "send_id": world.tab.branch[0].send_id}),
        ("move", {"project": world.project.pk}),
    ]
    for command, named in attempts:
        with pytest.raises(Refused):
            theirs.ask(command, **{"send_id": uuid4()} | named)
    assert everything() == before
    assert PRIVATE not in "".join(theirs.raw)
