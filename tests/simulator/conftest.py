import anthropic
import pytest

from chat.simulator import Simulator

from .support import Chat, connect


@pytest.fixture(scope="module")
def running():
    simulator = Simulator(record=True)
    with simulator.in_thread() as url, connect(url) as client:
        yield simulator, client


@pytest.fixture
def sim(running):
    running[0].reset()
    return running[0]


@pytest.fixture
def api(running, sim) -> anthropic.Anthropic:
    return running[1]


@pytest.fixture
def chat(api):
    return Chat(api)
