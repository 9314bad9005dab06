"""Faults that people have reported in other chat interfaces, one test each."""

import json
import re

from playwright.sync_api import expect

from chat.models import Checkpoint, Message
from chat.simulator import Script
from tests.browser.chat_page import (
    COUNT_TO_FORTY,
    LOST_CONNECTION,
    MANY_PARAGRAPHS,
    ChatPage,
    release,
    sent,
    stored_conversation,
)
from tests.support.waiting import wait_until


def test_a_reloaded_reply_does_not_start_mid_sentence(chat, simulator):
    simulator.script(Script(text=COUNT_TO_FORTY, hold_after="mid_text"))
    chat.send("Count")
    expect(chat.reply).to_contain_text("word0")
    chat.page.reload()
    answer = chat.reply.locator(".body > .prose")
    expect(answer).to_have_text(re.compile(r"^\s*word0 word1"))
    release(simulator)
    expect(answer).to_have_text(COUNT_TO_FORTY)


def test_switching_chats_does_not_lose_the_answer(chat, simulator, server):
    simulator.script(Script(text=COUNT_TO_FORTY, hold_after="mid_text"))
    chat.send("Count")
    expect(chat.reply).to_contain_text("word0")
    address = chat.page.url
    chat.page.goto("about:blank")
    release(simulator)
    server.wait_until(
        lambda me: not Message.objects.filter(conversation__owner=me, state="running").exists(),
        chat.page.user.id,
    )
    chat.page.goto(address)
    expect(chat.reply).to_contain_text(COUNT_TO_FORTY)


def test_a_suspended_phone_does_not_return_to_a_frozen_chat(page, simulator):
    lines, dead = [], []

    def line_that_can_die_silently(route):
        lines.append(route)
        route.connect_to_server().on_message(lambda frame: route in dead or route.send(frame))

    page.route_web_socket("**/ws/", line_that_can_die_silently)
    page.clock.install()
    chat = ChatPage(page)
    simulator.script(Script(text=COUNT_TO_FORTY, hold_after="mid_text"))
    chat.send("Count")
    expect(chat.reply).to_contain_text("word0")
    dead.extend(lines)
    release(simulator)
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    page.clock.run_for(8500)
    expect(chat.reply).to_contain_text(COUNT_TO_FORTY)
    expect(chat.button("Stop")).to_be_hidden()
    assert len(lines) > len(dead)


def test_a_crash_leaves_no_spinner_that_never_ends(start_server, new_page, simulator, problems):
    problems.expect(*LOST_CONNECTION)
    server = start_server()
    chat = ChatPage(new_page(server=server))
    simulator.script(Script(text=COUNT_TO_FORTY, thinking=[], hold_after="mid_text"))
    chat.send("Count")
    wait_until(lambda: simulator.holding)
    server.wait_until(lambda: any(b"word0" in bytes(c.events) for c in Checkpoint.objects.all()))
    server.kill()
    server.start()
    expect(chat.reply).to_contain_text("This reply was interrupted")
    expect(chat.reply).to_contain_text("word0")
    expect(chat.button("Stop")).to_be_hidden()
    chat.button("Retry").click()
    expect(chat.reply).to_contain_text("This reply is simulated")


def test_rendering_work_does_not_grow_with_the_length_of_the_chat(page, server, simulator):
    chat = ChatPage(page, stored_conversation(server, page.user, turns=100))
    expect(page.get_by_role("article")).to_have_count(30)
    simulator.script(Script(text=MANY_PARAGRAPHS, thinking=[], hold_after="mid_text"))
    chat.send("Go on")
    expect(chat.text("Paragraph 20.")).to_be_visible()
    page.evaluate("""() => {
      window.touched = 0;
      const watcher = new MutationObserver((changes) => (touched += changes.length));
      const settled = "#thread > :not(.running), .running .prose > p:first-child";
      const everything = { subtree: true, childList: true, characterData: true, attributes: true };
      for (const part of document.querySelectorAll(settled)) watcher.observe(part, everything);
    }""")
    release(simulator)
    chat.wait()
    assert page.evaluate("touched") == 0


