"""A project that is too large to send is listed, searched and read through tools."""

import json
from dataclasses import replace

import pytest

from chat import attachments, connections, search
from chat import projects as rules
from chat.actions import projects, sharing
from chat.claude.as_text import readable
from chat.claude.catalog import Feature
from tests.attachments import made_files
from tests.search.test_indexing import pdf_of
from tests.support.tabs import blocks_sent, thinking_sent

pytestmark = pytest.mark.usefixtures("app")


def documents(request):
    return [block["title"] for block in blocks_sent(request) if block["type"] == "document"]


def test_a_small_project_is_sent_whole_and_the_reply_says_so(app, tab, project, add):
    add("beds.txt", "Three beds.")
    tab.say("How many?", project=project.pk)
    assert documents(app.sent[0]) == ["beds.txt"]
    assert b"search_files" not in app.sent[0].raw
    assert "Read 1 of the project’s 1 file: 1 sent whole." in tab.text


def test_an_answer_from_a_large_project_cites_the_file_and_passage(app, tab, project, add, grow):
    grow()
    add("lease.txt", "The shed is let on ninety days of notice.")
    tab.say("What notice does the shed need?", project=project.pk)
    assert len(app.sent[-1].raw) < 21_000
    assert "Read 1 of the project’s 2 files: 1 looked up." in tab.text
    (source,) = tab.find(".//*[@class='sources']//a")
    assert source.text == "lease.txt, passage 1"
    assert "ninety days" in tab.client.get(source.get("href")).text
    tab.say("And the shed again?")
    assert set(app.statuses) == {200}


def test_a_share_shows_the_quotation_and_not_the_results(tab, owner, project, add, grow):
    grow()
    add("lease.txt", "The shed is let.\n\nThe rent is a secret.")
    tab.say("The shed?", project=project.pk)
    shared = json.dumps(sharing.share(owner.pk, tab.id, public=False, thinking=False).turns)
    assert "The shed is let" in shared
    assert "secret" not in shared


def test_a_pdf_is_read_by_page_and_its_empty_pages_are_named(tab, add, grow, use):
    grow()
    add("plan.pdf", pdf_of("Roses", "Tulips", "", "Asters"))
    text = readable(use(tab, "read_file", file="plan.pdf", page=2)["content"])
    assert "plan.pdf, page 2, passage 2\nTulips" in text
    assert "Roses" not in text
    assert "Pages without text: 3." in text


@pytest.mark.parametrize("line", ["Line {} of the text.\n", "第{}行的文字，还有更多。\n"])
def test_reading_on_gives_the_whole_file_once(tab, add, grow, use, line):
    grow()
    whole, read, start = "".join(map(line.format, range(900))), "", 1
    add("long.txt", whole)
    while not (result := use(tab, "read_file", file="long.txt", passage=start)).get("is_error"):
        assert "left_out" not in result["shown"]
        passages = result["content"][:-1]
        read += "".join(part["text"] for each in passages for part in each["content"])
        start += len(passages)
    assert read == whole


def test_files_are_listed_and_what_cannot_be_read_says_why(tab, owner, project, add, grow, use):
    grow()
    add("scan.pdf", made_files.pdf())
    add("bed.png", made_files.picture())
    _, second = add("twin.txt", "One"), add("twin.txt", "Two")
    projects.add_file(owner.pk, project.pk, attachments.store(owner.pk, "new.txt", b"Rain").pk)
    assert readable(use(tab, "list_files", name="SCAN")["content"]) == "scan.pdf (PDF, 1 page)"
    assert use(tab, "read_file", file="bed.png")["content"][0]["type"] == "image"
    assert "Two" in readable(use(tab, "read_file", file=str(second.pk))["content"])
    assert "being indexed: 1 file" in readable(use(tab, "search_files", query="rain")["content"])
    reasons = {"scan.pdf": "no text", "twin.txt": str(second.pk), "new.txt": "being indexed"}
    for name, reason in (reasons | {"\0": "no file"}).items():
        assert reason in readable(use(tab, "read_file", file=name)["content"])


