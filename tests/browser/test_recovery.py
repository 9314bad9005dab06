"""From a first run to a mended conversation, and what bad input gets."""

import re

import pytest
from playwright.sync_api import expect

from chat.simulator import Fault, Script
from tests.browser.chat_page import LOST_CONNECTION, ChatPage, sent
from tests.support.environment import PASSWORD
from tests.support.waiting import free_port

REPAIR = "Retry without thinking blocks"
MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>'


def open_sample(chat, fault):
    chat.page.goto("/")
    chat.page.get_by_label("Kind of error").select_option(fault)
    chat.button("Show me a thinking error").click()
    chat.page.wait_for_url("**/c/*/")


def goes_on_without_another_repair(chat, address):
    chat.page.goto(address)
    chat.ask("And after a restart?")
    expect(chat.reply).to_contain_text("And after a restart?")
    expect(chat.alert).to_have_count(0)
    expect(chat.note).to_have_count(1)


def test_a_newcomer_mends_each_sample_by_a_click_and_then_by_preference(
    start_server, new_page, problems
):
    problems.expect(*LOST_CONNECTION)
    server = start_server(connected=False)
    page = new_page(False, server=server)
    page.goto(re.search(r"http://\S+/accounts/join/\S+", server.log)[0])
    page.get_by_label("Username").fill("first")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_label("Type it again").fill(PASSWORD)
    page.get_by_role("button", name="Create account").click()
    page.get_by_role("button", name="Try the simulator").click()
    expect(page.get_by_role("complementary", name="Simulator")).to_be_visible()

    chat = ChatPage(page)
    chat.ask("Hello")
    chat.reply.get_by_text("Thinking", exact=True).click()
    expect(chat.reply.locator(".thoughts")).to_be_visible()
    chat.assert_healthy()

    mended = []
    for fault in ("E1", "E2", "E3"):
        open_sample(chat, fault)
        expect(chat.alert).to_contain_text("thinking was refused")
        page.reload()
        expect(chat.alert.get_by_text("Request req_")).to_be_hidden()
        chat.alert.get_by_text("Technical details").click()
        expect(chat.alert.get_by_text("Request req_")).to_be_visible()
        turns = chat.prompts.count()
        chat.button(REPAIR).dblclick()
        expect(chat.note).to_contain_text("Left out")
        expect(chat.reply).to_contain_text("simulated")
        expect(chat.replies).to_have_count(turns)
        expect(chat.text("thinking is no longer sent.").first).to_be_visible()
        chat.assert_same_after_reload()
        mended.append(page.url)

    page.goto("/settings/")
    with page.expect_response(lambda response: response.request.method == "POST"):
        page.get_by_role("checkbox", name="Strip thinking on error").check()
    open_sample(chat, "E2")
    expect(chat.note).to_contain_text("This was automatic")
    chat.wait()
    expect(chat.alert).to_have_count(0)
    mended.append(page.url)

    server.restart()
    for address in mended:
        goes_on_without_another_repair(chat, address)


def test_the_agreed_names_each_belong_to_one_control(chat, simulator):
    page = chat.page
    chat.ask("Hello")
    simulator.script(Script(hold_after="mid_text"))
    expect(page.get_by_role("button", name="Edit")).to_have_count(1)
    expect(page.get_by_role("button", name="Retry")).to_have_count(0)
    expect(page.get_by_role("button", name="Stop")).to_have_count(0)
    chat.send("Again")
    expect(page.get_by_role("button", name="Stop")).to_have_count(1)
    expect(page.get_by_label("Message")).to_have_count(1)
    expect(page.get_by_label("Attach files")).to_have_count(1)
    expect(page.get_by_role("article")).to_have_count(4)
    chat.assert_healthy()


def test_a_wrong_key_is_named_and_the_prompt_is_answered_once_it_is_right(chat, simulator):
    simulator.script(Fault(401))
    chat.ask("Keep these words")
    expect(chat.alert).to_contain_text("The API key was refused")
    expect(chat.button(REPAIR)).to_have_count(0)
    chat.button("Retry").click()
    expect(chat.reply).to_contain_text("simulated")
    expect(chat.prompts).to_have_text(["Keep these words"])
    chat.assert_healthy()


def test_an_unreachable_api_is_named_and_the_prompt_is_kept(start_server, new_page):
    server = start_server(ANTHROPIC_BASE_URL=f"http://127.0.0.1:{free_port()}")
    chat = ChatPage(new_page(server=server))
    chat.send("Anyone there?")
    expect(chat.reply).to_contain_text("The API could not be reached")
    chat.button("Stop").click()
    expect(chat.button("Retry")).to_be_visible()
    expect(chat.prompts).to_have_text(["Anyone there?"])


@pytest.mark.parametrize(
    ("text", "reason"),
    [(" \n ", "is empty"), ("word " * 100_001, "too long")],
    ids=["empty", "oversized"],
)
def test_a_message_that_cannot_be_sent_stays_in_the_box(chat, simulator, text, reason):
    chat.send(text)
    expect(chat.alert).to_contain_text(reason)
    assert chat.box.input_value() == text
    assert sent(simulator) == []


def test_a_frame_that_the_server_cannot_read_gives_the_text_back(page):
    def damage(route):
        server = route.connect_to_server()
        route.on_message(lambda frame: server.send(frame.replace('"send_id"', '"lost"')))

    page.route_web_socket("**/ws/", damage)
    chat = ChatPage(page)
    chat.send("Keep these words")
    expect(chat.alert).to_contain_text("could not read that request")
    expect(chat.box).to_have_value("Keep these words")
    expect(chat.text("What are you working on?")).to_be_visible()


def test_markup_in_a_prompt_a_reply_and_a_title_stays_text(chat, simulator):
    simulator.script(Script(text=MARKUP, thinking=[MARKUP]))
    chat.ask(MARKUP)
    chat.choose("Rename")
    chat.page.get_by_label("Title").fill(MARKUP)
    chat.page.keyboard.press("Enter")
    expect(chat.page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(chat.sidebar.get_by_role("link", name=MARKUP)).to_be_visible()
    expect(chat.prompts).to_have_text([MARKUP])
    expect(chat.reply).to_contain_text("<script>document.title=1</script>")
    expect(chat.page.locator("img[onerror], #thread script")).to_have_count(0)
    chat.assert_same_after_reload()
    expect(chat.page).to_have_title(f"{MARKUP} · Threadmend")
