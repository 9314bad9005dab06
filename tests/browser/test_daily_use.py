"""Branches, reading, writing, cost and the sidebar."""

import json
import re

import pytest
from playwright.sync_api import expect

from chat.models import Conversation, Message, Preferences
from chat.simulator import Script
from tests.browser.chat_page import (
    COUNT_TO_FORTY,
    MANY_PARAGRAPHS,
    PHONE,
    ChatPage,
    before_its_script,
    release,
    sent,
    stop_the_clock,
    stored_conversation,
)

RICH_REPLY = """\
| a | b |
|---|---|
| 1 | 2 |

```python
print("hi")
```

\\(x^2\\) and $$\\frac{1}{2}$$, a [late link][ref] and **北京**。

```mermaid
graph TD; A-->B
```

مرحبا بالعالم

[ref]: https://example.com/
"""

# Branches


def test_editing_a_prompt_adds_a_version_to_step_between(chat):
    chat.ask("First wording")
    chat.button("Edit").click()
    editor = chat.page.get_by_role("textbox", name="Edit message")
    expect(editor).to_have_value("First wording")
    editor.fill("Second wording")
    editor.press("Enter")
    expect(chat.prompts).to_contain_text(["2 / 2"])
    expect(chat.reply).to_contain_text("Second wording")
    chat.wait()
    chat.button("Previous version").click()
    expect(chat.reply).to_contain_text("First wording")
    expect(chat.button("Next version")).to_be_focused()
    chat.assert_same_after_reload()


def test_a_reply_is_regenerated_by_another_model_and_forked(chat, simulator):
    chat.ask("Hello")
    original = chat.page.url
    chat.button("Ask another Claude").click()
    chat.button("Claude Sonnet 5.6").click()
    expect(chat.reply).to_contain_text("2 / 2")
    assert sent(simulator)[-1].body["model"] == "claude-sonnet-5-6"
    with chat.page.expect_navigation():
        chat.button("Fork from here").dblclick()
    assert chat.page.url != original
    chat.ask("In the fork")
    expect(chat.sidebar.get_by_role("listitem")).to_have_count(2)
    chat.assert_healthy()


def test_model_effort_and_instructions_change_in_mid_conversation(chat, simulator):
    chat.ask("Hello")
    chat.page.get_by_role("combobox", name="Model").select_option("claude-sonnet-5-6")
    chat.page.get_by_role("combobox", name="Effort").select_option("low")
    chat.choose("Instructions")
    chat.page.get_by_role("textbox", name="Instructions").fill("Answer in verse.")
    chat.button("Save").click()
    expect(chat.page.get_by_role("dialog")).to_have_count(0)
    chat.ask("Again")
    body = sent(simulator)[-1].body
    assert (body["model"], body["output_config"]["effort"]) == ("claude-sonnet-5-6", "low")
    assert "Answer in verse." in json.dumps(body["messages"])
    expect(chat.alert).to_have_count(0)


# Reading


def test_a_rich_reply_renders_copies_and_is_the_same_after_a_reload(chat, simulator):
    chat.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    simulator.script(Script(text=RICH_REPLY, redacted=1, pace=0.002))
    chat.ask("Show me")
    expect(chat.reply.get_by_role("table")).to_be_visible()
    expect(chat.reply.locator("math")).to_have_count(2)
    expect(chat.reply.locator(".diagram img")).to_be_visible()
    expect(chat.reply.get_by_role("link", name="late link")).to_be_visible()
    expect(chat.reply.get_by_text("مرحبا")).to_have_css("direction", "rtl")
    chat.assert_same_after_reload()

    stop_the_clock(chat.page)
    chat.button("Copy").first.click()
    expect(chat.button("Copied")).to_be_visible()
    assert chat.page.evaluate("navigator.clipboard.readText()") == 'print("hi")'
    with chat.page.expect_download() as download:
        chat.button("Download").first.click()
    assert download.value.suggested_filename == "code.py"
    copy = chat.reply.get_by_role("button", name="Copy as Markdown")
    copy.click()
    expect(copy).to_have_class(re.compile("i-check"))
    assert chat.page.evaluate("navigator.clipboard.readText()") == RICH_REPLY.strip()


