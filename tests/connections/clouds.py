"""Connections to the simulator's platforms, always with made-up credentials and its address."""

import functools
import json

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from chat.models import ConnectionSettings
from chat.simulator.sigv4 import secret_of

PATHS = {
    "anthropic": "",
    "bedrock": "/bedrock",
    "bedrock-mantle": "/mantle/anthropic",
    "vertex": "/vertex/v1",
    "foundry": "/foundry/anthropic",
}
CLOUDS = list(PATHS)[1:]
ACCESS_KEY_ID = "AKIAMADEUP0123456789"


@functools.cache
def _private_key():
    key, pem = rsa.generate_private_key(65537, 2048), serialization.Encoding.PEM
    return key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())


def service_account(simulator, name="made-up"):
    return json.dumps(
        {
            "type": "service_account",
            "client_email": f"{name}@example.invalid",
            "private_key_id": "1",
            "private_key": _private_key().decode(),
            "token_uri": f"{simulator.url}/google/token",
        }
    )


def settings_for(platform, simulator):
    aws = {"region": "us-east-1", "access_key_id": ACCESS_KEY_ID, "key": secret_of(ACCESS_KEY_ID)}
    own = {
        "anthropic": {"key": "made-up-key"},
        "bedrock": aws,
        "bedrock-mantle": aws,
        "vertex": {"region": "global", "project": "made-up", "key": service_account(simulator)},
        "foundry": {"resource": "made-up", "key": "made-up-azure-key"},
    }
    return {"base_url": simulator.url + PATHS[platform], **own[platform]}


def connect(platform, simulator, **changes):
    values = {"name": platform} | settings_for(platform, simulator) | changes
    return ConnectionSettings.objects.create(platform=platform, api_key=values.pop("key"), **values)
