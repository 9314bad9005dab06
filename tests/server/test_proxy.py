"""The manual's own nginx configuration, with TLS, in front of a real server."""

import json
import re
import ssl
import subprocess

import httpx
import pytest
from playwright.sync_api import expect

from chat.simulator import Script
from tests.api.helpers import hello, token_on
from tests.support.clients import get
from tests.support.server import ROOT
from tests.support.services import Service, program
from tests.support.waiting import free_port, wait_until

pytestmark = pytest.mark.services


class Nginx(Service):
    def configure(self, upstream_port):
        request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost"
        command = ["openssl", *f"{request} -keyout privkey.pem -out fullchain.pem".split()]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)
        site = (
            (ROOT / "docs/deploy/nginx.conf")
            .read_text()
            .replace("127.0.0.1:8000", f"127.0.0.1:{upstream_port}")
            .replace("listen 80", f"listen 127.0.0.1:{free_port()}")
            .replace("listen 443", f"listen 127.0.0.1:{self.port}")
            .replace("/etc/letsencrypt/live/chat.example.org/", "")
        )
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        folders = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        main = f"daemon off; master_process off; pid pid; events {{}} http {{{folders}\n{site}}}"
        (self.folder / "nginx.conf").write_text(main)
        return self

    def command(self):
        return [program("nginx"), "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]


def test_a_person_signs_in_chats_and_uploads_through_tls(
    start_server, simulator, new_page, problems
):
    nginx = Nginx()
    url = f"https://localhost:{nginx.port}"
    server = start_server(THREADMEND_PUBLIC_URL=url)
    account = server.create_user()
    simulator.script(Script(text="Through the proxy", hold_after="before_stop"))
    page = new_page(False, server=server, base_url=url, ignore_https_errors=True)
    upload = """async size => {
        const body = new FormData();
        body.append("file", new Blob(["word ".repeat(size / 5)]), "words.txt");
        const headers = {"X-CSRFToken": document.cookie.match(/csrftoken=(\\w+)/)[1]};
        return (await fetch("/files/", {method: "POST", body, headers})).status;
    }"""
    problems.expect("413")

    with nginx.configure(server.port):
        headers = page.goto("/").headers
        page.get_by_label("Username").fill(account.username)
        page.get_by_label("Password").fill(account.password)
        page.keyboard.press("Enter")
        page.wait_for_url(f"{url}/")
        page.get_by_role("textbox", name="Message", exact=True).fill("Hello")
        page.keyboard.press("Enter")

        expect(page.get_by_role("article").last).to_contain_text("Through the proxy")
        expect(page).to_have_url(re.compile(f"{url}/c/"))
        assert [page.evaluate(upload, size) for size in (2e6, 60e6)] == [201, 413]
        assert "max-age" in headers["strict-transport-security"]
        assert all(c["secure"] for c in page.context.cookies() if c["name"] != "tz")
        page.close()

    assert get(server, "/settings/").headers["Location"] == f"{url}/settings/"
    assert get(server, "/healthz").status_code == 200


def test_the_endpoint_takes_a_large_body_and_streams_unbuffered(start_server, simulator):
    nginx = Nginx()
    url = f"https://localhost:{nginx.port}"
    server = start_server(THREADMEND_PUBLIC_URL=url)
    headers = {"x-api-key": token_on(server)[1]}
    simulator.script(Script(text="A few words of text", hold_after="mid_text"))
    body = json.dumps(hello(stream=True)) + " " * 2_000_000  # nginx's usual limit is 1 MB.

    with nginx.configure(server.port):
        trusted = ssl.create_default_context(cafile=nginx.folder / "fullchain.pem")
        options = {"headers": headers, "verify": trusted, "trust_env": False, "timeout": 60}
        with httpx.Client(base_url=url, **options) as http:
            with http.stream("POST", "/v1/messages", content=body) as response:
                assert any("text_delta" in line for line in response.iter_lines())
            wait_until(lambda: simulator.requests[-1].disconnected)
            refused = http.post("/v1/messages", content=b" " * (41 * 2**20))
            assert refused.json()["error"]["type"] == "request_too_large"
