"""The chat page as a person uses it: by roles and names."""

from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from chat import search
from chat.conversations import tree
from chat.models import Conversation
from tests.support.waiting import wait_until

PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}
LOST_CONNECTION = ("WebSocket connection", "net::ERR_")
COUNT_TO_FORTY = " ".join(f"word{n}" for n in range(40))
MANY_PARAGRAPHS = "\n\n".join(f"Paragraph {n}." for n in range(120))


def _store_conversation(owner, turns, title):
    chat = Conversation.objects.create(owner_id=owner, title=title, has_final_title=True)
    messages = [None]
    for n in range(turns):
        for role, text in [("user", f"Question {n}."), ("assistant", f"Answer {n}.")]:
            blocks = [{"type": "text", "text": text}]
            messages.append(tree.add(chat, messages[-1], role=role, blocks=blocks))
    tree.move_to(chat, messages[-1].pk)
    search.index_messages(owner, messages[1:])
    return chat.get_absolute_url()


def stored_conversation(server, user, turns=1, title="Stored"):
    """The address of a conversation that was held earlier."""
    return server.call(_store_conversation, user.id, turns, title)


def sent(simulator):
    """The requests for replies, without those for titles and summaries."""
    return [r for r in simulator.requests if r.path.endswith("/messages") and not r.side]


def release(simulator):
    wait_until(lambda: simulator.holding)
    simulator.release()


@contextmanager
def before_its_script(page, address, script):
    """Opens `address`, whose modules do not run until the block ends."""
    held = []
    page.route(f"**/js/{script}.*", lambda route: held.append(route), times=1)
    page.goto(address, wait_until="commit")
    wait_until(lambda: page.wait_for_timeout(0) or held)  # Routes run only during a call.
    yield
    held[0].continue_()
    page.wait_for_load_state()


def stop_the_clock(page):
    """What the page would show for a moment, such as "Copied", stays."""
    page.clock.install(time=0)
    page.clock.pause_at(24 * 60 * 60)


def assert_accessible(page):
    """No serious or critical finding, in either theme."""
    for scheme, rules in [("light", {}), ("dark", {"runOnly": ["color-contrast"]})]:
        page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
        # Preloading would have axe itself add a style, which the policy forbids.
        options = {"resultTypes": ["violations"], "iframes": False, "preload": False} | rules
        violations = Axe().run(page, options=options).response["violations"]
        grave = [v for v in violations if v["impact"] in ("serious", "critical")]
        assert [(page.url, scheme, v["id"], v["nodes"][0]["html"]) for v in grave] == []


class ChatPage:
    def __init__(self, page, address="/"):
        self.page = page
        self.box = page.get_by_role("textbox", name="Message", exact=True)
        self.prompts = page.get_by_role("article", name="You")
        self.replies = page.get_by_role("article", name="Claude")
        self.reply = self.replies.last
        self.alert = page.get_by_role("alert")
        self.note = page.get_by_role("note")
        self.sidebar = page.get_by_role("navigation", name="Conversations")
        if address:
            page.goto(address)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def text(self, words):
        return self.page.get_by_role("main").get_by_text(words)

    def send(self, text):
        self.box.fill(text)
        self.box.press("Control+Enter")

    def ask(self, text):
        """Send, and wait for the reply to end."""
        count = self.replies.count()
        self.send(text)
        expect(self.replies).to_have_count(count + 1)
        self.wait()

    def wait(self):
        expect(self.page.locator("#thread > .running")).to_have_count(0)

    def choose(self, item):
        self.button("Conversation menu").click()
        self.button(item).click()

    def switch_tool(self, name):
        self.page.get_by_role("button", name="Tools").click()
        self.page.get_by_role("checkbox", name=name).click()
        self.page.keyboard.press("Escape")

    def second_tab(self):
        return ChatPage(self.page.context.new_page(), self.page.url)

    def assert_healthy(self):
        expect(self.alert).to_have_count(0)
        expect(self.note).to_have_count(0)

    def assert_same_after_reload(self):
        markup = "() => [...document.querySelectorAll('#thread > *')].map((e) => e.outerHTML)"
        self.wait()
        live = self.page.evaluate(markup)
        self.page.reload()
        assert live == self.page.evaluate(markup)
