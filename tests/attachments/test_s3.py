import sys

import pytest

from chat.attachments import storage
from tests.support.clients import ended_replies, get, http
from tests.support.services import Service

pytestmark = pytest.mark.services


class S3(Service):
    def command(self):
        return [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", self.port]

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def bucket(self, name):
        """Makes a bucket, and returns the environment of a site that uses it."""
        with http(self) as client:
            client.put(f"/{name}").raise_for_status()
        return {
            "THREADMEND_S3_BUCKET": f"{name}/chat",
            "THREADMEND_S3_ENDPOINT": self.url,
            "AWS_ACCESS_KEY_ID": "made-up",
            "AWS_SECRET_ACCESS_KEY": "made-up",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }


def test_files_live_in_a_bucket_and_a_backup_moves_them_to_another(
    start_server, simulator, open_tab, tmp_path
):
    with S3() as s3:
        server = start_server(**s3.bucket("first"))
        account = server.create_user("ada")
        with http(server, account) as client:
            file = client.post("/files/", files={"file": ("notes.txt", b"Aardvarks")}).json()
        tab = open_tab(server, account)
        tab.send("Read this", files=[file["id"]])

        assert ended_replies(server, tab.conversation)[0][0] == "done"
        assert any(b"Aardvarks" in request.raw for request in simulator.requests)
        assert f"<Key>chat/{account.id}/" in get(s3, "/first").text
        assert not (server.data_dir / "files").exists()

        server.manage("backup", tmp_path / "site.zip")
        other = start_server(**s3.bucket("second"))
        other.manage("restore", tmp_path / "site.zip")
        assert get(other, file["url"], other.sign_in("ada")).content == b"Aardvarks"

        server.call(lambda: storage.delete_all(account.id))
        assert "<Key>" not in get(s3, "/first").text
        assert get(server, file["url"], account).status_code == 404
