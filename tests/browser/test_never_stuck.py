"""Full contexts, passing failures and interruptions, as a person sees them."""

import json

from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from chat.simulator import Fault, Script
from tests.browser.chat_page import COUNT_TO_FORTY, LOST_CONNECTION, ChatPage, release, sent
from tests.support.waiting import wait_until

OVERFLOW = {
    "type": "error",
    "error": {
        "type": "invalid_request_error",
        "message": "prompt is too long: 1000500 tokens > 1000000 maximum",
    },
}


def go_offline(page):
    page.context.set_offline(True)
    wait_until(lambda: page.evaluate("!navigator.onLine"))


def test_compacting_keeps_the_transcript_and_shows_the_summary(chat, simulator):
    for text in ("About apples", "About pears", "About plums"):
        chat.ask(text)
    expect(chat.page.get_by_role("meter", name="Context used")).to_be_visible()
    simulator.script(Script(text="They spoke of fruit.", side=True))
    chat.choose("Compact")
    expect(chat.note).to_contain_text("Older turns are no longer sent")
    chat.text("Read the summary").click()
    expect(chat.note.locator(".summary")).to_be_visible()
    expect(chat.prompts).to_have_count(3)
    chat.ask("And cherries?")
    assert chat.note.locator(".summary").inner_text() in json.dumps(sent(simulator)[-1].body)
    expect(chat.alert).to_have_count(0)


def test_an_overflow_is_mended_by_compact_and_retry(chat, simulator):
    chat.ask("About apples")
    chat.ask("About pears")
    simulator.script(Fault(400, OVERFLOW))
    chat.ask("About plums")
    expect(chat.alert).to_contain_text("too long for the model")
    chat.button("Compact and retry").click()
    expect(chat.reply).to_contain_text("This reply is simulated")
    expect(chat.note).to_contain_text("summary")
    expect(chat.alert).to_have_count(0)
    chat.assert_same_after_reload()


def test_a_passing_failure_counts_down_through_a_reload_and_can_be_stopped(chat, simulator):
    simulator.script(Fault(429, headers={"retry-after": "55"}))
    chat.send("Hello")
    expect(chat.reply).to_contain_text("rate limit was reached. Retrying in")
    chat.page.reload()
    expect(chat.reply).to_contain_text("Retrying in")
    shown = chat.reply.inner_text()
    expect(chat.reply).not_to_have_text(shown)
    chat.button("Stop").click()
    expect(chat.button("Retry")).to_be_visible()
    assert len(sent(simulator)) == 1


def test_a_passing_failure_passes_without_a_trace(chat, simulator):
    simulator.script(Fault(529), Script(text="Here at last."))
    chat.ask("Hello")
    expect(chat.reply).to_contain_text("Here at last.")
    chat.assert_healthy()


def test_a_cut_reply_keeps_its_text_and_continues(chat, simulator):
    simulator.script(Script(text=COUNT_TO_FORTY, end_after="mid_text"), Script(text="The rest."))
    chat.ask("Count")
    expect(chat.reply).to_contain_text("word0 word1")
    chat.button("Continue").click()
    expect(chat.reply).to_contain_text("The rest.")
    expect(chat.alert).to_have_count(0)


def test_a_reply_at_the_length_limit_offers_to_continue(chat, simulator):
    simulator.script(Script(text="So far", stop_reason="max_tokens"))
    chat.ask("Count")
    expect(chat.reply).to_contain_text("reached the length limit")
    expect(chat.button("Continue")).to_be_visible()


def test_a_call_to_a_tool_that_does_not_exist_is_answered_with_an_error(chat, simulator):
    call = {"type": "tool_use", "id": "toolu_1", "name": "weather", "input": {}}
    simulator.script(Script(blocks=[call], stop_reason="tool_use"))
    chat.ask("Is it raining?")
    expect(chat.reply).to_contain_text("weather not run")
    assert [request.status for request in sent(simulator)] == [200, 200]


def test_stopping_in_mid_thought_closes_the_call_and_needs_no_repair(chat, simulator):
    simulator.script(Script(thinking=[COUNT_TO_FORTY], hold_after="mid_thinking"))
    chat.send("Think")
    expect(chat.text("word0 word1")).to_be_visible()
    chat.button("Stop").click()
    expect(chat.reply).to_contain_text("You stopped this reply")
    expect(chat.reply).to_contain_text("not sent back")
    wait_until(lambda: sent(simulator)[0].disconnected)
    chat.ask("Go on")
    assert [request.status for request in sent(simulator)] == [200, 200]
    chat.assert_healthy()


def test_a_double_send_and_a_double_click_each_count_once(chat, simulator):
    chat.box.fill("Once")
    chat.button("Send").dblclick()
    chat.button("Regenerate").dblclick()
    expect(chat.reply).to_contain_text("2 / 2")
    expect(chat.prompts).to_have_count(1)
    assert len(sent(simulator)) == 2
    chat.assert_healthy()


