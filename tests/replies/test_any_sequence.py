"""The three promises, after any sequence of what people and networks do.

THREADMEND_TEST_SEQUENCES sets how many sequences run, and THREADMEND_TEST_SEED which.
"""

import io
import itertools
import os
from collections import Counter

import lxml.html
from django.contrib.auth.models import User
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)
from PIL import Image

from chat import attachments
from chat.claude.blocks import is_thinking
from chat.claude.rounds import as_sent
from chat.conversations.in_view import FEWEST_SHOWN
from chat.models import Message, Preferences, Project, SiteSettings
from chat.replies.runner import runner
from chat.simulator import KEY, Script
from tests.support.tabs import NOTES, Refused, blocks_sent, damage
from tests.support.waiting import wait_until
from tests.tools.helpers import answer, call, calling, choices

MODELS = [
    "claude-opus-5-6",
    "claude-sonnet-5-6",
    "claude-fable-5-2",
    "claude-haiku-5-5",
    "claude-opus-4-8",
    "claude-sonnet-4-6",
    "claude-haiku-4-5-20251001",
]
TOOLS = ["web_search", "web_fetch", "code_execution", "workshop"]
PROMPTS = st.sampled_from(
    ["Hello", "北京 \0 🧵", "search", "fetch", "plot", "search and pause", "refuse"]
)
SHAPES = st.sampled_from(
    [
        {},
        {},
        {"thinking": []},
        {"thinking": [""]},
        {"thinking": ["One", "Two"], "redacted": 1},
        {"text": "", "stop_reason": "max_tokens"},
        {"text": "", "thinking": []},
    ]
)
OUR_TOOLS = st.sampled_from(["echo", "echo", "fail", "delete", "nonesuch"])
PICK = st.integers(0, 30)
numbers = itertools.count()


