"""Putting a reply on the wire, with the delays and mishaps that its script asks for."""

import asyncio
import json

from aiohttp import web

from .cues import Cue
from .events import Event, event, locate
from .platforms import Platform
from .scripting import Fault, Record, Script
from .wire import ERROR_TYPES, ApiError, Json

PLATFORM = web.RequestKey("platform", Platform)
_BATCH = 64
# Clients discard unread bytes when a connection breaks, so give them time to read.
_GRACE = 0.1


def error_response(http: web.Request, error: ApiError, record: Record) -> web.Response:
    record.error = error.message
    return http[PLATFORM].error(error)


def fault_response(http: web.Request, fault: Fault, record: Record) -> web.StreamResponse:
    if not fault.status:
        return _drop(http)
    if fault.body is None:
        response = error_response(http, ApiError("A simulated fault", fault.status), record)
    elif isinstance(fault.body, str | bytes):
        raw = fault.body.encode() if isinstance(fault.body, str) else fault.body
        response = web.Response(body=raw, status=fault.status, content_type="text/plain")
        record.error = raw.decode(errors="replace")
    else:
        response = web.json_response(fault.body, status=fault.status)
        record.error = _message_of(fault.body)
    response.headers.update(fault.headers or {})
    return response


async def send_whole(
    http: web.Request, message: Json, cue: Cue, record: Record
) -> web.StreamResponse:
    script = cue.script
    if script.hold_after is not None:
        await _hold(cue)
    if script.cut_after is not None or script.end_after is not None:
        return _drop(http)
    if script.error_after is not None:
        body = _error_body(script)
        statuses = (status for status, kind in ERROR_TYPES.items() if kind in json.dumps(body))
        return fault_response(http, Fault(next(statuses, 500), body), record)
    return web.json_response(message)


async def send_stream(
    http: web.Request, events: list[Event], cue: Cue, pace: float, record: Record
) -> web.StreamResponse:
    script = cue.script
    pace = pace if script.pace is None else script.pace
    hold, cut, end, error = (
        locate(moment, events)
        for moment in (script.hold_after, script.cut_after, script.end_after, script.error_after)
    )
    last = min((at for at in (cut, end, error) if at is not None), default=len(events))
    platform = http[PLATFORM]
    events = [item._replace(raw=platform.frame(item)) for item in events]
    response = web.StreamResponse(headers={"content-type": platform.stream_type})
    await response.prepare(http)
    record.status = 200
    if hold is not None and hold <= last:
        await _write(response, events[:hold], pace)
        await _hold(cue)
        await _write(response, events[hold:last], pace)
    else:
        await _write(response, events[:last], pace)
    if last == error:
        body = _error_body(script)
        record.error = _message_of(body)
        await response.write(platform.frame(event("error", **body)))
    elif last == cut:
        await asyncio.sleep(_GRACE)
        _drop(http)
    return response


async def _write(response: web.StreamResponse, events: list[Event], pace: float) -> None:
    step = 1 if pace else _BATCH
    for start in range(0, len(events), step):
        paced = events[start].kind == "content_block_delta"
        await asyncio.sleep(pace if paced else 0)
        await response.write(b"".join(item.raw for item in events[start : start + step]))


async def _hold(cue: Cue) -> None:
    cue.holding = True
    try:
        await asyncio.wrap_future(cue.released)
    finally:
        cue.holding = False


def _drop(http: web.Request) -> web.StreamResponse:
    if http.transport:
        http.transport.close()
    return Dropped()


class Dropped(web.Response):
    """Stands for the answer on a connection that was closed instead."""


def _error_body(script: Script) -> Json:
    body = script.error or ApiError("Overloaded", 529).body()
    return body if "error" in body else {"type": "error", "error": body}


def _message_of(body: object) -> str:
    match body:
        case {"error": {"message": str(message)}} | {"message": str(message)}:
            return message
    return json.dumps(body)
