"""The HTTP side: routes, keys, and the record of each request."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from aiohttp import BodyPartReader, web
from aiohttp.typedefs import Handler

from .answers import side_of
from .catalog import MODELS, describe, find_model
from .delivery import PLATFORM, Dropped, error_response, fault_response, send_stream, send_whole
from .events import events_of, recorded_events
from .platforms import Platform, google_token, platform_of
from .recordings import adopt
from .scripting import Record
from .service import Service
from .storage import MAX_BYTES
from .wire import ApiError, Json, new_id

if TYPE_CHECKING:
    from .simulator import Simulator

_RECORD = web.RequestKey("record", Record)
_VERTEX = "/vertex/v1/projects/{project}/locations/{region}/publishers/anthropic/models/"


class Server:
    def __init__(self, simulator: "Simulator") -> None:
        self._simulator = simulator
        self.forget()
        app = web.Application(middlewares=[self._observe], client_max_size=2 * MAX_BYTES)
        app.on_response_prepare.append(_add_request_id)
        post, create, count = app.router.add_post, self._create_message, self._count_tokens
        for prefix in ("", "/mantle/anthropic", "/foundry/anthropic"):
            post(f"{prefix}/v1/messages", create)
            post(f"{prefix}/v1/messages/count_tokens", count)
        post("/bedrock/model/{model}/{action:invoke|invoke-with-response-stream}", create)
        post("/bedrock/model/{model}/{action:count-tokens}", count)
        post(_VERTEX + "{model:count-tokens}:rawPredict", count)
        post(_VERTEX + "{model}:{action:streamRawPredict|rawPredict}", create)
        post("/google/token", google_token)
        app.router.add_get("/v1/models", self._list_models)
        app.router.add_get("/v1/models/{id}", self._get_model)
        for files in ("/v1/files", "/foundry/anthropic/v1/files"):
            post(files, self._upload_file)
            app.router.add_get(files, self._list_files)
            app.router.add_get(files + "/{id}", self._get_file)
            app.router.add_get(files + "/{id}/content", self._download_file)
            app.router.add_delete(files + "/{id}", self._delete_file)
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05
        )

    def forget(self) -> None:
        self._service = Service(self._simulator.secret, self._simulator)

    async def start(self, port: int) -> str:
        await self._runner.setup()
        try:
            await web.TCPSite(self._runner, "127.0.0.1", port).start()
        except BaseException:
            await self.stop()
            raise
        return f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    async def stop(self) -> None:
        await self._runner.cleanup()

    @web.middleware
    async def _observe(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        record = request[_RECORD] = Record(request.method, request.path, request.headers)
        request[PLATFORM] = platform_of(request.path, self._simulator)
        self._service.apply_expiry()
        try:
            try:
                await self._read(request, record)
            finally:
                if self._simulator.record:
                    self._simulator.requests.append(record)
            response = await handler(request)
        except ApiError as error:
            response = error_response(request, error, record)
        except web.HTTPException as error:
            response = error_response(request, ApiError(error.reason, error.status), record)
        except RecursionError:
            nested = ApiError("The request body is nested too deeply")
            response = error_response(request, nested, record)
        except asyncio.CancelledError:
            record.disconnected = True
            raise
        except ConnectionError:
            record.disconnected = True
            response = Dropped()
        if not isinstance(response, Dropped):
            record.status = response.status
        return response

    async def _read(self, http: web.Request, record: Record) -> None:
        if http.match_info.handler not in (self._create_message, self._count_tokens):
            return
        record.raw = await http.read()
        # A body that is not JSON is refused later, since a fault or a wrong key comes first.
        with suppress(ApiError):
            record.body = http[PLATFORM].unwrap(http, record.raw)
            record.side = side_of(record.body)

    def _admission(self, http: web.Request) -> tuple[Json, str, list[str]]:
        record, simulator, account = http[_RECORD], self._simulator, _account(http)
        platform = http[PLATFORM]
        if len(record.raw) > min(simulator.max_request_bytes, platform.largest_request):
            raise ApiError("Request exceeds the maximum size", 413)
        body = record.body or platform.unwrap(http, record.raw)
        betas = [] if simulator.lose_beta_header else platform.betas(http, record.raw)
        # Whatever the platform's own checks trip over is malformed, which the service will say.
        with suppress(LookupError, TypeError, AttributeError):
            platform.check(http, body, betas)
        return body, account, betas

    async def _create_message(self, http: web.Request) -> web.StreamResponse:
        record, simulator, service = http[_RECORD], self._simulator, self._service
        if fault := simulator.cues.take_fault(side=bool(record.side)):
            return fault_response(http, fault, record)
        admitted = service.admit(*self._admission(http))
        cue = simulator.cues.take_script(side=bool(record.side))
        if cue.script.sse is not None:
            events = list(recorded_events(cue.script.sse))
            adopt(events, admitted.request.account, service.signer, service.storage)
        else:
            message, opening_usage = service.answer(admitted, cue.script)
            if not record.body.get("stream"):
                return await send_whole(http, message, cue, record)
            events = list(events_of(message, opening_usage))
        return await send_stream(http, events, cue, simulator.pace, record)

    async def _count_tokens(self, http: web.Request) -> web.Response:
        admitted = self._service.admit(*self._admission(http), counting=True)
        return web.json_response(http[PLATFORM].token_count(admitted.tokens))

    def _require_models_api(self, http: web.Request) -> None:
        if self._simulator.no_models_api:
            raise ApiError("Not Found", 404)
        _account(http)

    async def _list_models(self, http: web.Request) -> web.Response:
        self._require_models_api(http)
        query = http.query
        wanted = query.getall("lifecycle[]", ()) or ("active", "deprecated")
        described = (describe(model, self._simulator) for model in MODELS)
        models = [model for model in described if model["lifecycle"] in wanted]
        limit = _number("limit", query.get("limit", "20"), 1, 1000)
        if "before_id" in query:
            models = models[: _position(models, query["before_id"])]
            page = models[-limit:]
        else:
            if "after_id" in query:
                models = models[_position(models, query["after_id"]) + 1 :]
            page = models[:limit]
        return web.json_response(
            {
                "data": page,
                "has_more": len(models) > limit,
                "first_id": page[0]["id"] if page else None,
                "last_id": page[-1]["id"] if page else None,
            }
        )

    async def _get_model(self, http: web.Request) -> web.Response:
        self._require_models_api(http)
        model = find_model(http.match_info["id"], self._simulator)
        return web.json_response(describe(model, self._simulator))

    async def _upload_file(self, http: web.Request) -> web.Response:
        account = _account(http)
        if http.content_type != "multipart/form-data":
            raise ApiError("The request body must be multipart/form-data")
        upload, lifetime = None, None
        async for part in await http.multipart():
            if not isinstance(part, BodyPartReader):
                continue
            if part.name == "file":
                mime_type = part.headers.get("content-type", "application/octet-stream")
                upload = (part.filename or "unnamed", mime_type, bytes(await part.read()))
            elif part.name == "expires_in_seconds":
                lifetime = _number(part.name, await part.text(), 3600, 7_776_000)
        if upload is None:
            raise ApiError("file: Field required")
        if len(upload[2]) > MAX_BYTES:
            raise ApiError("File exceeds the maximum size", 413)
        storage = self._service.storage
        return web.json_response(
            storage.add_file(account, *upload, downloadable=False, lifetime=lifetime)
        )

    async def _list_files(self, http: web.Request) -> web.Response:
        account, files = _account(http), self._service.storage.files
        own = [file.metadata for (owner, _), file in reversed(files.items()) if owner == account]
        return web.json_response({"data": own, "next_page": None})

    async def _get_file(self, http: web.Request) -> web.Response:
        file = self._service.storage.file(_account(http), http.match_info["id"])
        return web.json_response(file.metadata)

    async def _download_file(self, http: web.Request) -> web.Response:
        file = self._service.storage.file(_account(http), http.match_info["id"])
        if not file.metadata["downloadable"]:
            raise ApiError("This file is not downloadable", error_code="file_not_downloadable")
        return web.Response(body=file.content, content_type=file.metadata["mime_type"])

    async def _delete_file(self, http: web.Request) -> web.Response:
        file_id = http.match_info["id"]
        if self._service.storage.files.pop((_account(http), file_id), None) is None:
            raise ApiError(f"File not found: {file_id}", 404)
        return web.json_response({"id": file_id, "type": "file_deleted"})


async def _add_request_id(http: web.Request, response: web.StreamResponse) -> None:
    response.headers.setdefault(http.get(PLATFORM, Platform).request_id_header, new_id("req"))


def _account(http: web.Request) -> str:
    return http[PLATFORM].account(http, http[_RECORD].raw)


def _number(name: str, text: str, least: int, most: int) -> int:
    if not (text.isdecimal() and len(text) < 10 and least <= int(text) <= most):
        raise ApiError(f"{name}: Input should be a whole number from {least} to {most}")
    return int(text)


def _position(models: list[Json], model_id: str) -> int:
    for position, model in enumerate(models):
        if model["id"] == model_id:
            return position
    raise ApiError(f"model: {model_id}", 404)
