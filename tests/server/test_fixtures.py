import asyncio

from playwright.sync_api import expect

from tests.support.waiting import wait_until


def test_the_orm_and_asyncio_work_while_a_browser_is_open(page, owner):
    with page.expect_response("**/healthz") as response:
        page.goto("/healthz")
    expect(page.locator("body")).to_have_text("ok")

    assert response.value.ok
    assert type(owner).objects.count() == 1
    assert asyncio.run(asyncio.sleep(0, "awake")) == "awake"


def test_a_policy_violation_counts_as_a_problem(page, problems):
    page.goto("/no-such-page")
    page.evaluate("document.body.innerHTML = '<p style=\"color: red\">Red</p>'")
    wait_until(lambda: page.evaluate("1") and "Policy" in str(problems.seen))

    assert any("Content Security Policy" in text for text in problems.unexpected)
    problems.expect("Content Security Policy", "404")
