import functools
import json
import sys
import time
import uuid

import httpx

from bench import load, texts
from bench.processes import Listener
from bench.products import Product, uv
from bench.upstream.script import MODEL
from tests.support.environment import PASSWORD, SECRET_KEY

REQUIREMENT = "open-webui==0.12.4"
IMPORT_BATCH = 100
OFF = """ENABLE_OLLAMA_API ENABLE_VERSION_UPDATE_CHECK ENABLE_COMMUNITY_SHARING
    ENABLE_TITLE_GENERATION ENABLE_TAGS_GENERATION ENABLE_FOLLOW_UP_GENERATION
    ENABLE_PIP_INSTALL_FRONTMATTER_REQUIREMENTS ANONYMIZED_TELEMETRY"""
ON = "OFFLINE_MODE DO_NOT_TRACK SCARF_NO_ANALYTICS BYPASS_MODEL_ACCESS_CONTROL"


def install_if_missing(venv):
    if not (venv / "bin" / "open-webui").exists():
        uv("venv", "--allow-existing", "--no-project", "--python", sys.executable, venv)
        # PyTorch's default build would add gigabytes for graphics cards to the peer's size.
        options = ["--python", venv, "--compile-bytecode", "--torch-backend", "cpu"]
        uv("pip", "install", *options, REQUIREMENT, cwd=venv)


def settings(folder, upstream_url):
    """The defaults, except for whatever would reach another host or add model requests."""
    return {
        **dict.fromkeys(OFF.split(), "false"),
        **dict.fromkeys(ON.split(), "true"),
        "HOME": folder,
        "DATA_DIR": folder,
        "WEBUI_SECRET_KEY": SECRET_KEY,
        "OPENAI_API_BASE_URL": f"{upstream_url}/v1",
        "OPENAI_API_KEY": "unused",
        # Left unset, two local ports are probed at import even with the Ollama API off.
        "OLLAMA_BASE_URL": upstream_url,
        # Keeps PyTorch and an embedding model out of memory.
        "RAG_EMBEDDING_ENGINE": "openai",
        "RAG_OPENAI_API_BASE_URL": f"{upstream_url}/v1",
    }


def new_id():
    return str(uuid.uuid4())


class Tab(load.Tab):
    """Just enough Socket.IO, and the request that the web client makes for a new, saved chat."""

    async def join(self, http, url, token):
        headers = {"Authorization": f"Bearer {token}"}
        self._post = functools.partial(http.post, f"{url}/api/chat/completions", headers=headers)
        await self.receive()
        await self.ws.send_str("40" + json.dumps({"token": token}))
        while not (packet := await self.receive()).startswith(("40", "44")):
            pass
        self._session_id = json.loads(packet[2:])["sid"]
        await self.ws.send_str("42" + json.dumps(["user-join", {"auth": {"token": token}}]))
        return self

    async def receive(self):
        while (packet := await super().receive()) == "2":
            await self.ws.send_str("3")
        return packet

    async def ask(self, prompt):
        reply_id = new_id()
        message = {"id": new_id(), "parentId": None, "childrenIds": [reply_id], "role": "user"}
        body = {
            "stream": True,
            "model": MODEL,
            "params": {},
            "features": {"memory": True},
            "session_id": self._session_id,
            "message_ids": [{"model_id": MODEL, "message_id": reply_id, "modelIdx": 0}],
            "parent_id": None,
            "user_message": {**message, "content": prompt, "models": [MODEL]},
            "background_tasks": {"title_generation": True, "tags_generation": True},
        }
        async with self._post(json=body) as response:
            response.raise_for_status()

    def is_last(self, frame):
        return '"done":true' in frame


class OpenWebUI(Product):
    """An account is its token."""

    name = "Open WebUI"
    composer = "#chat-input"
    is_usable = "document.querySelector('#chat-input')?.isContentEditable"
    is_idle = "!document.querySelector('[aria-label=Stop]')"
    stream_step = 25

    def __init__(self, folder, upstream_url, venv):
        self._venv = venv
        command = [venv / "bin" / "open-webui", "serve", "--host", "127.0.0.1", "--port"]
        super().__init__(
            Listener(command, folder / "log", folder, **settings(folder, upstream_url))
        )

    @functools.cached_property
    def _administrator(self):
        return self._post("/auths/signup", None, _person("administrator"))["token"]

    def create_account(self, name):
        return self._post("/auths/add", self._administrator, _person(name))["token"]

    def http(self, account):
        headers = {"Authorization": f"Bearer {account}"} if account else {}
        return httpx.Client(base_url=self.url, headers=headers, trust_env=False, timeout=150)

    def sign_in(self, context, account):
        context.add_init_script(f"localStorage.token = {json.dumps(account)}")
        context.add_cookies([{"name": "token", "value": account, "url": self.url}])

    async def connect(self, http, account):
        ws = await Tab.open_socket(http, f"{self.url}/ws/socket.io/?EIO=4&transport=websocket")
        return await Tab(ws).join(http, self.url, account)

    def store_conversations(self, account, count, messages):
        for first in range(0, count, IMPORT_BATCH):
            chats = [_chat(seed, messages) for seed in range(count)[first : first + IMPORT_BATCH]]
            stored = self._post("/chats/import", account, {"chats": chats})
        return f"/c/{stored[-1]['id']}"

    def search_path(self, word):
        return f"/api/v1/chats/search?text={word}&page=1"

    def installation(self):
        return self._venv

    def _post(self, path, account, body):
        with self.http(account) as client:
            return client.post(f"/api/v1{path}", json=body).raise_for_status().json()


def _person(name):
    return {"name": name, "email": f"{name}@example.com", "password": PASSWORD, "role": "user"}


def _chat(seed, messages):
    ids = [new_id() for _ in range(messages)]
    history = {
        ids[n]: {
            "id": ids[n],
            "parentId": ids[n - 1] if n else None,
            "childrenIds": ids[n + 1 : n + 2],
            "role": "assistant" if n % 2 else "user",
            "content": text,
            "model": MODEL,
            "done": True,
            "timestamp": int(time.time()),
        }
        for n, text in enumerate(texts.conversation(messages, seed))
    }
    tree = {"currentId": ids[-1], "messages": history}
    return {"chat": {"title": texts.title(seed), "models": [MODEL], "history": tree}}
