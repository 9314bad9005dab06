"""A costly text is stopped, shown plainly with a line that says so, and holds up nobody else."""

import logging
import os
import signal
import threading
import time

import psutil
import pytest

from chat.models import Message
from chat.rendering import pending, worker
from chat.rendering.body import VERSION, render_body
from chat.rendering.diagrams import diagram_image
from chat.rendering.live import LiveBody
from chat.rendering.markdown import AS_WRITTEN, NO_COLOURS, NO_DIAGRAM, NO_FORMULA
from chat.simulator import Script
from tests.rendering.samples import Page, catch_up, text, words
from tests.support.waiting import wait_until

GANTT = "gantt\ndateFormat X\nexcludes weekends\nBuild : 1700000000000, 1702592000000\n"
UNCLOSED = "$$" + "(" * 40 + "x^2$$"
CODE = "\n\n```python\nreturn 1\n```\n\n"


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(worker, "CPU_SECONDS", 1)
    monkeypatch.setattr("chat.rendering.live_markdown.CPU_SECONDS", 0.3)


@pytest.mark.parametrize(
    ("source", "shown", "note"),
    [
        (f"```mermaid\n{GANTT}```", GANTT, NO_DIAGRAM),
        (UNCLOSED, UNCLOSED, NO_FORMULA),
        ("```js\n" + "a" * 3000 + "\n```", "a" * 3000, NO_COLOURS),
    ],
    ids=["diagram", "formula", "code"],
)
def test_only_the_costly_kind_of_thing_is_left_plain(impatient, source, shown, note):
    html = render_body([text(f"**Plan**{CODE}{source}")])
    assert shown in words(html)
    assert html.endswith(f'</div><p class="limit" role="note">{note}</p>')
    assert "<strong>Plan</strong>" in html
    assert '<span class="k">return</span>' in html


@pytest.mark.parametrize(
    "source", [">" * 5000 + " end", "|a" * 150 + "\n" + "|-" * 150 + "\n" + "b\n" * 5000], ids=len
)
def test_text_that_would_swamp_a_browser_is_shown_as_written(source):
    assert words(render_body([text(source)])) == source + AS_WRITTEN


def test_one_diagram_does_not_get_all_of_a_replys_time():
    with pytest.raises(worker.Failed, match=f"status -{signal.SIGPROF:d}"):
        worker.run(diagram_image, GANTT, seconds=600)


def test_ten_thousand_mail_addresses_on_one_line_are_all_links():
    html = render_body([text(" ".join(f"a{n}@example.org" for n in range(10_000)))])
    assert html.count('href="mailto:') == 10_000


def test_a_formula_that_hangs_its_converter_does_not_hold_up_the_stream(impatient):
    live, blocks = LiveBody(), [text(f"{UNCLOSED}\n\nMore")]
    page = Page(live.update(blocks, {0}))
    assert words(page.html) == f"{UNCLOSED}More"
    assert catch_up(live, blocks, {0}) == []


def test_work_that_wants_too_much_memory_fails_and_the_next_is_served():
    with pytest.raises(worker.Failed):
        worker.run(bytearray, 2 * worker.MEMORY)
    assert worker.run(len, "abc") == 3


def test_a_child_is_given_no_secret_and_goes_when_it_is_idle(monkeypatch):
    assert worker.run(os.getenv, "DJANGO_SETTINGS_MODULE") is None
    monkeypatch.setattr(worker, "IDLE_SECONDS", 0.01)
    child = worker.run(os.getpid)
    wait_until(lambda: not psutil.pid_exists(child))
    assert worker.run(os.getpid) != child


def test_one_persons_slow_work_leaves_a_child_for_others():
    slow = [worker.submit("one", worker.run, time.sleep, 0.5) for _ in range(100)]
    assert words(render_body([text("Hello")], owner="another")) == "Hello"
    assert slow[-1].cancel()
    for future in slow:
        future.cancel()


@pytest.fixture
def held(monkeypatch):
    """Rendering waits for `held.set()`, and `held.calls` counts it."""
    event, render = threading.Event(), pending.best_html
    event.calls = []
    monkeypatch.setattr(
        pending, "best_html", lambda *a: (event.calls.append(a), event.wait(30), render(*a))[-1]
    )
    yield event
    event.set()


def test_tabs_share_one_rendering_and_sends_go_on_meanwhile(app, tab, owner, simulator, request):
    simulator.script(Script(text="**Bold**"))
    reply = tab.say("Hello").last
    wait_until(lambda: Message.objects.get(pk=reply.pk).html_version == VERSION)
    tab.close()
    app.tabs.remove(tab)
    Message.objects.update(html="Outdated", html_version=VERSION - 1)
    held = request.getfixturevalue("held")
    tabs = [app.open(owner) for _ in range(8)]
    for each in tabs:
        each.ask("watch", conversation=tab.id, first=None, stamps=[])
    wait_until(lambda: held.calls)
    app.open(owner).send("Still there?")
    wait_until(lambda: Message.objects.filter(role="assistant", state="done").count() == 2)
    held.set()
    wait_until(lambda: all("<strong>Bold" in each.html.get(reply.pk, "") for each in tabs))
    assert [key for *_, key in held.calls].count(str(reply.pk)) == 1
    wait_until(lambda: "<strong>Bold" in Message.objects.get(pk=reply.pk).html)


def test_a_page_does_not_wait_for_a_slow_reply(app, tab, simulator, monkeypatch, request):
    simulator.script(Script(text="**Bold**"))
    reply = tab.say("Hello").last
    wait_until(lambda: Message.objects.get(pk=reply.pk).html_version == VERSION)
    Message.objects.update(html_version=0)
    request.getfixturevalue("held")
    monkeypatch.setattr("chat.rendering.thread.PAGE_WAIT", 0)
    page = tab.client.get(tab.conversation.get_absolute_url()).content.decode()
    assert "**Bold**" in page
    assert "Formatting this reply…" in page
    assert f'[{reply.pk}, ""]' in page  # So the socket sends it again.


def test_a_reply_is_shown_but_not_cached_when_no_child_can_start(
    tab, simulator, monkeypatch, caplog
):
    def refuse(*_):
        raise OSError

    caplog.set_level(logging.CRITICAL, "chat.rendering.pending")
    monkeypatch.setattr(worker, "run", refuse)
    simulator.script(Script(text="**Kept**"))
    reply = tab.say("Hello").last
    assert "**Kept**" in tab.html[reply.pk]
    assert reply.html_version != VERSION