class Conversations(RuleBasedStateMachine):
    app = monkeypatch = workshop = steps = None

    @initialize(
        automatic=st.booleans(),
        hostile=st.booleans(),
        model=st.sampled_from(MODELS),
        tools=st.lists(st.sampled_from(TOOLS), unique=True),
    )
    def start(self, automatic, hostile, model, tools):
        self.is_hostile = hostile
        self.simulator = self.app.simulator
        self.simulator.reset()
        self.monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
        SiteSettings(pk=1).save()
        self.user = User.objects.create(username=f"person{next(numbers)}")
        Preferences.objects.create(user=self.user, strip_thinking_on_error=automatic)
        self.project = Project.objects.create(owner=self.user, name="Project")
        self.tab = self.app.open(self.user)
        self.is_sabotaged = False
        self.stored = {}
        self.tab.say("Hello", model=model, tools=tools, project=self.project.pk)

    def teardown(self):
        if hasattr(self, "tab"):
            self.the_next_message_is_answered()
        self.app.close_tabs()

    def pick(self, role, index):
        found = [message for message in self.tab.branch if message.role == role]
        return found[index % len(found)]

    def scripted(self, act, **script):
        self.simulator.script(Script(**script))
        act()
        wait_until(lambda: self.simulator.holding or runner.is_idle)

    def clear_script(self):
        """A refused request leaves its script in the queue."""
        self.tab.settle()
        self.simulator.cues.clear()

    # What people and networks do

    @rule(text=PROMPTS, shape=SHAPES)
    def send(self, text, shape):
        self.scripted(lambda: self.tab.send(text), **shape)
        self.clear_script()

    @rule(kind=st.sampled_from(["txt", "png"]))
    def attach(self, kind):
        content = io.BytesIO(f"Notes {next(numbers)}".encode())
        if kind == "png":
            Image.new("RGB", (8, 8), next(numbers)).save(content, "PNG")
        file = attachments.store(self.user.pk, f"file.{kind}", content.getvalue())
        self.tab.say("Look", files=[file.pk])

    @rule(
        text=PROMPTS, events=st.integers(1, 40), how=st.sampled_from(["stop", "restart", "queue"])
    )
    def interrupt(self, text, events, how):
        self.scripted(lambda: self.tab.send(text), hold_after=events)
        if how == "stop":
            self.tab.ask("stop")
        elif how == "restart":
            self.app.restart()
        else:
            self.tab.send("Queued")
            self.simulator.release()
        self.clear_script()

    @rule(text=PROMPTS, events=st.integers(1, 40), how=st.sampled_from(["cut", "end", "error"]))
    def cut(self, text, events, how):
        self.scripted(lambda: self.tab.send(text), **{f"{how}_after": events})
        self.clear_script()

    @rule(
        rounds=st.lists(st.lists(OUR_TOOLS, min_size=1, max_size=3), min_size=1, max_size=3),
        ending=st.sampled_from(["answer", "cut", "stop", "restart", "crash"]),
        is_in_call=st.booleans(),
    )
    def use_tools(self, rounds, ending, is_in_call):
        self.tab.ask("choose", tools=[*self.tab.conversation.tools, "workshop"])
        for names in rounds:
            self.simulator.script(calling(*(call(n, text=str(next(numbers))) for n in names)))
        hanging = call("hang", text=str(next(numbers)))
        if ending in ("answer", "cut"):
            self.simulator.script(Script(cut_after=4 if ending == "cut" else None))
        else:
            self.simulator.script(calling(hanging) if is_in_call else Script(hold_after=4))
        self.tab.send("Use the tools")
        wait_until(
            lambda: (
                self.simulator.holding or hanging["input"] in self.workshop.ran or runner.is_idle
            )
        )
        if ending == "stop":
            self.tab.ask("stop")
        elif ending in ("restart", "crash"):
            getattr(self.app, ending)()
        self.clear_script()

    @rule(index=PICK)
    def approve(self, index):
        while labels := choices(self.tab):
            answer(self.tab, labels[index % len(labels)])

    @rule()
    def upgrade_our_tools(self):
        self.workshop.description = f"Version {next(numbers)}"

    @rule(index=PICK)
    def edit(self, index):
        self.tab.edit(self.pick("user", index), "Reworded")

    @rule(index=PICK, model=st.sampled_from(["", *MODELS]))
    def regenerate(self, index, model):
        self.tab.do("regenerate", message=self.pick("assistant", index).pk, model=model)

    @rule(index=PICK)
    def switch_branch(self, index):
        everything = list(self.tab.conversation.messages.order_by("pk"))
        self.tab.do("switch", message=everything[index % len(everything)].pk)

    @rule(index=PICK)
    def fork(self, index):
        reply = self.pick("assistant", index)
        if reply.state != Message.State.WAITING:
            self.tab.watch(self.tab.ask("fork", message=reply.pk)["url"].split("/")[2])

    @rule(index=PICK)
    def click(self, index):
        buttons = [label for label in self.tab.buttons if label != "Reword your prompt"]
        if buttons:
            self.tab.click(buttons[index % len(buttons)])

    @rule(model=st.sampled_from(MODELS), effort=st.sampled_from(["", "low", "xhigh"]))
    def switch_model(self, model, effort):
        self.tab.ask("choose", model=model, effort=effort)

    @rule(tools=st.lists(st.sampled_from(TOOLS), unique=True))
    def switch_tools(self, tools):
        self.tab.ask("choose", tools=tools)

    @rule(search=st.booleans(), code=st.booleans())
    def withdraw_tools(self, search, code):
        SiteSettings(pk=1, web_search=search, code_execution=code).save()

    @rule(text=st.sampled_from(["", "Be brief.", "Use French."]))
    def change_instructions(self, text):
        self.tab.ask("choose", instructions=text)

    @rule(count=st.integers(0, 2))
    def change_project(self, count):
        files = [
            attachments.store(self.user.pk, f"{n}.txt", b"Shared %d" % n) for n in range(count)
        ]
        self.project.files.set(files)

    @rule()
    def compact(self):
        self.tab.do("compact")

    @rule(everything=st.booleans())
    def leave_out_thinking(self, everything):
        try:
            self.tab.do("leave_out_thinking", everything=everything)
        except Refused as refusal:
            assert "No thinking" in str(refusal)  # noqa: PT017

    @rule()
    def restart(self):
        self.app.restart()

    # Sabotage, which only half of the sequences get

    @rule(key=st.sampled_from([KEY, "another-account"]))
    def switch_key(self, key):
        if self.is_hostile:
            self.is_sabotaged = True
            self.monkeypatch.setenv("ANTHROPIC_API_KEY", key)

    @rule(index=PICK, field=st.sampled_from(["signature", "thinking"]))
    def damage_a_block(self, index, field):
        reply = self.pick("assistant", index)
        if self.is_hostile and any(block["type"] == "thinking" for block in reply.blocks):
            self.is_sabotaged = True
            damage(reply, field)
            self.stored[reply.pk] = reply.blocks

    # What must hold

    @rule()
    def the_next_message_is_answered(self):
        before, causes = len(self.app.sent), []
        self.tab.say("Are you there?")
        while self.tab.card:
            cause = self.tab.last.failure["cause"].removesuffix("_prefix").removesuffix("_damaged")
            assert cause not in causes, self.tab.card
            causes.append(cause)
            self.tab.click(self.tab.buttons[0])
        assert self.tab.answer
        sent = self.app.sent[before:]
        assert len({request.raw for request in sent}) == len(sent)
        refusals = Counter("thinking" in request.error for request in sent if request.error)
        assert refusals[True] <= 3
        self.everything_left_out_has_a_note(sent[-1])

    def everything_left_out_has_a_note(self, request):
        sent = [{k: v for k, v in b.items() if k != "cache_control"} for b in blocks_sent(request)]
        self.tab.watch(self.tab.id, first=0)
        while self.tab.thread["newer"]:
            self.tab.watch(self.tab.id, first=0, stamps=self.tab.thread["stamps"])
        for message, html in list(zip(self.tab.branch, self.tab.articles, strict=True))[:-1]:
            article = lxml.html.fromstring(html)
            if "unsent" in article.classes:
                assert any("Older turns are no longer sent" in note for note in self.tab.notes)
                continue
            for block in message.blocks:
                if (
                    as_sent(block) in sent
                    or block["type"] == "attachment"
                    or block.get("text", "x").strip() == ""
                ):
                    continue
                if is_thinking(block) and "thinking-unsent" in article.classes:
                    assert self.tab.notes
                elif block["type"] == "text" and any(
                    block["text"].strip() in b.get("text", "") for b in sent
                ):
                    continue
                elif not article.xpath(NOTES):
                    words = ("plain text", "no longer available", "tools had to change")
                    assert any(w in n for w in words for n in self.tab.notes), html

    @invariant()
    def no_request_is_refused_without_sabotage(self):
        self.steps["all"] += 1
        if not self.is_sabotaged:
            assert [request.error for request in self.app.sent if request.status >= 400] == []

    @invariant()
    def stored_blocks_never_change(self):
        finished = Message.objects.filter(conversation__owner=self.user).exclude(state="running")
        for pk, blocks in finished.values_list("pk", "blocks"):
            before = self.stored.get(pk, [])
            is_in_loop = not before or before[-1]["type"] in ("tool_use", "tool_result")
            assert (blocks[: len(before)] if is_in_loop else blocks) == before
            self.stored[pk] = blocks

    @invariant()
    def no_call_runs_twice(self):
        assert len({call["text"] for call in self.workshop.ran}) == len(self.workshop.ran)

    @invariant()
    def watching_and_reloading_give_the_same_page(self):
        watched = self.tab.settle().articles
        reloaded = self.tab.client.get(f"/c/{self.tab.id}/").text
        assert self.tab.thread["newer"] or all(html in reloaded for html in watched[-FEWEST_SHOWN:])


def test_the_promises_hold_after_any_sequence(app, monkeypatch, workshop):
    monkeypatch.setattr("chat.consumers.page.FRAME_BURST", 10_000)
    fixtures = {"app": app, "monkeypatch": monkeypatch, "workshop": workshop, "steps": Counter()}
    machine = type("Machine", (Conversations,), fixtures)
    sequences = int(os.environ.get("THREADMEND_TEST_SEQUENCES", 12))
    run_state_machine_as_test(
        seed(int(os.environ.get("THREADMEND_TEST_SEED", 1)))(machine),
        _min_steps=20,
        settings=settings(
            max_examples=sequences,
            stateful_step_count=40,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
    print(f"{machine.steps['all']} steps")
    assert machine.steps["all"] > sequences
