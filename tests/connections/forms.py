"""Filling in a connection's page as a browser would."""

from chat import connections

LIST = "/admin/chat/connectionsettings/"
ADD = f"{LIST}add/"


def page_of(connection=None):
    return f"{LIST}{(connection or connections.current()).id}/change/"


def values_on(client, address):
    return {field.name: field.value() for field in client.get(address).context["form"]}


def submit(client, address, values):
    posted = {name: v for name, v in values.items() if v is not None and v is not False}
    text = client.post(address, posted, follow=True).text
    assert "planted" not in text
    return text


def save(client, address=None, **changes):
    address = address or page_of()
    return submit(client, address, values_on(client, address) | changes)
