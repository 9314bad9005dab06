"""What the page says and offers when a reply's process stops, dies or is overtaken."""

import pytest
from playwright.sync_api import expect

from chat.models import Checkpoint
from chat.replies import leases, salvage, turns
from chat.simulator import Script
from tests.browser.chat_page import COUNT_TO_FORTY, LOST_CONNECTION, ChatPage
from tests.support.waiting import wait_until

LAST_MOMENT = "last moment of this reply may be missing"


def begin_a_reply(chat, simulator):
    simulator.script(Script(text=COUNT_TO_FORTY, hold_after="mid_text"))
    chat.send("Count")
    expect(chat.reply).to_contain_text("word1")


@pytest.mark.services
def test_a_queue_outlasts_a_shutdown_and_a_crash_is_told(
    start_server, new_page, simulator, problems
):
    problems.expect(*LOST_CONNECTION)
    server = start_server()
    chat = ChatPage(new_page(server=server))
    begin_a_reply(chat, simulator)
    for count, text in enumerate(["Second", "Third"], 1):
        chat.send(text)
        expect(chat.button("Cancel")).to_have_count(count)
    server.restart()
    expect(chat.reply).to_contain_text("Third", timeout=30_000)
    chat.wait()
    expect(chat.prompts).to_have_text(["Count", "Second", "Third"])
    expect(chat.text(LAST_MOMENT)).to_have_count(0)
    chat.assert_same_after_reload()

    begin_a_reply(chat, simulator)
    server.kill()
    server.start()
    expect(chat.reply).to_contain_text(LAST_MOMENT, timeout=30_000)
    chat.button("Retry").click()
    expect(chat.reply).to_contain_text("simulated")


def _salvage_as_another_process(user_id):
    """It has seen none of the reply, and the conversation goes on from there."""
    for job, *_ in leases.lapsed(everything=True):
        if job.owner_id == user_id:
            Checkpoint.objects.filter(message=job.message_id).delete()
            queued = turns.end(job, salvage.salvage(job))
            turns.end(queued, salvage.salvage(queued))


def test_a_reply_that_arrives_late_is_offered_as_another_version(chat, server, simulator):
    begin_a_reply(chat, simulator)
    chat.send("Next")
    expect(chat.button("Cancel")).to_be_visible()
    wait_until(lambda: simulator.holding)
    server.call(_salvage_as_another_process, chat.page.user.id)
    expect(chat.replies.first).to_contain_text("kept as another version")
    chat.replies.first.get_by_role("button", name="Next version").click()
    expect(chat.reply).to_contain_text("word1")
