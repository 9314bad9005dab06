import pytest


@pytest.fixture
def admin(transactional_db, client, administrator):
    client.force_login(administrator)
    return client


@pytest.fixture
def bare_app(app, monkeypatch):
    """The running app, without the connection that its environment usually gives it."""
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    return app
