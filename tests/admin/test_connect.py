import pytest

from chat import connection
from chat.actions import site
from chat.models import SiteSettings
from chat.refusal import Refusal
from tests.support.waiting import free_port

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.mark.parametrize("tail", ["", "/", "/v1", "/v1/", "/v1/messages", " \n"])
def test_a_pasted_key_and_address_are_tidied_checked_and_used(simulator, tail):
    site.use_simulator()
    count = site.connect(" \tsk-good\r\n", simulator.url + tail)
    current = connection.current()
    assert count == len(current.models) > 0
    assert (current.source, current.endpoint.key) == ("site", "sk-good")
    assert current.endpoint.base_url == simulator.url


def test_a_wrong_key_does_not_replace_a_working_one(simulator):
    site.connect("sk-good", simulator.url)
    with pytest.raises(Refusal, match="refused this API key"):
        site.connect("sk-wrong", simulator.url)
    assert SiteSettings.load().api_key == "sk-good"


def test_an_unreachable_server_is_named_as_such():
    with pytest.raises(Refusal, match="could not be reached"):
        site.connect("sk-good", f"http://127.0.0.1:{free_port()}")


def test_a_server_with_no_models_api_is_accepted(simulator):
    simulator.no_models_api = True
    assert "Typed models" in site.verdict(site.connect("any", simulator.url))
    assert connection.current().is_set_up


@pytest.mark.parametrize("key", ["", " ", "sk-a\nX: y", "sk a", "sk-…", "sk-\0", "k" * 9000])
def test_a_key_that_cannot_go_in_a_header_is_never_sent(simulator, key):
    with pytest.raises(Refusal, match="key"):
        site.connect(key, simulator.url)
    assert not simulator.requests


@pytest.mark.parametrize(
    "url",
    ["host:80", "ftp://host", "http://", "http://[", "http://h:x", "http://a b", "http://u:p@h"],
)
def test_a_malformed_address_is_refused(url):
    with pytest.raises(Refusal, match="base URL"):
        site.read_base_url(url)
