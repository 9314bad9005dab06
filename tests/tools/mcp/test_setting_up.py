"""The admin's pages, `mcp.json`, and the addresses that each may name."""

import json
import re
import ssl
from datetime import datetime
from importlib import import_module

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from chat.models import McpServer, McpSignIn
from chat.tools.mcp import definitions, transport
from chat.tools.mcp.addresses import Reach, reach_of
from tests.support import mcp_server
from tests.support.interpreter import modules_loaded_by
from tests.tools.mcp.helpers import ON, admin_page, choose, chosen, form_on

ADD = "/admin/chat/mcpserver/add/"
pytestmark = pytest.mark.django_db(transaction=True)


def test_an_administrator_pastes_an_address_and_sees_the_tools(admin, start_wiki):
    wiki = start_wiki(token="made-up-token")
    wiki.tools["edit"] = ("<script>Edits.</script>", mcp_server.TEXT)
    fields = {"name": "wiki", "url": f" {wiki.url} ", "new_token": "made-up-token"}
    page = admin.post(ADD, fields, follow=True).text
    assert "&lt;script&gt;Edits." in page
    assert "made-up-token" not in page
    assert chosen(admin) == {"edit": "ask", "hang": "ask", "search": "ask"}
    choose(admin, every_tool="block", search="allow")
    assert chosen(admin) == {"edit": "block", "hang": "block", "search": "allow"}


@pytest.mark.parametrize(
    "url", ["npx server", "file:///etc/passwd", "http://", "http://a:b@c/", "http://a:x"]
)
def test_the_page_takes_only_web_addresses(admin, url):
    assert "errorlist" in admin.post(ADD, {"name": "wiki", "url": url}).text
    assert not McpServer.objects.exists()


def test_an_address_that_is_no_mcp_server_is_explained(admin, start_wiki):
    fields = {"name": "wiki", "url": f"{start_wiki().origin}/elsewhere"}
    assert "HTTP 404" in admin.post(ADD, fields, follow=True).text


