"""The SDK's client through TLS and proxies, all of them on loopback."""

import asyncio
import base64
import contextlib
import datetime
import ipaddress
import os
import ssl
from types import SimpleNamespace

import httpx2
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from chat.claude.endpoint import Endpoint
from chat.claude.errors import ApiError
from chat.claude.providers import messages
from chat.claude.recovery.causes import Cause
from chat.claude.recovery.diagnosis import diagnose
from chat.claude.request import Request
from chat.simulator import Fault

HOST = "127.0.0.1"
PASSWORD = "made-up-proxy-password"
BODY = {"model": "claude-haiku-5-5", "max_tokens": 50, "stream": True}


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=test"), datetime.timedelta(days=1)
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(HOST))]), False
        )
        .sign(key, hashes.SHA256())
    )
    pem, path = serialization.Encoding.PEM, tmp_path_factory.mktemp("tls") / "test.pem"
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(signed.public_bytes(pem) + secret)
    return path


async def relay(client, port):
    async def copy(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)

    server = await asyncio.open_connection(HOST, port)
    await asyncio.gather(copy(client[0], server[1]), copy(server[0], client[1]))


@pytest.fixture
async def network(simulator, certificate, monkeypatch):
    """The simulator behind TLS, and a proxy that leads there and nowhere else."""
    state = SimpleNamespace(tunnels=[], answer=b"200 OK")

    async def tunnel(reader, writer):
        state.tunnels.append((await reader.readuntil(b"\r\n\r\n")).decode())
        if state.answer:
            writer.write(b"HTTP/1.1 " + state.answer + b"\r\n\r\n")
        if state.answer == b"200 OK":
            await relay((reader, writer), tls_port)
        await reader.read()
        writer.close()

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    port = int(simulator.url.rpartition(":")[2])
    tls = await asyncio.start_server(lambda *pair: relay(pair, port), HOST, ssl=context)
    proxy = await asyncio.start_server(tunnel, HOST)
    tls_port = tls.sockets[0].getsockname()[1]
    state.api, state.proxy = f"{HOST}:{tls_port}", f"{HOST}:{proxy.sockets[0].getsockname()[1]}"
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setattr(messages, "LOOPBACK", ())  # So that this server counts as a remote one.
    with contextlib.closing(tls), contextlib.closing(proxy):
        yield state


async def ask(network):
    provider = messages.MessagesProvider(Endpoint(f"https://{network.api}", "made-up-key"))
    request = Request(BODY | {"messages": [{"role": "user", "content": "Hi"}]}, ())
    try:
        return [event async for chunk in provider.stream(request) for event in chunk.events]
    finally:
        await provider.close()


async def failure(network):
    with pytest.raises(ApiError) as caught:
        await ask(network)
    assert diagnose(caught.value).cause is Cause.UNREACHABLE
    return caught.value.body


@pytest.mark.parametrize(
    ("variables", "tunnels"),
    [
        ({}, 0),
        ({"HTTPS_PROXY": "http://{proxy}"}, 1),
        ({"ALL_PROXY": "http://{proxy}"}, 1),
        ({"https_proxy": "{proxy}"}, 1),
        ({"HTTPS_PROXY": "http://{proxy}", "NO_PROXY": "{api}"}, 0),
        ({"HTTPS_PROXY": "http://{proxy}", "NO_PROXY": "{proxy}"}, 1),
    ],
)
async def test_the_environment_chooses_the_way(network, monkeypatch, variables, tunnels):
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(**vars(network)))
    assert (await ask(network))[-1]["type"] == "message_stop"
    assert len(network.tunnels) == tunnels
    assert "made-up-key" not in str(network.tunnels)


async def test_a_certificate_that_is_not_trusted_gets_no_key(network, simulator, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "certificate" in (await failure(network)).lower()
    assert not simulator.requests


async def test_a_proxy_gets_its_password_and_its_refusal_does_not_quote_it(network, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", f"http://ada:{PASSWORD}@{network.proxy}")
    network.answer = b"407 Proxy Authentication Required\r\nContent-Length: 0"
    words, encoded = await failure(network), base64.b64encode(f"ada:{PASSWORD}".encode()).decode()
    assert "407" in words
    assert encoded in network.tunnels[0]
    assert PASSWORD not in words
    assert encoded not in words


async def test_a_silent_proxy_is_given_up_on(network, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", network.proxy)
    faster = {name: seconds / 30 for name, seconds in messages.TIMEOUT.as_dict().items()}
    monkeypatch.setattr(messages, "TIMEOUT", httpx2.Timeout(**faster))
    network.answer = None
    async with asyncio.timeout(8):
        assert await failure(network)


async def test_a_connection_that_the_server_has_just_closed_is_not_a_failure(simulator):
    whole = b'data: {"type": "message_start", "message": {}}\n\ndata: {"type": "message_stop"}\n\n'
    answer = Fault(200, whole, {"Keep-Alive": "timeout=5, max=100"})
    simulator.script(answer, Fault.drop(), answer)
    provider = messages.MessagesProvider(Endpoint(simulator.url, "made-up-key"))
    for _ in range(2):
        assert [chunk async for chunk in provider.stream(Request(BODY, ()))]
    await provider.close()
