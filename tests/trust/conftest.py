import io
import zipfile
from types import SimpleNamespace

import pytest
from asgiref.sync import async_to_sync
from django.urls import get_resolver, reverse

from chat import attachments
from chat.actions import sharing
from chat.models import (
    ClientRepair,
    ConnectionSettings,
    Invitation,
    McpServer,
    McpSignIn,
    Price,
    Project,
    SavedPrompt,
    SiteSettings,
    Token,
)
from chat.simulator import Fault, Script
from tests.artifacts.helpers import create, write
from tests.support.tabs import damage

PRIVATE = "only-the-owner-may-read-this"
API_KEY = "made-up-api-key-0123456789"
HEADER = "made-up-gateway-header-0123456789"
MCP_TOKEN = "made-up-mcp-token-0123456789"


def route_names(patterns=None, namespace=""):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        if hasattr(pattern, "url_patterns"):
            inner = f"{pattern.namespace}:" if pattern.namespace else namespace
            yield from route_names(pattern.url_patterns, inner)
        elif pattern.name or not namespace:  # The admin's nameless routes only redirect.
            yield f"{namespace}{pattern.name}"


def body_of(response):
    """All of a response as text, with a zip unpacked."""

    async def gather():
        return [chunk async for chunk in response.streaming_content]

    if not response.streaming:
        data = response.content
    else:
        data = b"".join(
            async_to_sync(gather)() if response.is_async else response.streaming_content
        )
    if data.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        data = b"".join(map(archive.read, archive.namelist()))
    return data.decode(errors="replace") + str(response.headers)


@pytest.fixture
def world(app, tab, simulator, monkeypatch):
    """One person with one of everything, all of it marked private, on a site with secrets."""
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    connection = ConnectionSettings.objects.create(
        api_key=API_KEY, base_url=simulator.url, extra_headers=f"X-Team: {HEADER}"
    )
    server = McpServer.objects.create(name="wiki", url=f"{simulator.url}/mcp", token=MCP_TOKEN)
    McpSignIn.objects.create(user=tab.user, server=server, access_token=MCP_TOKEN)
    tab.user.tool_grants.create(label=PRIVATE)
    owner = tab.user
    file = attachments.store(owner.pk, f"{PRIVATE}.txt", PRIVATE.encode())
    project = Project.objects.create(owner=owner, name=PRIVATE, instructions=PRIVATE)
    project.files.add(file)
    prompt = SavedPrompt.objects.create(owner=owner, name=PRIVATE, text=PRIVATE)

    simulator.script(
        Script(text=f"```html\n<p>{PRIVATE}</p>\n```"), Script(text=PRIVATE, side=True)
    )
    first = tab.say(PRIVATE, tools=["mcp:wiki"], project=project.pk, files=[file.pk]).last
    write(tab.do("choose", tools=["mcp:wiki", "artifacts"]), create(PRIVATE))
    (key,) = tab.find(".//@data-version")
    damage(tab.say("Go on").last)
    tab.say("Again").click("Retry without thinking blocks")
    simulator.script(Fault(401, {"error": f"Refused {API_KEY} and {HEADER} for {PRIVATE}"}))
    tab.say("Once more")
    share = sharing.share(owner.pk, tab.id, public=False, thinking=True)
    price = Price.objects.first() or Price.objects.create(
        model="m", input=1, output=1, cache_read=1
    )
    memory = owner.memories.create(text=PRIVATE)
    change = first.memory_changes.create(memory_id=memory.pk, after=PRIVATE)
    invitation = Invitation.objects.create()
    SiteSettings.objects.update_or_create({"member_tokens": True}, pk=1)
    token = Token.objects.create(owner=owner, name=PRIVATE)
    repair = ClientRepair.objects.create(owner=owner, token=token, state="dropped", end=1, width=1)

    chat, artifact = [tab.id], [tab.id, first.pk, 0]
    arguments = {
        **dict.fromkeys(["conversation", "what_claude_sees", "instructions", "share"], chat),
        **dict.fromkeys(["rename", "shelve", "move", "delete", "restore"], chat),
        "fenced_artifact": artifact,
        "fenced_artifact_part": [*artifact, "frame"],
        **dict.fromkeys(["artifact", "save_artifact"], (tab.id, key)),
        "artifact_part": [tab.id, key, "download"],
        "shared_artifact": [share.token, key],
        "shared_artifact_part": [share.token, key, "download"],
        "library": ["none.js"],
        **dict.fromkeys(["shared", "revoke_share"], (share.token,)),
        **dict.fromkeys(["project", "change_project", "delete_project"], (project.pk,)),
        **dict.fromkeys(["prompt", "delete_prompt"], (prompt.pk,)),
        **dict.fromkeys(["token", "revoke_token"], (token.pk,)),
        "mcp_sign_in": [server.pk],
        "repair": [repair.pk],
        "export": [tab.id, "md"],
        "reply_download": [tab.id, first.pk, "docx"],
        **dict.fromkeys(["file", "file_panel", "discard_file"], (file.pk,)),
        "passage": [file.pk, 0],
        **dict.fromkeys(["memory", "delete_memory"], (memory.pk,)),
        "undo_memory_change": [change.pk],
        **dict.fromkeys(["share_project", "upload_to_project"], (project.pk,)),
        **dict.fromkeys(["project_files", "change_project_files"], (project.pk,)),
        "join": ["not-a-token"],
        "account_reset_password_from_key": ["1", "not-a-key"],
        "admin:chat_connectionsettings_change": [connection.pk],
        "admin:chat_invitation_link": [invitation.pk],
        "admin:app_list": ["chat"],
        "admin:view_on_site": [1, 1],
    }
    objects = {
        "chat_mcpserver": server,
        "chat_price": price,
        "chat_invitation": invitation,
        "auth_user": owner,
    }
    for model, instance in objects.items():
        arguments |= {
            f"admin:{model}_{page}": [instance.pk] for page in ("change", "delete", "history")
        }
    addresses = {name: reverse(name, args=arguments.get(name)) for name in route_names()}
    addresses["search"] += "?q=owner"
    return SimpleNamespace(
        tab=tab,
        addresses=addresses,
        first=first,
        file=file,
        project=project,
        signatures=[
            b["signature"] for reply in tab.replies for b in reply.blocks if "signature" in b
        ],
    )