def test_the_tools_keep_to_the_project(tab, owner, grow, use):
    grow()
    diary = attachments.store(owner.pk, "diary.txt", b"My secret")
    projects.add_file(owner.pk, projects.create(owner.pk, "Other").pk, diary.pk)
    search.catch_up()
    assert readable(use(tab, "search_files", query="secret")["content"]) == "Nothing matches."
    assert use(tab, "read_file", file=str(diary.pk))["is_error"]


def test_a_server_without_citations_gets_plain_text(tab, grow, use):
    grow()
    tab.say("Hello")
    connections.learn(connections.current(), tab.conversation.model, Feature.CITATIONS)
    tab.do("move", project=tab.user.projects.get().pk)
    (block,) = use(tab, "search_files", query="rain")["content"]
    assert block["text"].startswith("[almanac.txt, passage ")


def test_a_pinned_file_is_sent_and_one_that_does_not_fit_is_named(app, tab, project, add, grow):
    pinned = [grow().pk, add("atlas.pdf", made_files.pdf(200)).pk]
    add("other.txt", "Other")
    projects.pin_files(project.owner_id, project.pk, pinned)
    tab.say("Hello", project=project.pk)
    assert documents(app.sent[0]) == ["almanac.txt"]
    assert "no room to send these pinned files whole: atlas.pdf" in tab.text
    assert "no room to send these pinned" in tab.client.get(project.get_absolute_url()).text


@pytest.mark.parametrize("window", [8000, 32_000, 200_000, None])
def test_a_project_never_takes_more_than_half_of_a_window(owner, project, window):
    files = [attachments.store(owner.pk, "a.txt", b"word " * n) for n in (500, 5000, 70_000)]
    project.files.add(*files)
    projects.pin_files(owner.pk, project.pk, [file.pk for file in files])
    model = replace(connections.current().model("local"), context_window=window)
    whole = rules.select(project, model, owner.pk).whole
    assert 0 < sum(file.size for file in whole) / 3 < (window or 32_000) / 2


@pytest.mark.parametrize(
    ("model", "refused"),
    [
        ("claude-opus-5-6", None),
        ("claude-opus-5-6", Feature.INLINE_TOOLS),
        ("claude-opus-5-6", Feature.SYSTEM_MESSAGES),
        ("claude-sonnet-4-6", None),
    ],
)
def test_growing_large_in_mid_conversation_keeps_the_thinking(
    app, tab, project, add, grow, model, refused
):
    if refused:
        connections.learn(connections.current(), model, refused)
    add("beds.txt", "Three beds.")
    tab.say("How many?", project=project.pk, model=model)
    almanac = grow()
    tab.say("And the beds?")
    assert "so Claude searches its 2 files" in tab.text
    assert tab.find(".//*[@class='sources']//a")
    assert len(thinking_sent(app.sent[1])) == 1
    assert documents(app.sent[1]) == ["beds.txt"]
    assert b"stop relying" not in app.sent[1].raw

    projects.remove_files(project.owner_id, project.pk, [almanac.pk])
    tab.say("Thanks")
    assert set(app.statuses) == {200}
    assert not any(reply.repairs.exists() for reply in tab.replies)


def test_after_a_summary_a_grown_project_is_still_searched_and_no_longer_sent(
    app, tab, project, add, grow
):
    add("beds.txt", "Three beds.")
    tab.say("How many?", project=project.pk)
    grow()
    tab.chat(3).do("compact")
    tab.say("And the beds?")
    assert set(app.statuses) == {200}
    assert documents(app.sent[-1]) == []
    assert app.sent[-1].raw.count(b"[This project has 2 files") == 1
    assert tab.find(".//*[@class='sources']//a", last_only=True)
