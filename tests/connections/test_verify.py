"""`threadmend verify`. With THREADMEND_LIVE_KEY=… and `-m live`, it runs against Anthropic."""

import contextlib
import io
import os

import pytest
from django.core.management import CommandError, call_command

from chat.claude.verification.checks import CHECKS
from chat.simulator import Fault
from tests.connections.clouds import ACCESS_KEY_ID, PATHS, connect

pytestmark = pytest.mark.django_db(transaction=True)


def verify(*arguments):
    report = io.StringIO()
    with contextlib.suppress(CommandError):
        call_command("verify", *arguments, stdout=report)
    print(report.getvalue())
    return report.getvalue()


def checks_that(verdict, report):
    lines = report.splitlines()
    return [line.removeprefix(verdict).strip() for line in lines if line.startswith(verdict)]


@pytest.mark.live
def test_no_check_fails_against_anthropic(monkeypatch):
    if not (key := os.environ.get("THREADMEND_LIVE_KEY")):
        pytest.skip("THREADMEND_LIVE_KEY is not set")
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)
    report = verify("--yes")
    assert checks_that("held", report)
    assert not checks_that("FAILED", report)


@pytest.mark.parametrize("platform", PATHS)
def test_every_check_holds_against_the_simulator(simulator, platform):
    connect(platform, simulator)
    has_search = platform in ("anthropic", "vertex")
    report = verify("--yes")
    assert len(checks_that("held", report)) == len(CHECKS) + has_search
    assert "Left out 1 of 2 thinking blocks." in report


def test_each_leniency_is_reported_as_a_difference(simulator):
    connect("anthropic", simulator)
    simulator.let_through = simulator.allow_older_edits = True
    simulator.allow_trailing_thinking = simulator.allow_empty_content = True
    report = verify("--yes", "--model", "claude-opus-5-5")
    assert checks_that("differs", report) == [
        "So is edited thinking in an older reply",
        "So is a changed history, without asking for the check",
        "A reply that ends in thinking is refused",
        "An empty reply is refused",
    ]
    assert not checks_that("FAILED", report)


def test_nothing_is_spent_before_the_cost_is_agreed(simulator, monkeypatch, capsys):
    connect("anthropic", simulator)
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    assert not verify()
    assert "cost at most $2.41" in capsys.readouterr().err
    assert not [request for request in simulator.requests if request.asks_for_message]


def test_a_failure_is_reported_without_secrets_or_accounts(simulator):
    row = connect("bedrock", simulator)
    quoted = [row.api_key, ACCESS_KEY_ID, "arn:aws:iam::123456789012:user/ada", simulator.url]
    simulator.script(Fault(403, {"message": f"Not authorized: {' '.join(quoted)}"}))
    report = verify("--yes")
    assert checks_that("FAILED", report) == ["Exact replay"]
    assert not [secret for secret in quoted if secret in report]
