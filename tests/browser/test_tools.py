"""Web search and code execution, from their switches to what the reply shows."""

import re

from playwright.sync_api import expect

from chat.simulator import Script
from tests.browser.chat_page import release, sent


def search_directly(chat):
    """Newer models search from inside a script, which is then the first step."""
    chat.page.get_by_role("combobox", name="Model").select_option(label="Claude Haiku 4.5")
    chat.switch_tool("Web search")


def test_a_search_shows_live_then_folds_and_cites_its_sources(chat, simulator):
    frames = []
    chat.page.on("websocket", lambda line: line.on("framereceived", lambda f: frames.append(f)))
    chat.page.reload()
    search_directly(chat)
    simulator.script(Script(hold_after="before_result"))
    chat.send("search for darning")
    expect(chat.reply).to_contain_text("Searching for")
    release(simulator)
    chat.wait()
    expect(chat.reply).to_contain_text("Sources")
    chat.assert_same_after_reload()
    results = chat.reply.locator(".results").get_by_role("link")
    expect(results).to_have_count(0)
    chat.text("Searched for").click()
    expect(results.first).to_be_visible()
    assert frames
    assert "encrypted_" not in "".join(frames) + chat.page.content()


def test_a_switch_is_off_at_first_and_carries_over_to_new_chats(chat, simulator):
    chat.ask("Hello")
    assert all("artifact" in tool["name"] for tool in sent(simulator)[-1].body["tools"])
    chat.switch_tool("Web fetch")
    chat.ask("fetch https://example.com/")
    expect(chat.reply).to_contain_text("Read")
    chat.page.goto("/")
    expect(chat.button("Tools: 2")).to_be_visible()
    assert {request.status for request in sent(simulator)} == {200}


def test_a_failing_tool_is_a_step_and_not_a_failed_reply(chat):
    chat.switch_tool("Web search")
    chat.ask("search and fail")
    expect(chat.reply.locator(".step [data-failed]")).to_be_visible()
    chat.assert_healthy()


def test_a_plot_is_shown_and_a_lost_sandbox_is_mentioned(chat, simulator):
    chat.switch_tool("Code execution")
    chat.ask("plot something")
    expect(chat.reply.get_by_role("img")).not_to_have_js_property("naturalWidth", 0)
    chat.reply.get_by_role("link", name=re.compile(r"\.csv")).click()
    panel = chat.page.get_by_role("complementary", name="File")
    expect(panel.get_by_role("region")).to_contain_text(",")
    with chat.page.expect_download() as download:
        panel.get_by_role("link", name="Download").click()
    assert "," in download.value.path().read_text()
    chat.assert_same_after_reload()
    simulator.expire_containers = True
    chat.ask("plot again")
    expect(chat.note).to_contain_text("sandbox is gone")
    expect(chat.alert).to_have_count(0)


def test_a_paused_turn_resumes_as_one_reply(chat, simulator):
    chat.switch_tool("Web search")
    chat.ask("search with a pause")
    assert len(sent(simulator)) == 2
    expect(chat.replies).to_have_count(1)
    chat.assert_same_after_reload()


def test_stopping_in_the_middle_of_a_tool_and_switching_it_off_leave_a_working_chat(
    chat, simulator
):
    search_directly(chat)
    simulator.script(Script(hold_after="before_result"))
    chat.send("search for darning")
    expect(chat.reply).to_contain_text("Searching for")
    chat.button("Stop").click()
    expect(chat.reply).to_contain_text("You stopped this reply")
    chat.switch_tool("Web search")
    chat.ask("Never mind")
    assert [request.status for request in sent(simulator)] == [200, 200]
    expect(chat.alert).to_have_count(0)


def test_a_refusal_shows_as_one_and_offers_to_reword(chat, simulator):
    simulator.script(Script(text="", stop_reason="refusal"))
    chat.ask("Something")
    expect(chat.alert).to_contain_text("Claude declined")
    chat.button("Reword your prompt").click()
    expect(chat.page.get_by_label("Edit message")).to_be_focused()


def test_every_recording_ends_on_the_page_that_a_reload_shows(chat, simulator, reference):
    recordings = sorted((reference / "recordings").glob("*.sse"))
    assert recordings
    for recording in recordings:
        if recording.name == "pause-turn.2.sse":
            continue
        turn = (
            sorted(recording.parent.glob("pause-turn.?.sse")) if "pause" in recording.name else []
        )
        simulator.script(*(Script(sse=part.read_bytes()) for part in turn or [recording]))
        chat.page.goto("/")
        chat.ask(recording.name)
        expect(chat.reply.locator(".body")).not_to_be_empty()
        expect(chat.alert).to_have_count(int("refusal" in recording.name))
        chat.assert_same_after_reload()