def test_new_tokens_do_not_drag_the_reader_to_the_bottom(chat, simulator):
    simulator.script(Script(text=MANY_PARAGRAPHS, thinking=[], hold_after="mid_text"))
    chat.send("Write at length")
    expect(chat.text("Paragraph 55.")).to_be_in_viewport()
    chat.page.mouse.move(700, 300)
    chat.page.mouse.wheel(0, -10_000)
    expect(chat.text("Paragraph 0.")).to_be_in_viewport()
    expect(chat.button("Jump to the end")).to_be_visible()
    release(simulator)
    chat.wait()
    expect(chat.text("Paragraph 0.")).to_be_in_viewport()
    chat.button("Jump to the end").click()
    expect(chat.text("Paragraph 119.")).to_be_in_viewport()


def test_the_page_still_follows_a_reply_after_something_above_shrinks(chat, simulator):
    simulator.script(Script(text=MANY_PARAGRAPHS, thinking=[], hold_after="before_stop"))
    chat.send("Write")
    expect(chat.text("Paragraph 119.")).to_be_in_viewport()
    # As when a table's new row changes how the earlier ones wrap.
    chat.reply.locator(".prose").evaluate("""async (prose) => {
        await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
        prose.firstChild.hidden = true;
        prose.append(...[..."abcdefgh"].map(() => prose.lastChild.cloneNode(true)));
        document.elementFromPoint(600, 300); // Lays out between frames, as a resting mouse does.
        scroller.scrollTop;
        for (const _ of "ab") await new Promise(requestAnimationFrame);
    }""")
    expect(chat.reply.locator(".progress")).to_be_in_viewport()
    release(simulator)


def test_the_enter_that_confirms_a_candidate_does_not_send(chat, simulator):
    def confirm_candidate(field):
        field.fill("にほん")
        for how in ({"isComposing": True}, {"keyCode": 229}):
            field.dispatch_event("keydown", {"key": "Enter", **how})

    confirm_candidate(chat.box)
    expect(chat.box).to_have_value("にほん")
    chat.ask("日本")
    chat.button("Edit").click()
    confirm_candidate(chat.page.get_by_label("Edit message"))
    chat.button("Cancel").click()
    chat.ask("Done")
    expect(chat.prompts).to_have_text(["日本", "Done"])
    assert len(sent(simulator)) == 2


def test_two_dollar_signs_are_not_read_as_maths(chat, simulator):
    simulator.script(Script(text="It costs $5 or $10, and `$a and $b` too. But $x^2$ is maths."))
    chat.ask("Prices")
    expect(chat.reply).to_contain_text("It costs $5 or $10, and $a and $b too.")
    expect(chat.reply.locator("math")).to_have_count(1)


def test_no_script_in_a_reply_runs_in_the_account(chat, simulator):
    tricks = [
        "<script>window.ran = true</script>",
        "<img src=x onerror='window.ran = true'>",
        "[click](javascript:window.ran=true)",
        "$\\href{javascript:window.ran=true}{x}$",
        "&lt;svg onload='window.ran = true'&gt;",
    ]
    simulator.script(Script(text="\n\n".join(tricks)))
    chat.ask("Try it")
    expect(chat.reply.locator("script, img, [onload], [href^=javascript]")).to_have_count(0)
    assert chat.page.evaluate("window.ran") is None
    assert "unsafe" not in chat.page.reload().headers["content-security-policy"]


def test_a_remote_image_does_not_load_by_itself(chat, simulator):
    address, asked = f"{simulator.url}/leak.png?chat=secret", []
    chat.page.on("request", lambda request: asked.append(request.url))
    simulator.script(Script(text=f"![A chart]({address})"))
    chat.ask("Show me")
    expect(chat.reply.get_by_role("link", name="A chart")).to_have_attribute("href", address)
    assert address not in asked


def test_another_account_cannot_read_or_continue_the_chat(page, new_page, server, simulator):
    address = stored_conversation(server, server.create_user())
    assert new_page(server.administrator).request.get(address).status == 404
    assert page.request.get(address).status == 404

    def aim_at_theirs(route):
        line, theirs = route.connect_to_server(), {"conversation": address.split("/")[2]}
        route.on_message(lambda frame: line.send(json.dumps(json.loads(frame) | theirs)))

    page.route_web_socket("**/ws/", aim_at_theirs)
    chat = ChatPage(page)
    chat.send("Let me in")
    expect(chat.alert).to_contain_text("not found")
    expect(chat.box).to_have_value("Let me in")
    assert sent(simulator) == []
