import asyncio

from chat import connections
from chat.claude.endpoint import Endpoint
from chat.claude.providers.messages import MessagesProvider


def test_callers_that_race_for_a_client_share_one_and_leave_none_open(simulator, monkeypatch):
    made, create = [], MessagesProvider.__init__

    def note(client, endpoint):
        create(client, endpoint)
        made.append(client)

    async def race():
        endpoint = Endpoint(simulator.url, "key")
        clients = await asyncio.gather(*(connections.client_for(endpoint) for _ in range(3)))
        await connections.close_clients()
        return clients

    monkeypatch.setattr(MessagesProvider, "__init__", note)
    assert len(set(asyncio.run(race()))) == 1
    assert all(client._sdk.is_closed() for client in made)
