import pytest
from django.core.files.uploadedfile import SimpleUploadedFile


@pytest.fixture
def disk(settings, tmp_path):
    """Lists the stored files, in a folder of the test's own."""
    settings.MEDIA_ROOT = tmp_path / "files"
    return lambda: sorted(path for path in (tmp_path / "files").rglob("*") if path.is_file())


@pytest.fixture
def signed_in(client, owner):
    client.force_login(owner)
    return client


@pytest.fixture
def upload(signed_in, disk):
    def upload(name, content):
        return signed_in.post("/files/", {"file": SimpleUploadedFile(name, content)})

    return upload
