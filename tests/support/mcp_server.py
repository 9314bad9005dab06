"""An MCP server on loopback, made of the `mcp` package's own server and OAuth provider."""

import asyncio
import secrets
import threading
import time
from contextlib import contextmanager

import uvicorn
from mcp import types
from mcp.server import Server
from mcp.server.auth import provider, settings
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.shared.auth import OAuthToken
from starlette.responses import JSONResponse

from tests.support.waiting import free_port, wait_until

TEXT = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}


class Wiki:
    """`tools` may be changed at any time, and `ran` lists every call that was started."""

    def __init__(self, *, oauth=False, token=None, is_older=False, pem=None):
        self.port = free_port()
        self.pem = pem  # A key and its certificate.
        self.origin = f"https://localhost:{self.port}" if pem else f"http://127.0.0.1:{self.port}"
        self.url = f"{self.origin}/mcp"
        self.provider = Provider() if oauth or token else None
        self.offers_oauth = oauth
        self.is_older = is_older  # It speaks only the protocol that has sessions.
        if token:
            self.provider.accept(token, "shared", "everyone")
        self.tools = dict.fromkeys(("search", "edit", "hang"), ("Does something.", TEXT))
        self.answers = {}  # By tool: the fields of its result.
        self.documents = {}  # By path: what is served in place of the real thing.
        self.ran, self.paths, self.sessions = [], [], set()

    @contextmanager
    def running(self):
        server = uvicorn.Server(
            uvicorn.Config(
                self._app(),
                port=self.port,
                log_config=None,
                loop="asyncio",
                ws="none",
                ssl_certfile=self.pem,
                timeout_graceful_shutdown=0,
            )
        )
        thread = threading.Thread(target=server.run, daemon=True)
        thread.start()
        wait_until(lambda: server.started)
        try:
            yield self
        finally:
            server.should_exit = True
            thread.join()

    def _app(self):
        options = {}
        if self.provider:
            options["token_verifier"] = provider.ProviderTokenVerifier(self.provider)
            options["auth_server_provider"] = self.provider if self.offers_oauth else None
            options["auth"] = settings.AuthSettings(
                issuer_url=self.origin,
                resource_server_url=self.url,
                validate_token_resource=self.offers_oauth,
                client_registration_options=settings.ClientRegistrationOptions(enabled=True),
            )
        server = Server("wiki", on_list_tools=self._list, on_call_tool=self._call)
        real = server.streamable_http_app(**options)

        async def app(scope, receive, send):
            self.paths += [scope["path"]] if "path" in scope else []
            if self.is_older and (b"mcp-method", b"server/discover") in scope.get("headers", []):
                return await JSONResponse({}, 400)(scope, receive, send)
            document = self.documents.get(scope.get("path"))
            return await (JSONResponse(document) if document else real)(scope, receive, send)

        return app

    async def _list(self, context, params):
        start, everything = int((params and params.cursor) or 0), list(self.tools.items())
        tools = [
            types.Tool(name=name, description=description, input_schema=schema)
            for name, (description, schema) in everything[start : start + 100]
        ]
        more = str(start + 100) if len(everything) > start + 100 else None
        return types.ListToolsResult(tools=tools, next_cursor=more)

    async def _call(self, context, params):
        self.ran.append((params.name, params.arguments))
        self.sessions.add(context.request.headers.get("mcp-session-id"))
        if params.name == "hang":
            await asyncio.Event().wait()
        who = f" for {token.subject}" if (token := get_access_token()) else ""
        text = {"type": "text", "text": f"Ran {params.name}{who}."}
        return types.CallToolResult.model_validate(
            self.answers.get(params.name, {"content": [text]})
        )


class Provider:
    """Grants whatever is asked, to whoever `person` names. Each refresh token works once."""

    def __init__(self):
        self.person = "ada"
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}

    def accept(self, token, client_id, subject, resource=None):
        self.access[token] = provider.AccessToken(
            token=token, client_id=client_id, scopes=[], subject=subject, resource=resource
        )

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        back = str(params.redirect_uri)
        if not self.person:
            return provider.construct_redirect_uri(back, error="access_denied", state=params.state)
        code = secrets.token_urlsafe()
        self.codes[code] = provider.AuthorizationCode(
            **params.model_dump(exclude={"state", "scopes"}),
            code=code,
            scopes=[],
            expires_at=time.time() + 60,
            client_id=client.client_id,
            subject=self.person,
        )
        return provider.construct_redirect_uri(back, code=code, state=params.state)

    async def load_authorization_code(self, client, code):
        return self.codes.pop(code, None)

    async def load_refresh_token(self, client, token):
        return self.refresh.pop(token, None)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def exchange_authorization_code(self, client, grant, scopes=()):
        access, refresh = secrets.token_urlsafe(), secrets.token_urlsafe()
        self.accept(access, client.client_id, grant.subject, grant.resource)
        self.refresh[refresh] = provider.RefreshToken(
            **self.access[access].model_dump(exclude={"token", "claims"}), token=refresh
        )
        return OAuthToken(access_token=access, refresh_token=refresh)

    exchange_refresh_token = exchange_authorization_code
