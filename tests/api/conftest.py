import pytest

from chat.models import SiteSettings
from tests.api.helpers import Agent


@pytest.fixture
def site(app):
    return SiteSettings.objects.create(pk=1, member_tokens=True)


@pytest.fixture
def agent(app, site, owner):
    return Agent(app, owner)
