"""Fetching libraries from a registry of the test's own, and what follows from having them."""

import base64
import gzip
import hashlib
import io
import tarfile
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from django.core.management import CommandError, call_command

from chat.rendering import artifact_preview
from chat.tools import libraries
from tests.artifacts.helpers import create, panel, write

CHART = 'import { Bar } from "recharts";\nexport default () => <Bar />;'


@pytest.fixture
def registry(tmp_path, monkeypatch, settings):
    """Its packages hold one line each, and their hashes are the pinned ones."""
    settings.DATA_DIR, folder, pinned = tmp_path / "data", tmp_path / "registry", []
    for library in libraries.LIBRARIES:
        name = f"{library.package.rpartition('/')[2]}-{library.version}.tgz"
        path = folder / library.package / "-" / name
        path.parent.mkdir(parents=True)
        with tarfile.open(path, "w:gz") as package:
            member, script = tarfile.TarInfo(f"package/{library.script}"), library.label.encode()
            member.size = len(script)
            package.addfile(member, io.BytesIO(script))
        digest = base64.b64encode(hashlib.sha512(path.read_bytes()).digest()).decode()
        pinned.append(replace(library, sha512=digest))
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        monkeypatch.setattr(libraries, "LIBRARIES", pinned)
        monkeypatch.setattr(libraries, "REGISTRY", f"http://127.0.0.1:{server.server_port}")
        yield folder
        server.shutdown()


def test_the_preview_and_claude_know_what_is_there(registry, app, tab):
    write(tab, create(CHART, "react"))
    assert "Recharts, which this site has not fetched" in panel(tab).text_content()
    assert "recharts" not in str(app.sent[0].body["tools"]).lower()

    call_command("fetch_libraries")
    assert "not fetched" not in panel(tab).text_content()
    addresses = panel(tab).xpath(".//@data-libraries")[0].split()
    assert gzip.decompress(b"".join(tab.client.get(addresses[-1]))) == b"Recharts"
    tab.say("Again")
    assert b"recharts@" in app.sent[-1].raw
    assert set(app.statuses) == {200}


def test_a_package_with_another_hash_is_not_kept(registry):
    next(registry.glob("d3/-/*")).write_bytes(b"Something else")
    with pytest.raises(CommandError, match=r"d3 .* does not have the hash"):
        call_command("fetch_libraries")
    assert libraries.missing()[0].package == "d3"


def test_an_administrator_fetches_them_with_a_click(registry, admin_client):
    page = "/admin/chat/sitesettings/"
    gone = next(registry.glob("d3/-/*"))
    gone.rename(registry / "aside")
    assert (
        "could not be fetched" in admin_client.post(page, {"fetch_libraries": ""}, follow=True).text
    )
    (registry / "aside").rename(gone)
    assert "All of them" in admin_client.post(page, {"fetch_libraries": "1"}, follow=True).text


@pytest.mark.parametrize(
    ("address", "package"),
    [
        ("https://cdn.tailwindcss.com", "@tailwindcss/browser"),
        ("https://cdn.jsdelivr.net/npm/@tailwindcss/browser@4", "@tailwindcss/browser"),
        ("https://cdn.jsdelivr.net/npm/chart.js", "chart.js"),
        ("https://cdnjs.cloudflare.com/ajax/libs/Chart.js/4.4.0/chart.umd.js", "chart.js"),
        ("https://d3js.org/d3.v7.min.js", "d3"),
        ("https://unpkg.com/react-dom@18/umd/react-dom.development.js", "react-dom"),
        ("https://unpkg.com/@babel/standalone/babel.min.js", "@babel/standalone"),
        ("https://cdnjs.cloudflare.com/ajax/libs/babel-standalone/7/b.js", "@babel/standalone"),
        ("https://unpkg.com/lucide@latest", "lucide"),
        ("https://unpkg.com/d3-sankey@0.12", None),
        ("https://example.com/react/react.js", None),
    ],
)
def test_a_usual_address_stands_for_its_library(address, package):
    page = artifact_preview.prepare("html", f'<script src="{address}"></script>')
    assert [library.package for library in page.libraries[-1:]] == [package] * bool(package)
    assert (address in page.source) == (package is None)
