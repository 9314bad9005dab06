import csv
import io

import pytest
from asgiref.sync import async_to_sync
from django.contrib.auth.models import Permission
from django.db import connection as database
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from chat import usage
from chat.actions.connections import use_simulator
from chat.models import Charge, Conversation, Message, Price, Repair
from chat.usage import spreadsheet
from tests.usage.calls import OPUS, configure, pay

USAGE, CSV = reverse("admin:chat_charge_changelist"), reverse("admin:chat_charge_csv")
REPAIRS, PRICES = reverse("admin:chat_repair_changelist"), reverse("admin:chat_price_changelist")
ERRORS = reverse("admin:chat_errorrecord_changelist")


def download(client):
    async def read(response):
        return b"".join([part async for part in response.streaming_content])

    content = async_to_sync(read)(client.get(CSV)).decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(content, newline="")))


@pytest.fixture
def repair(owner):
    conversation = Conversation.objects.create(owner=owner, title="planted")
    message = Message.objects.create(conversation=conversation, position=0, role="assistant")
    fields = {"message": message, "kind": "thinking", "cause": "thinking_damaged"}
    private = {"api_error": "planted", "details": {"summary": "planted"}, "asked_by": "person"}
    Repair.objects.create(**fields, **private, request_id="req_copy", is_carried_over=True)
    return Repair.objects.create(**fields, **private, request_id="req_1")


@pytest.mark.parametrize(
    ("model", "page"),
    [(m, "changelist") for m in ("sitesettings", "mcpserver", "price", "repair", "errorrecord")]
    + [("charge", "changelist"), ("charge", "csv")],
)
def test_only_holders_of_the_permission_get_in(client, owner, administrator, model, page):
    url = reverse(f"admin:chat_{model}_{page}")
    assert client.get(url).status_code == 302
    client.force_login(owner)
    assert client.get(url).status_code == 302
    owner.is_staff = True
    owner.save()
    assert client.get(url).status_code == 403
    assert "Spent this month" not in client.get("/admin/").text
    owner.user_permissions.add(Permission.objects.get(codename=f"view_{model}"))
    assert client.get(url).status_code == 200


def test_the_dashboard_adds_up_a_month(admin, owner, stranger, repair):
    configure(site_cap=10, personal_cap=4)
    pay(owner)
    pay(owner, {"cache_read_input_tokens": 1_000_000})
    pay(stranger, model="claude-sonnet-5-6")
    stranger.delete()
    usage.record_error(user_id=owner.pk, model_id=OPUS, cause="rate_limit", request_id="")
    shown = admin.get(USAGE).context
    assert (shown["total"].spend, shown["total"].saved) == ("$1.70", "$3.80")
    assert shown["site_cap"] == "17% of $10.00"
    assert [(line.label, line.spend, line.cap) for line, _ in shown["people"]] == [
        ("owner", "$1.20", "30% of $4.00"),
        ("Deleted accounts", "$0.50", ""),
    ]
    assert [(line.label, width) for line, width in shown["models"]] == [
        (OPUS, "100.00%"),
        ("claude-sonnet-5-6", "41.67%"),
    ]
    assert [column.height for column in shown["days"].columns if column.line.cost] == ["85.00%"]
    assert shown["errors"] == [("rate_limit", "Rate limit", 1)]
    assert shown["repairs"] == [("thinking", "Thinking left out", 1)]


def test_the_dashboard_never_reads_the_settled_ledger(admin, owner):
    pay(owner)
    with CaptureQueriesContext(database) as queries:
        admin.get(USAGE)
    [of_ledger] = [query["sql"] for query in queries if "chat_charge" in query["sql"]]
    assert "'open'" in of_ledger


def test_simulated_usage_stands_apart(admin, owner):
    use_simulator()
    pay(owner)
    assert "Simulated usage in" in admin.get(USAGE).text
    assert admin.get(USAGE).context["total"].spend == "$1.00"
    assert admin.get(USAGE, {"simulated": "false"}).context["total"].spend == "$0.00"


@pytest.mark.parametrize("month", ["soon", "0001-01", "9999-12", "2020-13"])
def test_an_impossible_month_is_refused(admin, month):
    assert admin.get(USAGE, {"month": month}).status_code == 400
    assert "No calls in this month" in admin.get(USAGE, {"month": "2020-02"}).text


def test_the_csv_has_each_call_once_across_its_batches(admin, owner, monkeypatch):
    monkeypatch.setattr(spreadsheet, "BATCH", 2)
    for tokens in range(1, 6):
        pay(owner, {"input_tokens": tokens})
    Charge.objects.update(created_at=timezone.now())
    rows = download(admin)
    assert [row["input_tokens"] for row in rows] == ["1", "2", "3", "4", "5"]
    assert (rows[0]["person"], rows[0]["cost_usd"]) == ("owner", "0.000004")


@pytest.mark.parametrize(
    ("model", "cell"),
    [("=1+1", "'=1+1"), (" -2", "' -2"), ("a;@b", "a;'@b"), ('a,"b"\n+c', 'a,"b"\n\'+c')],
)
def test_names_stay_text_in_a_spreadsheet(admin, django_user_model, model, cell):
    pay(django_user_model.objects.create_user("+zoë"), model=model)
    [row] = download(admin)
    assert (row["person"], row["model"], row["cost_usd"]) == ("'+zoë", cell, "unknown")


def test_the_repair_log_shows_kinds_and_no_text(admin, repair):
    text = admin.get(REPAIRS, {"q": "owner", "kind": "thinking"}).text
    for shown in "owner", "Thinking left out", "Damaged thinking block", "A click", "req_1":
        assert shown in text
    assert "planted" not in text
    assert "req_copy" not in text
    assert admin.get(f"{REPAIRS}{repair.pk}/change/").status_code == 404


@pytest.mark.parametrize("column", ["api_error__contains", "details", "message__blocks"])
def test_hidden_text_cannot_be_guessed_through_a_filter(admin, repair, column):
    assert admin.get(REPAIRS, {column: "planted"}).status_code == 400


def test_an_error_is_found_by_its_request_id(admin, owner):
    for cause in "key", "overloaded":
        usage.record_error(user_id=owner.pk, model_id=OPUS, cause=cause, request_id=f"req_{cause}")
    found = admin.get(ERRORS, {"q": "req_key"}).context["cl"].result_list
    assert [error.cause for error in found] == ["key"]


def test_a_price_is_edited_from_the_built_in_one_and_deleted_to_go_back(admin, owner):
    pay(owner, model="llama")
    assert admin.get(PRICES).context["unpriced"] == ["llama"]
    form = admin.get(f"{PRICES}add/", {"model": OPUS}).context["adminform"].form
    shown = {field.name: field.value() for field in form if field.value() is not None}
    assert admin.post(f"{PRICES}add/", shown | {"output": "-1"}).context["errors"]
    admin.post(f"{PRICES}add/", shown | {"output": "60"})
    assert pay(owner)["cost"] == "2"
    admin.post(f"{PRICES}{Price.objects.get().pk}/delete/", {"post": "yes"})
    assert pay(owner)["cost"] == "1"