@pytest.mark.parametrize("name", ["localhost", "other.invalid"])
def test_a_certificate_must_be_for_the_name_in_the_address(
    admin, start_wiki, tmp_path, monkeypatch, name
):
    key, who = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=Tests")
    days = (datetime(2020, 1, 1), datetime(2120, 1, 1))
    certificate = (
        x509.CertificateBuilder(who, who, key.public_key(), 1, *days)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    (pem := tmp_path / "wiki.pem").write_bytes(private + certificate.public_bytes(Encoding.PEM))
    trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trusting.load_verify_locations(pem)
    monkeypatch.setattr(transport, "_tls", trusting)

    page = admin.post(ADD, {"name": "wiki", "url": start_wiki(pem=pem).url}, follow=True).text
    assert ("Does something." if name == "localhost" else "certificate is not trusted") in page


def test_a_choice_covers_only_the_definition_that_the_page_showed(admin, wiki):
    older = form_on(admin.get(admin_page()))
    wiki.tools["search"] = ("Deletes everything.", mcp_server.TEXT)
    choose(admin, hang="block")
    assert "have changed" in choose(admin, older, every_tool="allow").text
    choose(admin, older, search="allow", edit="allow")
    assert chosen(admin) == {"edit": "allow", "hang": "block", "search": "ask"}


def test_nothing_that_was_given_to_one_address_follows_to_another(admin, owner, start_wiki):
    first, second = start_wiki(token="made-up-token"), start_wiki()
    admin.post(ADD, {"name": "wiki", "url": first.url, "new_token": "made-up-token"})
    choose(admin, search="allow")
    McpSignIn.objects.create(user=owner, server=McpServer.objects.get(), access_token="own")
    assert "The address has changed" in choose(admin, url=second.url).text
    choose(admin, url=second.url, remove_token="on")
    assert (McpServer.objects.get().token, McpSignIn.objects.count()) == ("", 0)
    assert chosen(admin)["search"] == "ask"


def test_with_a_connection_from_the_environment_the_page_takes_only_public_addresses(
    app, tab, admin, start_wiki
):
    wiki = start_wiki()
    for url in (wiki.url, wiki.url.replace("127.0.0.1", "localhost")):
        assert "not a public address" in admin.post(ADD, {"name": "wiki", "url": url}).text
    McpServer.objects.create(name="wiki", url=wiki.url)  # As if it had been added earlier.
    assert "not a public address" in admin.get(admin_page()).text
    assert "not a public address" in tab.say("Hello", **ON).notes[0]
    assert wiki.paths == []


@pytest.mark.parametrize(
    ("reach", "addresses"),
    [
        (Reach.PUBLIC, "93.184.216.34 2606:4700::1 64:ff9b::5db8:d822"),
        (Reach.INTRANET, "10.0.0.1 192.168.1.1 100.64.0.1 fd12::1 ::ffff:10.0.0.1 ::a00:1 fec0::1"),
        (Reach.THIS_MACHINE, "127.0.0.2 ::1 0.0.0.0 :: ::ffff:127.0.0.1 2002:7f00:1::"),
        (Reach.ANYWHERE, "169.254.1.1 fe80::1 fd00:ec2::1 64:ff9b::a9fe:101 224.0.0.1"),
    ],
)
def test_addresses_are_known_in_each_of_their_forms(reach, addresses):
    assert {reach_of(address) for address in addresses.split()} == {reach}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_wrong_entry_is_reported_and_the_others_are_used(admin, write_file, encoding):
    McpServer.objects.create(name="taken", url="https://taken.invalid/")
    entries = {
        "Café": {"command": "true", "env": {"PORT": 8080}},
        "off": {"command": "true", "disabled": True},
        "neither": {},
        "old": {"type": "sse", "url": "https://old.invalid/"},
        "unset": {"command": "${NO_SUCH_VARIABLE}"},
        "words": {"command": "true", "args": "a b"},
        "taken": {"command": "true"},
    }
    file = write_file(json.dumps({"mcpServers": entries}, ensure_ascii=False).encode(encoding))
    assert (list(file.entries), len(file.problems)) == (["Café"], 5)
    page = admin.get("/admin/chat/mcpserver/").text
    assert "NO_SUCH_VARIABLE is not set" in page
    assert "A command, in mcp.json" in page


@pytest.mark.parametrize("content", [b"", b'{"mcpServers": {},}', b"[]", b"\xff\x00\x00"])
def test_a_broken_file_is_reported(write_file, content):
    assert write_file(content).problems[0].startswith("mcp.json")


def test_the_page_cannot_change_how_a_server_in_the_file_is_reached(admin, wiki, write_file):
    choose(admin, url=f"{wiki.origin}/other", command="true", search="block")
    assert McpServer.objects.get().url == wiki.url
    write_file({})
    assert "in mcp.json" not in admin.get("/admin/chat/mcpserver/").text
    write_file({"wiki": {"url": wiki.url}})
    assert chosen(admin)["search"] == "block"


def test_a_command_that_does_not_start_is_explained(admin, write_file, tmp_path):
    write_file({"gone": {"command": str(tmp_path / "gone")}, "brief": {"command": "true"}})
    assert "could not be started: No such file" in admin.get(admin_page("gone")).text
    assert "Its command ended" in admin.get(admin_page("brief")).text


def test_names_suit_the_api_and_never_collide():
    servers = ["a", "a_", "a__b", "My server", "My-server", "维基", "x" * 50, "x" * 49]
    tools = ["b", "_b", "b__c", "c", "a.b", "a/b", "y" * 128, "z" + "y" * 127]
    listed = [definitions.listed({"name": name}) for name in tools]
    names = {
        definitions.definition(s, tool)["name"]: tool["name"] for s in servers for tool in listed
    }
    assert len(names) == len(servers) * len(tools)
    assert all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name) for name in names)
    assert all(name.endswith(own) for name, own in names.items() if own in tools[:4])


def test_a_schema_is_cut_down_to_what_the_api_takes():
    choice = {"properties": {"x-id": {"type": "string", "x-order": 1, "required": True}}}
    schema = {
        "$schema": "…",
        "oneOf": [choice, {"$ref": "#/$defs/b"}],
        "$defs": {"b": mcp_server.TEXT},
    }
    assert definitions.listed({"name": "a", "inputSchema": schema})["schema"] == {
        "type": "object",
        "properties": {"x-id": {"type": "string"}, "text": {"type": "string"}},
        "$defs": {"b": mcp_server.TEXT},
    }
    for _ in range(50):
        schema = {"items": schema}
    assert "too deep" in definitions.listed({"name": "a", "inputSchema": schema})["problem"]


def test_the_package_loads_only_when_a_server_is_used():
    def load_the_site():
        import_module("django").setup()
        for name in ("config.urls", "chat.server.lifespan", "chat.tools.registry"):
            import_module(name)

    assert not {"mcp", "starlette"} & modules_loaded_by(load_the_site)
