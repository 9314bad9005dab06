import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import connection as database
from django.db.models import F
from django.template.loader import render_to_string

from chat import connections, usage
from chat.actions.connections import remove, use_simulator
from chat.models import Charge, Preferences, Price, SiteSettings
from chat.refusal import Refusal
from tests.support.waiting import wait_until
from tests.usage.calls import A_DOLLAR, OPUS, configure, pay, start


def warning(user):
    return usage.warning(user.pk, SiteSettings.load())


def test_a_deactivated_person_is_refused(owner):
    owner.is_active = False
    owner.save()
    with pytest.raises(Refusal, match="deactivated"):
        start(owner)


def test_only_a_title_may_use_a_model_that_is_not_allowed(owner):
    configure(allowed_models=["claude-sonnet-5-6"])
    with pytest.raises(Refusal, match="does not allow the model"):
        start(owner, OPUS)
    assert pay(owner, model=OPUS, purpose="title")["cost"] == "1"


def test_with_no_cap_the_gate_adds_nothing_up(owner, django_assert_num_queries):
    # Loading the connection takes two of these.
    with django_assert_num_queries(5):
        start(owner)


def test_a_small_cap_buys_a_first_message_and_its_title(owner):
    configure(personal_cap=Decimal("0.01"), site_cap=Decimal("0.01"))
    start(owner, max_tokens=128_000)
    start(owner, purpose="title", max_tokens=1024)
    with pytest.raises(Refusal, match="Try again when it has finished"):
        start(owner)


def test_a_personal_cap_stops_only_that_person(owner, stranger):
    configure(personal_cap=1)
    pay(owner)
    for purpose in "reply", "title", "summary":
        with pytest.raises(Refusal, match=r"reached your monthly cap of \$1\.00\. Ask an admin"):
            start(owner, purpose=purpose)
    assert pay(stranger)["cost"] == "1"


def test_a_persons_own_cap_wins_even_when_it_is_zero(owner, stranger):
    configure(personal_cap=1)
    Preferences.objects.create(user=owner, monthly_cap=5)
    Preferences.objects.create(user=stranger, monthly_cap=0)
    pay(owner)
    pay(owner)
    with pytest.raises(Refusal, match="monthly cap"):
        start(stranger)
    assert usage.month(stranger.pk).share == 100


def test_last_months_spend_does_not_count(owner):
    configure(personal_cap=1, site_cap=1)
    call = start(owner)
    Charge.objects.update(created_at=F("created_at") - timedelta(days=32))
    usage.close_call(call, usage=A_DOLLAR)
    pay(owner)
    assert usage.month(owner.pk).spend == 1


def test_a_call_that_died_stops_reserving(owner):
    configure(personal_cap=1)
    start(owner)
    Charge.objects.update(created_at=F("created_at") - timedelta(hours=2))
    assert pay(owner)["cost"] == "1"


@pytest.mark.parametrize("cap", ["personal_cap", "site_cap"])
def test_a_model_with_no_price_cannot_slip_past_a_cap(owner, cap):
    configure(**{cap: 100})
    with pytest.raises(Refusal, match="no known price"):
        start(owner, "llama")
    Price.objects.create(model="llama", input=0, output=0, cache_read=0)
    assert pay(owner, model="llama")["cost"] == "0"


def test_the_simulator_shows_a_cost_that_counts_for_nothing(owner):
    configure(personal_cap=1, site_cap=1)
    use_simulator()
    assert [pay(owner)["cost"] for _ in range(3)] == ["1"] * 3
    start(owner)
    month = usage.month(owner.pk)
    assert (month.spend, month.simulated_text, warning(owner)) == (0, "$3.00", "")
    remove(connections.current().id)
    assert pay(owner)["cost"] == "1"


def test_people_are_warned_from_four_fifths_of_a_cap(owner, stranger):
    configure(personal_cap=5)
    for _ in range(3):
        pay(owner)
    assert warning(owner) == ""
    pay(owner)
    assert warning(owner).startswith("You have used 80% of your monthly cap of $5.00.")
    page = render_to_string("usage/month.html", {"month": usage.month(owner.pk)})
    assert "<strong>$4.00</strong> of your $5.00 cap" in page
    assert "You have used 80%" in page
    assert warning(stranger) == ""
    configure(site_cap=4)
    assert warning(stranger).startswith("This site has reached its monthly cap.")


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("cap", ["personal_cap", "site_cap"])
def test_simultaneous_calls_pass_a_cap_by_one_call_at_most(django_user_model, cap):
    configure(**{cap: Decimal("2.50")})
    people = [django_user_model.objects.create_user(f"person{n}") for n in range(10)]
    together = threading.Barrier(len(people))

    def send(person):
        database.ensure_connection()
        together.wait()
        try:
            return start(person, input_tokens=100_000, max_tokens=25_000)  # Reserves a dollar.
        except Refusal:
            return None
        finally:
            database.close()

    with ThreadPoolExecutor(len(people)) as threads:
        calls = list(threads.map(send, people if cap == "site_cap" else people[:1] * len(people)))
    assert len(list(filter(None, calls))) == Charge.objects.count() == 3


def test_overspend_is_shown_as_it_is(owner):
    configure(personal_cap=Decimal("0.40"))
    pay(owner)
    assert "250% of your" in render_to_string("usage/month.html", {"month": usage.month(owner.pk)})


def test_someone_without_a_cap_is_told_of_the_sites(owner, stranger):
    configure(site_cap=1)
    pay(stranger)
    page = render_to_string("usage/month.html", {"month": usage.month(owner.pk)})
    assert "This site has reached its monthly cap" in page


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ({"personal_cap": 0}, "Person’s monthly cap reached"),
        ({"site_cap": 0}, "Site’s monthly cap reached"),
    ],
)
def test_the_admin_says_which_rule_stopped_a_reply(tab, client, administrator, setting, words):
    configure(**setting)
    tab.send("Hello")
    client.force_login(administrator)
    assert wait_until(lambda: words in client.get("/admin/chat/errorrecord/").text)
