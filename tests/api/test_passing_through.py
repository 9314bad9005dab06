import json
import time

import httpx
import pytest

from chat.models import Charge, ConnectionSettings, ErrorRecord
from chat.simulator import Fault, Script
from tests.api.helpers import MODEL, Agent, blocks_of, hello, token_on, words_of
from tests.connections.clouds import CLOUDS, connect
from tests.support.waiting import wait_until

KEY = "made-up-key-0123456789"
STREAM = (
    b'event: message_start\ndata: {"type":"message_start","message":{"usage":{"input_tokens":7},'
    b'"novel":1}}  \n\n: a comment\n\nevent: novelty\ndata: {"type": "novelty"}\n\n'
    b'event: message_delta\ndata: {"type":"message_delta","delta":{"stop_reason":"end_turn"},'
    b'"usage":{"output_tokens":3}}\n\nevent: message_stop\ndata: {"type":"message_stop"}\n\n'
)


def test_a_healthy_request_goes_up_byte_for_byte_with_only_its_version_and_betas(agent, app):
    raw = f'{{ "messages":[{{"content":"Hé\\u006c","role":"user"}}],\n"model":"{MODEL}",'.encode()
    raw += b'"max_tokens":2000 }'
    headers = {"anthropic-version": "2023-06-01", "anthropic-beta": "new-2027-01-01, other"}
    private = {"cookie": "a=b", "anthropic-workspace-id": "theirs", "x-session-id": "1"}
    response = agent.request("POST", "/v1/messages?beta=true", headers | private, content=raw)
    (sent,) = app.sent
    assert (sent.raw, response.json()["type"]) == (raw, "message")
    assert {name: sent.headers[name] for name in headers} == headers
    assert not any(name in sent.headers for name in private)
    assert agent.secret not in str(sent.headers)
    assert response.headers["request-id"].startswith("req_")
    assert "threadmend-repair" not in response.headers


def test_a_stream_comes_back_unchanged_and_is_charged_to_its_token(agent, simulator):
    simulator.script(Fault(200, STREAM, {"content-type": "text/event-stream"}))
    response = agent.post(hello(stream=True))
    assert (response.content, response.headers["content-type"]) == (STREAM, "text/event-stream")
    charge = Charge.objects.get()
    assert (charge.token, charge.user, charge.purpose) == (agent.token, agent.user, "api")
    assert (charge.input, charge.output, charge.cost) == (7, 3, 7 * 4000 + 3 * 20_000)


def test_a_passing_failure_goes_straight_to_the_client(agent, app, simulator):
    body = b'{"type":"error",  "error":{"type":"rate_limit_error","message":"Slow down"}}'
    headers = {"retry-after": "7", "anthropic-organization-id": "ours"}
    simulator.script(Fault(429, body, headers))
    response = agent.post(hello())
    assert (response.status_code, response.content, app.statuses) == (429, body, [429])
    assert response.headers["retry-after"] == "7"
    assert "anthropic-organization-id" not in response.headers
    assert not Charge.objects.exists()


@pytest.mark.parametrize("fault", [Fault.drop(), Fault(503, f"<html>No room for {KEY}</html>")])
def test_any_other_failure_gets_the_apis_shape_and_shows_no_key(
    agent, simulator, fault, monkeypatch
):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    simulator.script(fault)
    response = agent.post(hello())
    assert (response.status_code, response.json()["type"]) == (fault.status or 502, "error")
    assert KEY not in response.text


@pytest.mark.parametrize("how", ["error_after", "cut_after", "end_after"])
def test_a_stream_that_breaks_ends_with_one_error_event(agent, app, simulator, how):
    simulator.script(Script(text="A few words of text", **{how: "mid_text"}))
    response = agent.post(hello(stream=True))
    assert (response.text.count("event: error"), app.statuses) == (1, [200])
    assert json.loads(response.text.rpartition("data: ")[2])["type"] == "error"
    assert Charge.objects.get().is_estimate


def test_the_site_learns_nothing_from_a_clients_errors(agent, app):
    response = agent.post(hello(thinking={"type": "disabled"}))
    assert (response.status_code, words_of(response)) == (400, app.sent[0].error)
    assert app.statuses == [400]
    assert not any(ConnectionSettings.objects.values_list("learnt", flat=True))
    assert not ErrorRecord.objects.exists()


def test_tokens_are_counted_for_nothing(agent):
    assert agent.count(hello()).json()["input_tokens"] > 0
    assert not Charge.objects.exists()


def test_the_models_are_those_that_the_site_allows(agent, site):
    site.allowed_models = [MODEL, "claude-haiku-5-5"]
    site.save()
    first = agent.request("GET", "/v1/models?limit=1").json()
    second = agent.request("GET", f"/v1/models?after_id={first['last_id']}").json()
    assert [model["id"] for model in first["data"] + second["data"]] == site.allowed_models
    assert (first["has_more"], second["has_more"]) == (True, False)
    assert agent.request("GET", f"/v1/models/{MODEL}").json()["capabilities"]
    assert agent.request("GET", "/v1/models/claude-sonnet-5-6").status_code == 404


@pytest.mark.parametrize("platform", CLOUDS)
def test_a_cloud_changes_only_the_envelope(app, site, owner, simulator, monkeypatch, platform):
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    connect(platform, simulator)
    agent = Agent(app, owner)
    for is_streamed in (True, False):
        simulator.script(Script(text="From a cloud"))
        response = agent.post(hello(stream=is_streamed))
        assert response.status_code == 200, response.text
        assert blocks_of(response)[-1]["text"] == "From a cloud"
    assert list(agent.count(hello()).json()) == ["input_tokens"]
    assert agent.request("GET", "/v1/models").json()["data"]
    assert agent.post(hello(messages=[])).json()["type"] == "error"
    assert {charge.model for charge in Charge.objects.all()} == {MODEL}


def test_bytes_are_passed_on_as_they_come_and_hanging_up_ends_the_call(server, simulator):
    account, secret = token_on(server)
    simulator.script(Script(text="A few words of text", hold_after="mid_text"))
    options = {"json": hello(stream=True), "headers": {"authorization": f"Bearer {secret}"}}
    with httpx.stream("POST", f"{server.url}/v1/messages", trust_env=False, **options) as response:
        assert any("text_delta" in line for line in response.iter_lines())
    wait_until(lambda: simulator.requests[-1].disconnected)
    user_id = account.id
    server.wait_until(lambda: Charge.objects.filter(user=user_id, state="closed").exists())


def test_a_client_that_reads_slowly_gets_every_byte(server, simulator):
    padding = b'event: ping\ndata: {"type": "ping", "padding": "%s"}\n\n'
    pings = b"".join(padding % (b"%d" % number * 2000) for number in range(2000))
    stream = STREAM.replace(b": a comment\n\n", pings)
    simulator.script(Fault(200, stream, {"content-type": "text/event-stream"}))
    options = {"json": hello(stream=True), "headers": {"x-api-key": token_on(server)[1]}}
    with httpx.stream("POST", f"{server.url}/v1/messages", trust_env=False, **options) as response:
        time.sleep(0.5)  # The socket fills up.
        assert hash(response.read()) == hash(stream)


def test_a_body_past_the_limit_is_refused_in_the_apis_shape(server):
    large = b" " * (41 * 2**20)
    response = httpx.post(f"{server.url}/v1/messages", content=large, trust_env=False)
    assert (response.status_code, response.json()["error"]["type"]) == (413, "request_too_large")