def test_copying_works_without_the_clipboard_api_as_over_plain_http(page, simulator):
    page.context.grant_permissions(["clipboard-read"])
    page.add_init_script("delete Clipboard.prototype.write")
    simulator.script(Script(text="```sh\nmake run\n```"))
    chat = ChatPage(page)
    chat.ask("Which *command*?")
    stop_the_clock(page)
    chat.button("Copy").click()
    expect(chat.button("Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == "make run"
    copy = chat.button("Copy as Markdown").first
    copy.click()
    expect(copy).to_have_class(re.compile("i-check"))
    assert page.evaluate("navigator.clipboard.readText()") == "Which *command*?"


def test_long_code_gets_all_its_colours_after_the_reply_ends(chat, simulator):
    code = "".join(f"x{n}=f({n},'<b>',None)\n" for n in range(400))
    simulator.script(Script(text=f"```python\n{code}```", thinking=[], hold_after="mid_text"))
    chat.send("Write code")
    expect(chat.reply).to_contain_text("x0=f(0")
    release(simulator)
    expect(chat.reply.locator(".lines .s")).to_have_count(400)
    assert chat.reply.locator("pre").text_content() == code
    chat.assert_same_after_reload()


def test_a_selection_outlives_the_rest_of_the_reply(chat, simulator):
    simulator.script(Script(text=MANY_PARAGRAPHS, thinking=[], hold_after="mid_text"))
    chat.send("Write at length")
    chat.text("Paragraph 55.").select_text()
    release(simulator)
    chat.wait()
    assert chat.page.evaluate("getSelection().toString()").strip() == "Paragraph 55."
    expect(chat.text("Paragraph 55.")).to_be_in_viewport()


def test_older_turns_load_as_the_reader_nears_them_and_leave_their_place_alone(page, server):
    chat = ChatPage(page, stored_conversation(server, page.user, turns=40))
    expect(chat.text("Answer 39.")).to_be_in_viewport()
    chat.text("Question 25.").scroll_into_view_if_needed()
    expect(chat.prompts).to_have_count(30)
    expect(chat.text("Question 25.")).to_be_in_viewport()


def found_far_back(page, server, turns):
    stored_conversation(server, page.user, turns=turns)
    page.goto("/search/?q=Answer+7")
    page.get_by_role("link", name="Answer 7").click()
    chat = ChatPage(page, None)
    expect(chat.replies.get_by_text("Answer 7.")).to_be_in_viewport()
    return chat


def test_a_search_result_opens_far_back_and_sending_returns_to_the_end(page, server):
    chat = found_far_back(page, server, turns=60)
    chat.send("Back at the end")
    expect(chat.reply).to_contain_text("Back at the end")
    expect(chat.reply).to_be_in_viewport()


def test_reading_on_from_a_search_result_does_not_skip_to_the_end(page, server):
    chat = found_far_back(page, server, turns=100)
    page.wait_for_function("CSS.highlights.size")  # The page has scrolled to the word.
    last_loaded = chat.reply.get_attribute("id")
    page.evaluate("scroller.scrollTop = scroller.scrollHeight")
    expect(chat.reply).not_to_have_id(last_loaded)
    expect(chat.button("Jump to the end")).to_be_visible()
    expect(chat.reply).not_to_be_in_viewport()


def test_the_print_view_holds_the_conversation_alone(chat):
    chat.ask("Hello")
    chat.page.emulate_media(media="print")
    expect(chat.reply).to_be_visible()
    expect(chat.sidebar).to_be_hidden()
    expect(chat.box).to_be_hidden()
    expect(chat.page.get_by_role("button")).to_have_count(0)


def test_a_new_chat_weighs_under_100_kb_even_with_what_it_loads_later(chat):
    chat.ask("Hello")
    loaded = chat.page.evaluate("""
      ["navigation", "resource"].flatMap((kind) => performance.getEntriesByType(kind))
        .map(({ name, transferSize }) => [name, transferSize])
    """)
    assert 10_000 < sum(size for _, size in loaded) < 100_000
    assert not [name for name, _ in loaded if "artifacts" in name]


def test_cost_is_folded_under_each_reply_and_totalled_above(chat):
    chat.ask("Hello")
    expect(chat.reply.get_by_text("read from cache")).to_be_hidden()
    chat.reply.get_by_text(re.compile(r"\$0\.\d\d$")).click()
    expect(chat.reply.get_by_text(re.compile("claude-.* tokens in .* from cache"))).to_be_visible()
    total = chat.page.get_by_title("What this conversation has cost")
    expect(total).to_have_text(re.compile(r"\$0\.\d\d$"))
    total.click()
    expect(total).to_have_text(re.compile(r"^\$0\.\d{2,4}$"))


def test_a_used_up_cap_is_said_once(chat, server):
    server.call(lambda me: Preferences.objects.create(user_id=me, monthly_cap=0), chat.page.user.id)
    chat.page.reload()
    sentence = chat.text("You have reached your monthly cap").filter(visible=True)
    expect(sentence).to_have_count(1)
    chat.ask("Hello")
    expect(chat.alert).to_contain_text("monthly cap")
    expect(sentence).to_have_count(1)


def test_an_unknown_price_reads_as_unknown(chat, server):
    chat.ask("Hello")

    def forget_the_cost(me):
        reply = Message.objects.get(conversation__owner=me, role="assistant")
        reply.usage["cost"] = None
        reply.save()

    server.call(forget_the_cost, chat.page.user.id)
    chat.page.reload()
    expect(chat.reply.locator(".usage summary")).to_contain_text("unknown")


# Writing


def test_each_conversation_keeps_its_own_draft(chat):
    chat.ask("Hello")
    address = chat.page.url
    chat.box.fill("For this one")
    chat.page.goto("/")
    expect(chat.box).to_have_value("")
    chat.box.fill("For a new one")
    chat.page.reload()
    expect(chat.box).to_have_value("For a new one")
    chat.page.goto(address)
    expect(chat.box).to_have_value("For this one")


def test_a_new_chats_model_waits_with_its_draft_and_is_forgotten_once_sent(chat, simulator):
    model = chat.page.get_by_role("combobox", name="Model")
    model.select_option("claude-sonnet-5-6")
    chat.page.reload()
    chat.ask("Hello")
    assert sent(simulator)[-1].body["model"] == "claude-sonnet-5-6"
    chat.page.goto("/")
    expect(model).to_have_value("claude-opus-5-6")


def test_typing_goes_to_the_box_and_paging_to_the_conversation(page, server):
    chat = ChatPage(page, stored_conversation(server, page.user, turns=15))
    chat.text("Answer 14.").click()
    page.keyboard.type("So? Go on")
    expect(chat.box).to_have_value("So? Go on")
    page.keyboard.press("PageUp")
    expect(chat.reply).not_to_be_in_viewport()
    page.keyboard.press("PageDown")
    expect(chat.reply).to_be_in_viewport()


def test_a_draft_survives_a_send_from_another_tab(chat):
    chat.ask("Hello")
    other = chat.second_tab()
    chat.box.fill("Still writing")
    other.ask("From the other tab")
    chat.page.reload()
    expect(chat.box).to_have_value("Still writing")


def test_what_is_typed_before_the_script_arrives_is_kept(page):
    chat = ChatPage(page, None)
    with before_its_script(page, "/", "chat"):
        chat.box.fill("Quick fingers")
    page.reload()
    expect(chat.box).to_have_value("Quick fingers")


@pytest.mark.parametrize("way", ["Enter", "Send"])
def test_what_is_attached_and_sent_before_the_script_arrives_goes_out_once(page, simulator, way):
    chat = ChatPage(page, None)
    file = {"name": "early.txt", "mimeType": "text/plain", "buffer": b"An early file"}
    with before_its_script(page, "/", "chat"):
        page.get_by_label("Attach files").set_input_files(file)
        chat.box.fill("Quick fingers")
        for _ in range(2):
            chat.box.press("Enter") if way == "Enter" else chat.button("Send").click()
    expect(chat.replies).to_have_count(1)
    chat.wait()
    (request,) = sent(simulator)
    document, text = request.body["messages"][0]["content"][:2]
    assert (document["source"]["data"], text["text"]) == ("An early file", "Quick fingers")


def test_a_search_typed_before_the_script_arrives_is_made(page, server):
    stored_conversation(server, page.user)
    with before_its_script(page, "/search/", "search"):
        page.get_by_role("searchbox").fill("answer")
    expect(page.get_by_role("link", name="Answer 0.")).to_be_visible()


def test_a_button_pressed_before_the_script_arrives_does_its_work(page, server):
    with before_its_script(page, stored_conversation(server, page.user), "controls"):
        ChatPage(page, None).button("Edit").click()
    expect(page.get_by_role("textbox", name="Edit message")).to_have_value("Question 0.")


def test_a_very_long_reply_is_whole_when_joined_late_and_when_it_ends(chat, simulator):
    rows = "".join(f"|{n}" + "|é🙂" * 15 + "|\n" for n in range(120))
    formulas = "".join(f"\n\nStep{n}: $x_{{{n}}}^2$" for n in range(200))
    text = "|n" * 16 + "|\n" + "|-" * 16 + "|\n" + rows + formulas + "\n\nEnd"
    simulator.script(Script(text=text, thinking=[], hold_after="before_stop"))
    chat.send("Tabulate")
    expect(chat.reply).to_contain_text("Step199")
    chat.page.reload()
    expect(chat.reply.get_by_text("End", exact=True)).to_be_in_viewport()
    cell = chat.reply.locator("td").nth(1500).element_handle()
    release(simulator)
    chat.wait()
    assert cell.evaluate("(cell) => cell.isConnected")
    chat.assert_same_after_reload()
    expect(chat.reply.get_by_text("End", exact=True)).to_be_in_viewport()
    expect(chat.reply.locator("td:first-child")).to_have_text([str(n) for n in range(120)])
    expect(chat.reply.locator("math")).to_have_count(200)


def test_the_box_grows_in_a_browser_without_field_sizing(page):
    page.add_init_script("CSS.supports = () => false")
    chat = ChatPage(page)
    chat.box.fill("line\n" * 6)
    page.reload()
    chat.box.evaluate("(box) => (box.style.fieldSizing = 'fixed')")
    assert chat.box.evaluate("(box) => box.value && box.scrollHeight - box.clientHeight") == 0


def test_on_a_touch_keyboard_enter_starts_a_new_line(phone):
    phone.box.fill("One")
    phone.box.press("Enter")
    expect(phone.box).to_have_value("One\n")
    phone.button("Send").tap()
    expect(phone.prompts).to_have_text(["One"])


def test_opening_a_conversation_readies_the_box_but_raises_no_touch_keyboard(new_page, server):
    for screen, is_focused in [({}, True), (PHONE, False)]:
        page = new_page(**screen)
        chat = ChatPage(page, stored_conversation(server, page.user))
        expect(chat.reply).to_be_in_viewport()
        assert chat.box.evaluate("(box) => box === document.activeElement") == is_focused


@pytest.mark.parametrize("name", ["Tools: 1", "Conversation menu", "Ask another Claude"])
def test_a_menus_button_also_closes_it(chat, name):
    chat.ask("Hello")
    menu = chat.page.locator(":popover-open")
    for is_open in (True, False, True):
        chat.button(name).click()
        expect(menu).to_have_count(int(is_open))
        expect(chat.page.get_by_role("button", expanded=True)).to_have_count(int(is_open))


def test_a_temporary_chat_stays_out_of_the_list_and_search(chat):
    with chat.page.expect_navigation():
        chat.page.get_by_role("link", name="Temporary chat").click()
    chat.ask("Marzipan")
    chat.page.reload()
    expect(chat.page.get_by_text("Temporary", exact=True)).to_be_visible()
    chat.page.goto("/search/?q=marzipan")
    expect(chat.page.get_by_role("link", name="marzipan")).to_have_count(0)


def test_the_keyboard_alone_sends_stops_edits_and_finds_the_help(chat, simulator):
    keys = chat.page.keyboard
    simulator.script(Script(text=COUNT_TO_FORTY, hold_after="mid_text"))
    expect(chat.box).to_be_focused()
    keys.type("Two")
    keys.press("Shift+Enter")
    keys.type("lines\n")
    expect(chat.reply).to_contain_text("word0")
    keys.press("Escape")
    expect(chat.reply).to_contain_text("You stopped this reply")
    keys.press("ArrowUp")
    keys.type(", edited\n")
    expect(chat.prompts).to_contain_text(["Two lines, edited"])
    expect(chat.box).to_be_focused()
    chat.wait()

    for _ in range(20):
        keys.press("Shift+Tab")
        if chat.button("Conversation menu").evaluate("(button) => button.matches(':focus')"):
            break
    keys.press("Enter")
    keys.press("ArrowDown")
    expect(chat.button("Instructions")).to_be_focused()
    keys.press("Escape")
    expect(chat.button("Conversation menu")).to_be_focused()
    keys.press("?")
    expect(chat.page.get_by_role("dialog", name="Keyboard shortcuts")).to_be_visible()
    keys.press("Escape")
    keys.press("Shift+Escape")
    expect(chat.box).to_be_focused()
    keys.press("Control+.")
    expect(chat.sidebar).to_be_hidden()
    with chat.page.expect_navigation():
        keys.press("Control+Shift+O")
    expect(chat.text("What are you working on?")).to_be_visible()
    expect(chat.sidebar).to_be_hidden()
    keys.press("Control+k")
    expect(chat.page.get_by_role("searchbox")).to_be_focused()


# The sidebar


def choose_in_sidebar(chat, title, item):
    chat.sidebar.get_by_role("listitem").filter(has_text=title).get_by_role("button").click()
    chat.button(item).click()


def test_the_sidebar_groups_by_date_and_pins_renames_and_archives(page, server):
    for title in ("Old", "New"):
        stored_conversation(server, page.user, title=title)
    server.call(
        lambda me: Conversation.objects.filter(owner=me, title="Old").update(
            updated_at="2020-05-15 12:00Z"
        ),
        page.user.id,
    )
    chat = ChatPage(page)
    expect(chat.sidebar.get_by_role("heading").last).to_have_text("May 2020")
    choose_in_sidebar(chat, "Old", "Pin")
    expect(chat.sidebar.get_by_role("heading").first).to_have_text("Pinned")
    choose_in_sidebar(chat, "Old", "Rename")
    page.keyboard.type("Kept\n")
    expect(chat.sidebar.get_by_role("listitem")).to_have_text(["Kept", "New"])
    choose_in_sidebar(chat, "New", "Archive")
    expect(chat.sidebar.get_by_role("listitem")).to_have_text(["Kept"])
    page.goto("/archived/")
    page.get_by_role("main").get_by_role("button", name="Options").click()
    chat.button("Unarchive").click()
    expect(chat.sidebar.get_by_role("listitem")).to_have_text(["Kept", "New"])


@pytest.mark.parametrize("count", [40, 60])
def test_the_sidebar_stays_where_it_was_when_a_conversation_is_chosen_in_it(page, server, count):
    def add_conversations(me, count):
        for n in range(count):
            Conversation.objects.create(owner_id=me, title=f"Chat {n}.")

    server.call(add_conversations, page.user.id, count)
    chat = ChatPage(page)
    oldest = chat.sidebar.get_by_role("link", name="Chat 0.")
    if count > 40:
        chat.sidebar.get_by_role("link", name="Show more").click()
    with page.expect_navigation():
        oldest.click()
    expect(oldest).to_be_in_viewport()
    expect(oldest).to_have_attribute("aria-current", "page")


def test_deleting_the_open_conversation_closes_it_in_every_tab_and_can_be_undone(page, server):
    chat = ChatPage(page, stored_conversation(server, page.user))
    other = chat.second_tab()
    other.ask("Watching from here")
    chat.choose("Delete")
    expect(other.text("What are you working on?")).to_be_visible()
    expect(chat.sidebar.get_by_role("listitem")).to_have_count(0)
    chat.button("Undo").click()
    expect(chat.prompts).to_have_count(2)


def test_the_menu_exports_a_chat_that_was_only_just_begun(chat):
    chat.ask("Marzipan")
    chat.button("Conversation menu").click()
    with chat.page.expect_download() as download:
        chat.page.get_by_role("link", name="Export as Markdown").click()
    assert "Marzipan" in download.value.path().read_text()
