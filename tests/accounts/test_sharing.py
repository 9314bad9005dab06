import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from chat.actions.deletion import delete_conversation
from chat.actions.sharing import MOST_LINKS
from chat.conversations import tree
from chat.models import Attachment, Conversation, Share, SiteSettings


def say(conversation, role, *blocks, **fields):
    blocks = [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]
    conversation.leaf = tree.add(
        conversation, conversation.leaf, role=role, blocks=blocks, **fields
    )
    conversation.save()
    return conversation.leaf


@pytest.fixture
def conversation(owner):
    conversation = Conversation.objects.create(owner=owner, title="<i>Tides</i>")
    say(conversation, "user", "Why <b>tides</b>?")
    say(
        conversation,
        "assistant",
        {"type": "thinking", "thinking": "Consider the moon.", "signature": "SIGNATURE"},
        {"type": "redacted_thinking", "data": "SIGNATURE"},
        {"type": "from_the_future", "signature": "SIGNATURE"},
        "Because of **gravity**.",
    )
    return conversation


@pytest.fixture
def mine(owner, browser_of):
    return browser_of(owner)


@pytest.fixture
def reader(stranger, browser_of):
    return browser_of(stranger)


@pytest.fixture
def share(mine, conversation):
    """Asks for a link, and returns its path or the page that refuses it."""

    def share(**form):
        before = Share.objects.count()
        page = mine.post(f"/c/{conversation.pk}/share/", form, follow=True).text
        return Share.objects.first().get_absolute_url() if Share.objects.count() > before else page

    return share


def test_a_reply_that_cannot_be_formatted_costs_the_others_nothing(share, conversation, reader):
    say(conversation, "user", "Plan it")
    gantt = "gantt\ndateFormat X\nexcludes weekends\nBuild : 1700000000000, 1702592000000"
    say(conversation, "assistant", f"```mermaid\n{gantt}\n```")
    page = reader.get(share()).text
    assert "<strong>gravity</strong>" in page
    assert "excludes weekends" in page


def test_a_conversation_past_the_limit_is_refused(share, monkeypatch):
    monkeypatch.setattr("chat.actions.sharing.LARGEST", 100)
    assert "too long to share" in share()


def test_a_link_shows_the_branch_to_signed_in_people_only(share, reader, client):
    link = share()
    response = reader.get(link)
    assert "Why &lt;b&gt;tides&lt;/b&gt;?" in response.text
    assert "<strong>gravity</strong>" in response.text
    assert "<i>" not in response.text
    assert "noindex" in response["X-Robots-Tag"]
    assert "no-store" in response["Cache-Control"]
    assert client.get(link).url == f"/accounts/login/?next={link}"


def test_thinking_is_shown_only_if_chosen_and_signatures_never(share, reader):
    assert "Consider the moon" not in reader.get(share()).text
    assert "Consider the moon" in reader.get(share(thinking="on")).text
    assert "SIGNATURE" not in str(list(Share.objects.values()))


def test_a_snapshot_holds_no_other_branch_and_nothing_later(share, reader, conversation):
    answer = conversation.leaf
    say(conversation, "user", "HIDDEN first version")
    conversation.leaf = answer
    say(conversation, "note", "HIDDEN summary")
    say(conversation, "user", "Second version", context={"instructions": "HIDDEN"})
    reply = say(conversation, "assistant", "HIDDEN half", state="running")
    link = share()

    reply.state, conversation.title = "done", "HIDDEN"
    reply.save()
    say(conversation, "user", "HIDDEN later")
    page = reader.get(link).text
    assert "Second version" in page
    assert "HIDDEN" not in page


def test_files_go_by_name_and_an_unfinished_reply_says_so(share, reader, conversation, owner):
    file = Attachment.objects.create(owner=owner, name="<u>plan.pdf", size=1, sha256="ab" * 32)
    say(conversation, "user", file.as_block())
    say(conversation, "assistant", "It begins", state="stopped")
    page = reader.get(share()).text
    assert "&lt;u&gt;plan.pdf" in page
    assert str(file.pk) not in page
    assert page.count("didn’t finish") == 1


def test_a_link_is_public_only_if_asked_and_while_the_site_allows(share, client, reader):
    assert "allow public links" in share(audience="public")
    SiteSettings.objects.create(pk=1, public_shares=True)
    assert client.get(share()).status_code == 302
    link = share(audience="public")
    assert client.get(link).status_code == 200

    SiteSettings.objects.update(public_shares=False)
    assert client.get(link).status_code == 302
    assert reader.get(link).status_code == 200


def test_only_the_owner_shares_or_revokes(
    share, conversation, mine, reader, administrator, browser_of
):
    link = share()
    for other in (reader, browser_of(administrator)):
        assert other.get(f"/c/{conversation.pk}/share/").status_code == 404
        assert other.post(f"/c/{conversation.pk}/share/").status_code == 404
        assert other.post(f"{link}revoke/").status_code == 404
        assert link not in other.get("/settings/").text

    assert link in mine.get("/settings/").text
    mine.post(f"{link}revoke/")
    assert reader.get(link).status_code == 404


def test_deleting_the_conversation_revokes_its_links(share, conversation, mine, reader):
    link = share()
    delete_conversation(conversation.owner_id, conversation.pk)
    assert reader.get(link).status_code == 404
    assert link not in mine.get("/settings/").text


def test_deactivating_the_owner_revokes_their_links_for_good(share, owner, reader):
    link = share()
    for is_active in (False, True):
        owner.is_active = is_active
        owner.save()
        assert reader.get(link).status_code == 404


@pytest.mark.parametrize(
    ("change", "reason"), [({"is_temporary": True}, "temporary"), ({"leaf": None}, "nothing to")]
)
def test_some_chats_cannot_be_shared(share, change, reason):
    Conversation.objects.update(**change)
    assert reason in share()


def test_links_are_limited_and_listing_them_costs_no_query_each(share, mine):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            mine.get("/settings/")
        return len(captured)

    share()
    with_one = queries()
    for _ in range(MOST_LINKS - 1):
        share()
    assert "Revoke one first" in share()
    assert queries() == with_one
