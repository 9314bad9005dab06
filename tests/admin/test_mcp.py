import pytest
from django.contrib.auth.models import Permission
from django.test import override_settings
from django.urls import reverse

from chat.models import McpServer

ADD = reverse("admin:chat_mcpserver_add")
WIKI = {"name": "wiki", "url": "https://wiki.example.com/mcp", "tool_names": "search\r\ndelete"}


@pytest.fixture
def page_of_wiki(admin):
    return admin.post(ADD, WIKI | {"new_token": " planted\n"}).url


def test_typed_tools_are_not_allowed_until_ticked(admin, page_of_wiki):
    server = McpServer.objects.get()
    assert (server.offered_tools, server.allowed_tools) == (["search", "delete"], [])
    assert "not allowed until you tick them" in admin.get(page_of_wiki).text
    admin.post(page_of_wiki, WIKI | {"allowed_tools": ["search"]})
    assert McpServer.objects.values_list("allowed_tools", "token").get() == (["search"], "planted")
    admin.post(page_of_wiki, WIKI | {"allowed_tools": ["search"], "tool_names": "delete"})
    assert McpServer.objects.get().allowed_tools == []


def test_the_token_does_not_follow_a_new_address(admin, page_of_wiki):
    moved = WIKI | {"url": "https://other.example.com/"}
    assert "Enter the token again" in admin.post(page_of_wiki, moved).text
    assert McpServer.objects.get().url == WIKI["url"]
    admin.post(page_of_wiki, moved | {"remove_token": "on"})
    assert McpServer.objects.values_list("url", "token").get() == (moved["url"], "")


@pytest.mark.parametrize(
    "fault",
    [
        {"url": "http://wiki.example.com"},
        {"url": "https://a:b@wiki.example.com"},
        {"tool_names": "<b>"},
        {"name": "two words"},
    ],
)
def test_a_faulty_server_is_refused_without_echoing_its_token(admin, fault):
    text = admin.post(ADD, WIKI | {"new_token": "planted"} | fault).text
    assert "Enter it again" in text
    assert "planted" not in text
    assert not McpServer.objects.exists()


def test_nobody_sees_the_token(admin, owner, page_of_wiki):
    owner.is_staff = True
    owner.save()
    owner.user_permissions.add(Permission.objects.get(codename="view_mcpserver"))
    texts = [admin.get(page_of_wiki).text]
    admin.force_login(owner)
    texts += [admin.get(url).text for url in (page_of_wiki, ADD.removesuffix("add/"))]
    assert all("wiki.example.com" in text and "planted" not in text for text in texts)


@pytest.mark.parametrize(("url", "token"), [(WIKI["url"], "planted"), ("https://b.example/", "")])
def test_an_unreadable_token_is_kept_for_its_own_address_alone(
    admin, administrator, page_of_wiki, url, token
):
    with override_settings(SECRET_KEY="another"):
        admin.force_login(administrator)
        assert admin.post(page_of_wiki, WIKI | {"url": url}).status_code == 302
    assert McpServer.objects.values_list("url", "token").get() == (url, token)
