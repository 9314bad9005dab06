import pytest


@pytest.fixture
def admin(transactional_db, client, administrator):
    client.force_login(administrator)
    return client