def test_a_second_tab_sees_the_reply_once_and_can_stop_it(chat, simulator):
    simulator.script(Script(text=COUNT_TO_FORTY, hold_after="mid_text"))
    chat.send("Count")
    expect(chat.reply).to_contain_text("word0")
    other = chat.second_tab()
    expect(other.reply).to_contain_text("word0")
    other.button("Stop").click()
    expect(chat.reply).to_contain_text("You stopped this reply")
    expect(other.reply).to_have_text(chat.reply.text_content())
    assert other.reply.text_content().count("word0") == 1


def test_prompts_sent_during_a_reply_queue_in_sight_and_can_be_cancelled(chat, simulator):
    first = Script(text=f"{COUNT_TO_FORTY}\n\n```html\n<p>Hi</p>\n```", hold_after="mid_text")
    simulator.script(first)
    chat.send("First")
    chat.send("Second")
    chat.send("Third")
    expect(chat.text("Queued")).to_have_count(2)
    chat.page.reload()
    chat.button("Cancel").first.click()
    expect(chat.box).to_have_value("Second")
    release(simulator)
    expect(chat.prompts).to_have_text(["First", "Third"])
    expect(chat.text("Queued")).to_have_count(0)
    chat.assert_same_after_reload()


def test_a_prompt_typed_offline_is_kept_and_sent_once(page, simulator, problems):
    problems.expect(*LOST_CONNECTION)
    page.clock.install()
    chat = ChatPage(page)
    chat.ask("Online")
    go_offline(page)
    chat.send("Offline")
    page.clock.run_for(6000)
    expect(chat.text("Waiting for the connection")).to_be_visible()
    expect(chat.text("Offline, reconnecting")).to_be_visible()
    address = page.url
    page.goto("about:blank")
    page.context.set_offline(False)
    page.goto(address)
    expect(chat.prompts).to_have_text(["Online", "Offline"])
    chat.assert_same_after_reload()
    assert len(sent(simulator)) == 2


def test_a_click_that_was_refused_offline_says_so_until_the_line_is_back(page, problems):
    problems.expect(*LOST_CONNECTION)
    page.clock.install()
    chat = ChatPage(page)
    chat.ask("Online")
    go_offline(page)
    chat.button("Regenerate").click()
    page.clock.run_for(6000)
    expect(chat.alert).to_contain_text("You are offline")
    page.context.set_offline(False)
    chat.assert_healthy()


def test_a_first_prompt_whose_answer_was_lost_is_sent_again_and_stored_once(page, simulator):
    lines = []

    def lose_the_first_answer(route):
        server = route.connect_to_server()
        lines.append(route)
        if len(lines) == 1:
            server.on_message(lambda f: route.close() if '"conversation"' in f else None)

    page.route_web_socket("**/ws/", lose_the_first_answer)
    chat = ChatPage(page)
    chat.ask("Only once")
    expect(chat.sidebar.get_by_role("listitem")).to_have_count(1)
    assert (len(lines), len(sent(simulator))) == (2, 1)


def test_an_expired_session_leads_to_signing_in_and_back_to_the_draft(page, server, problems):
    problems.expect(*LOST_CONNECTION)
    chat = ChatPage(page)
    chat.ask("Hello")
    chat.box.fill("Half a thought")
    go_offline(page)
    server.call(lambda key: Session.objects.filter(pk=key).delete(), page.user.session)
    page.context.set_offline(False)
    page.get_by_label("Username").fill(page.user.username)
    page.get_by_label("Password").fill(page.user.password)
    page.keyboard.press("Enter")
    expect(chat.prompts).to_have_text(["Hello"])
    expect(chat.box).to_have_value("Half a thought")


def test_a_first_prompt_is_answered_even_if_the_later_scripts_failed_to_load(page, problems):
    problems.expect(*LOST_CONNECTION)
    page.route("**/js/conversation*", lambda route: route.abort(), times=1)
    chat = ChatPage(page)
    chat.send("Hello")
    expect(chat.reply).to_contain_text("simulated")
    expect(chat.prompts).to_have_count(1)


def test_what_claude_sees_lists_the_request_and_can_leave_thinking_out(chat, simulator):
    chat.ask("One")
    chat.ask("Two")
    panel = chat.page.get_by_role("dialog", name="What Claude sees")
    chat.choose("What Claude sees")
    expect(panel).to_contain_text("Thinking blocks2")
    expect(panel).to_contain_text("Nothing. Claude gets everything")
    chat.button("Leave out the last reply’s thinking").click()
    expect(chat.note).to_contain_text("Left out 1 thinking block")
    chat.choose("What Claude sees")
    expect(panel).to_contain_text("as you asked")
    chat.button("Leave out all thinking").click()
    expect(chat.note).to_have_count(2)
    chat.ask("Three")
    assert "signature" not in json.dumps(sent(simulator)[-1].body["messages"])
