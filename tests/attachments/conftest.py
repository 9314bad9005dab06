import pytest

from chat import attachments
from chat.models import Attachment


@pytest.fixture
def accepted(upload):
    """Uploads a file, and gives its attachment and what Claude would get."""

    def accepted(name, content):
        response = upload(name, content)
        assert response.status_code == 201, response.json()
        file = Attachment.objects.get(pk=response.json()["id"])
        return file, attachments.read(file.owner_id, file.sha256)

    return accepted
