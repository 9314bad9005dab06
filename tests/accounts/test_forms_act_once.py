import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest
from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value
from django.contrib.auth.models import User
from django.db import connection as database
from django.test import Client
from playwright.sync_api import expect

from chat.actions import projects
from chat.models import Invitation, Project, Share
from tests.browser.chat_page import stored_conversation
from tests.support.environment import PASSWORD

pytestmark = pytest.mark.django_db(transaction=True)


def fill(client, path, **fields):
    """The body that a browser would send from that page."""
    token = re.search(r'csrfmiddlewaretoken" value="(\w+)', client.get(path).text)[1]
    return urlencode({"csrfmiddlewaretoken": token, **fields})


def submit(client, path, body, accept="text/html"):
    return client.post(path, body, "application/x-www-form-urlencoded", headers={"Accept": accept})


def test_a_repeat_waits_for_the_first_and_gets_its_answer(owner, browser_of, monkeypatch):
    client, has_begun, create = browser_of(owner), threading.Event(), projects.create
    body = fill(client, "/projects/", name="Garden")

    def create_slowly(*args, **fields):
        has_begun.set()
        time.sleep(0.2)
        return create(*args, **fields)

    def click():
        try:
            return submit(client, "/projects/", body).url
        finally:
            database.close()

    monkeypatch.setattr(projects, "create", create_slowly)
    with ThreadPoolExecutor() as threads:
        first = threads.submit(click)
        has_begun.wait(60)
        assert click() == first.result()
    assert Project.objects.count() == 1


def test_a_form_acts_again_when_it_is_meant_to(owner, browser_of):
    client = browser_of(owner)
    first, second = (fill(client, "/projects/", name="Garden") for _ in range(2))
    for body in (first, second, first):
        submit(client, "/projects/", body)
    submit(client, "/projects/", first, accept="*/*")
    assert Project.objects.count() == 4


def test_a_repeat_signs_in_only_the_browser_that_sent_the_first():
    link, client, another = Invitation.objects.create().path, Client(), Client()
    body = fill(client, link, username="new", password1=PASSWORD, password2=PASSWORD)
    cookies = client.cookies.output(attrs=[], header="", sep=";")
    submit(client, link, body)

    same = Client(headers={"Cookie": cookies})
    assert "sessionid" in submit(same, link, body).cookies
    assert "sessionid" not in submit(another, link, body).cookies


def test_reloading_a_new_invitations_page_makes_no_other(administrator, browser_of):
    client = browser_of(administrator)
    page = client.post("/admin/chat/invitation/add/", {"note": "Ann"}).url
    assert Invitation.objects.get().path in client.get(page).text


def click_twice(page, name):
    """The second click comes while the server works on the first, whose answer is then lost."""
    sent = []

    def lose_the_first_answer(route):
        if route.request.method != "POST" or sent:
            return route.fallback()
        sent.append(cookies := page.context.cookies())
        route.fetch(max_redirects=0)
        page.context.clear_cookies()
        page.context.add_cookies(cookies)
        return route.fulfill(status=204)

    page.route("**/*", lose_the_first_answer)
    with page.expect_response(lambda response: response.status == 204):
        page.get_by_role("button", name=name).click()
    page.get_by_role("button", name=name).click()
    page.unroute("**/*")


def test_double_clicks_from_joining_to_a_recovery_code(server, new_page):
    page = new_page(False)
    page.goto(server.call(lambda: Invitation.objects.create().path))
    page.get_by_label("Username").fill("impatient")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_label("Type it again").fill(PASSWORD)
    click_twice(page, "Create account")
    expect(page.get_by_label("Message", exact=True)).to_be_visible()

    account = server.sign_in("impatient")
    page.goto(f"{stored_conversation(server, account)}share/")
    click_twice(page, "Create link")
    expect(page.get_by_text("Your link is ready.")).to_be_visible()
    assert server.call(lambda: Share.objects.filter(conversation__owner=account.id).count()) == 1

    page.goto("/accounts/2fa/totp/activate/")
    page.get_by_label("Password").fill(PASSWORD)
    click_twice(page, "Confirm")
    page.wait_for_url("**/activate/")
    secret = re.search(r"\b[A-Z2-7]{32}\b", page.content())[0]
    page.locator("[name=code]").fill(format_hotp_value(hotp_value(secret, int(time.time()) // 30)))
    click_twice(page, "Turn on")
    code = page.get_by_text(re.compile(r"\d{8}")).first.inner_text().split()[0]

    page.context.clear_cookies()
    page.goto("/settings/")
    page.get_by_label("Username").fill("impatient")
    page.get_by_label("Password").fill(PASSWORD)
    click_twice(page, "Sign in")
    page.locator("[name=code]").fill(code)
    click_twice(page, "Sign in")
    expect(page.get_by_text("Signed in as impatient")).to_be_visible()


def test_a_second_click_that_cuts_the_first_off_still_signs_in(server, new_page):
    page = new_page(False)
    page.goto(server.call(lambda: Invitation.objects.create().path))
    page.get_by_label("Username").fill("hasty")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_label("Type it again").fill(PASSWORD)
    page.get_by_role("button", name="Create account").evaluate(
        "button => { button.click(); setTimeout(() => button.click(), 60) }"
    )
    expect(page.get_by_label("Message", exact=True)).to_be_visible()
    assert server.call(lambda: User.objects.filter(username="hasty").count()) == 1
