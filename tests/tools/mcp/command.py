"""An MCP server that runs as a command. It speaks the older protocol, and starts at once."""

import json
import os
import sys

TOOLS = [
    {"name": name, "inputSchema": {"type": "object"}} for name in ("list_variables", "crash_now")
]


def answer(method, params):
    if method == "initialize":
        about = {"serverInfo": {"name": "shell", "version": "1"}, "capabilities": {"tools": {}}}
        return {"result": about | {"protocolVersion": "2025-06-18"}}
    if method == "tools/list":
        return {"result": {"tools": TOOLS}}
    if method != "tools/call":
        return {"error": {"code": -32601, "message": "Method not found"}}
    if params["name"] == "crash_now":
        sys.exit(1)
    return {"result": {"content": [{"type": "text", "text": json.dumps(dict(os.environ))}]}}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            reply = answer(request["method"], request.get("params"))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | reply), flush=True)
