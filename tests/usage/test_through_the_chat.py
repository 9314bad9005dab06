"""A real server, spoken to over its socket as a page would."""

import json
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from uuid import uuid4

from websockets.sync.client import connect

from chat.models import Charge, Checkpoint, ErrorRecord, Message, Preferences
from chat.simulator import Fault, Script
from tests.support.waiting import wait_until

WORDS = "word " * 200


def ask(server, person, command, **fields):
    address = server.url.replace("http", "ws") + "/ws/"
    headers = {"Cookie": person.cookie}
    with connect(address, origin=server.url, additional_headers=headers, proxy=None) as socket:
        socket.send(json.dumps({"type": command, "id": 1, **fields}))
        frames = map(json.loads, socket)
        answer = next(frame for frame in frames if frame["type"] in ("done", "refused"))
    assert answer["type"] == "done", answer
    return answer


def send(server, person, **fields):
    return ask(server, person, "send", send_id=str(uuid4()), text="Hello", **fields)["conversation"]


def ledger(server, person, length):
    """The person's charges, once so many have been settled."""

    def settled():
        rows = list(Charge.objects.filter(user=person.id, state="closed").order_by("pk").values())
        return len(rows) >= length and rows

    return server.wait_until(settled)


def replies(server, person):
    def stored(pk):
        replies = Message.objects.filter(conversation__owner=pk).exclude(role="user")
        return list(replies.order_by("pk").values("state", "usage", "failure"))

    return server.call(stored, person.id)


def ended(server, person, length):
    def found():
        over = [reply for reply in replies(server, person) if reply["state"] != "running"]
        return len(over) >= length and over

    return wait_until(found)


def test_replies_titles_stopped_replies_and_summaries_reach_the_ledger(server, simulator):
    person = server.create_user()
    chat = send(server, person)
    ledger(server, person, 2)
    simulator.script(Script(text=WORDS, hold_after="mid_text"))
    send(server, person, conversation=chat)
    wait_until(lambda: simulator.holding)
    ask(server, person, "stop", conversation=chat)
    ended(server, person, 2)
    ask(server, person, "compact", conversation=chat)

    charges = ledger(server, person, 4)
    assert [(charge["purpose"], charge["is_estimate"]) for charge in charges] == [
        ("reply", False),
        ("title", False),
        ("reply", True),
        ("summary", False),
    ]
    assert all(charge["cost"] > 0 for charge in charges)
    shown = [Decimal(reply["usage"]["cost"]) * 10**9 for reply in ended(server, person, 3)]
    assert shown == [charge["cost"] for charge in charges if charge["purpose"] != "title"]


def test_a_refused_request_is_logged_as_an_error_and_not_charged(server, simulator):
    person = server.create_user()
    simulator.script(Fault(401))
    send(server, person)
    ended(server, person, 1)

    def records(pk):
        return [
            list(ErrorRecord.objects.filter(user=pk).values_list("cause", flat=True)),
            Charge.objects.filter(user=pk, purpose="reply").count(),
        ]

    assert server.call(records, person.id) == [["key"], 0]


def test_a_cap_holds_when_several_messages_are_sent_at_once(server, simulator):
    person = server.create_user()
    server.call(lambda: Preferences.objects.create(user_id=person.id, monthly_cap="0.01"))
    simulator.script(*[Script(text=WORDS * 3, hold_after="mid_text")] * 4)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: send(server, person), range(4)))
    refused = ended(server, person, 3)
    assert all("Try again when it has finished" in str(reply["failure"]) for reply in refused)
    wait_until(lambda: simulator.holding)
    simulator.release()
    ended(server, person, 4)

    send(server, person)
    assert "reached your monthly cap of $0.01" in str(ended(server, person, 5)[-1]["failure"])
    assert len([r for r in simulator.requests if r.path == "/v1/messages" and not r.side]) == 1


def test_a_crash_still_leaves_a_charge_for_what_was_written(start_server, simulator):
    server = start_server()
    person = server.create_user()
    simulator.script(Script(text=WORDS, thinking=[], hold_after="before_stop"))
    send(server, person)
    server.wait_until(
        lambda: sum(bytes(c.events).count(b"word") for c in Checkpoint.objects.all()) == 200
    )
    server.kill()
    server.start()
    charge = ledger(server, person, 1)[0]
    assert (charge["purpose"], charge["is_estimate"], charge["reserved"]) == ("reply", True, 0)
    assert charge["output"] >= 200
