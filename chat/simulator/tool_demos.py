"""Canned use of the server tools. Nothing is contacted and no code is run."""

import io
import re
from dataclasses import dataclass, field

from .demos import mentions
from .request import ParsedRequest
from .skills import XLSX, asked_skills, spreadsheet
from .storage import Storage
from .tools import Tools, filters_dynamically, lists_mcp_tools
from .wire import Json, new_id, text_block, thinking_block, timestamp

_PAGES = (
    ("https://example.com/darning", "How to darn a sock", "Darning weaves new thread over a hole."),
    ("https://example.org/patches", "Patches that last", "A patch should overlap sound cloth."),
    ("https://example.com/thread", "Choosing thread", "Match the thread to the fabric."),
)
_REPAIRS = {"Mon": 3, "Tue": 5, "Wed": 4, "Thu": 8, "Fri": 6}
_NOT_RUN = "Simulated output: no code was run.\n"
_COMMAND = "python plot_repairs.py --chart $OUTPUT_DIR/repairs.png --table $OUTPUT_DIR/repairs.csv"
_SKILL_COMMAND = "cat /skills/xlsx/SKILL.md && python tabulate.py $OUTPUT_DIR/repairs.xlsx"
_URL = re.compile(r"https?://[^\s<>\"')\]]+")


@dataclass
class ToolUse:
    """The tool blocks of one reply, and the answer that follows from their results."""

    request: ParsedRequest
    tools: Tools
    storage: Storage
    failing: bool = False
    findings: list[Json] = field(default_factory=list)

    def listings(self) -> list[Json]:
        if not lists_mcp_tools(self.request):
            return []
        tool = {"description": "A simulated tool.", "input_schema": {"type": "object"}}
        return [
            {
                "type": "mcp_tool_listing",
                "mcp_server_name": server,
                "tools": [{"name": name, **tool} for name in toolset.names],
            }
            for server, toolset in self.tools.toolsets.items()
            if toolset.offered and toolset.listed is None
        ]

    def demonstrate(self, prompt: str, query: str) -> list[Json]:
        """Use the offered tools that the prompt asks for, with thinking after each."""
        if (self.request.body.get("tool_choice") or {}).get("type") == "none":
            return []
        offered = self.tools.offered
        url = _URL.search(prompt)
        inputs = {
            "web_search": ("search", {"query": query}),
            "web_fetch": ("fetch|https?", {"url": url[0].rstrip(".,") if url else _PAGES[0][0]}),
            "code_execution": ("plot|run", {"command": _COMMAND}),
        }
        calls = {name: _call(name, inputs[name][1]) for name in inputs if name in offered}
        if calls and mentions(prompt, "pause"):
            return [text_block("This takes more than one round. "), next(iter(calls.values()))]

        has_skill = any(skill["skill_id"] == "xlsx" for skill in asked_skills(self.request.body))
        if has_skill and "code_execution" in calls and mentions(prompt, "spreadsheet"):
            call = _call("code_execution", {"command": _SKILL_COMMAND})
            return [*self._round(call, nested=False), *self.finish()]

        self.failing = mentions(prompt, "fails?|failing")
        rounds = [
            self._round(call, nested=filters_dynamically(offered[name]))
            for name, call in calls.items()
            if mentions(prompt, inputs[name][0])
        ]
        for server, toolset in self.tools.toolsets.items():
            if toolset.enabled and mentions(prompt, "mcp"):
                call = {
                    "type": "mcp_tool_use",
                    "id": new_id("mcptoolu"),
                    "name": toolset.enabled[0],
                    "server_name": server,
                    "input": {"query": query},
                }
                rounds.append(self._round(call, nested=False))
        return [block for blocks in rounds for block in blocks] + self.finish() if rounds else []

    def finish(self) -> list[Json]:
        note = "This reply is **simulated**: nothing was contacted and no code was run."
        return [*self.findings, text_block(note)]

    def _round(self, call: Json, *, nested: bool) -> list[Json]:
        blocks = [call, self.result(call)]
        if nested:
            code = f"print(await {call['name']}({call['input']!r}))"
            outer = {**call, "id": new_id("srvtoolu"), "name": "code_execution"}
            outer["input"] = {"code": code}
            caller = {"caller": {"type": "code_execution_20260120", "tool_id": outer["id"]}}
            blocks = [outer, *(block | caller for block in blocks), self.result(outer)]
        return [*blocks, thinking_block("That step is done. I will go on with what it gave me.")]

    def result(self, call: Json) -> Json:
        name = "mcp" if call["type"] == "mcp_tool_use" else call["name"]
        block: Json = {"type": f"{name}_tool_result", "tool_use_id": call["id"]}
        if name == "mcp":
            outcome = "failed" if self.failing else "answered"
            self._say(f"The tool `{call['name']}` {outcome}.")
            text = f"The simulated tool {outcome}. No MCP server was contacted."
            return block | {"is_error": self.failing, "content": [text_block(text)]}
        if name == "code_execution":
            return block | {"content": _execution(name, [])}
        make = {
            "web_search": self._search,
            "web_fetch": self._fetch,
            "bash_code_execution": self._run,
        }
        if self.failing or name not in make:
            self._say("The tool was unavailable, so I went on without it.")
            error = {"type": f"{name}_tool_result_error", "error_code": "unavailable"}
            return block | {"content": error}
        return block | {"content": make[name](call["input"])}

    def _say(self, text: str) -> None:
        self.findings.append(text_block(f"{text}\n\n"))

    def _search(self, _: Json) -> list[Json]:
        self.findings.append(text_block("Two of the made-up results agree. "))
        for (url, title, quote), after in zip(_PAGES, (" ", "\n\n"), strict=False):
            citation = {
                "type": "web_search_result_location",
                "url": url,
                "title": f"{title} (simulated)",
                "cited_text": quote,
            }
            self.findings += [text_block(quote) | {"citations": [citation]}, text_block(after)]
        return [
            {"type": "web_search_result", "url": url, "title": f"{title} (simulated)"}
            | {"page_age": None}
            for url, title, _ in _PAGES
        ]

    def _fetch(self, arguments: Json) -> Json:
        self._say("The page is a stand-in for the one you asked for.")
        text = "This page is simulated. The address was not opened."
        source = {"type": "text", "media_type": "text/plain", "data": text}
        return {
            "type": "web_fetch_result",
            "url": arguments.get("url", _PAGES[0][0]),
            "retrieved_at": timestamp(),
            "content": {"type": "document", "source": source, "title": "A simulated page"},
        }

    def _run(self, arguments: Json) -> Json:
        if arguments.get("command") == _SKILL_COMMAND:
            self._say("Here is a spreadsheet of made-up repairs.")
            book = spreadsheet([("day", "repairs"), *_REPAIRS.items()])
            file = self.storage.add_file(self.request.account, "repairs.xlsx", XLSX, book)
            return _execution("bash_code_execution", [file])
        self._say("Here are a chart and a table of made-up repairs. Thursday was the busiest day.")
        account = self.request.account
        table = "day,repairs\n" + "".join(f"{day},{count}\n" for day, count in _REPAIRS.items())
        files = [
            self.storage.add_file(account, "repairs.png", "image/png", _chart()),
            self.storage.add_file(account, "repairs.csv", "text/csv", table.encode()),
        ]
        uploads = [
            self.storage.file(account, item.block["file_id"]).metadata["filename"]
            for item in self.request.blocks()
            if item.kind == "container_upload"
        ]
        seen = f"Files in the container: {', '.join(uploads)}\n" if uploads else ""
        return _execution("bash_code_execution", files, seen)


def _call(tool: str, arguments: Json) -> Json:
    return {
        "type": "server_tool_use",
        "id": new_id("srvtoolu"),
        "name": "bash_code_execution" if tool == "code_execution" else tool,
        "input": arguments,
        "caller": {"type": "direct"},
    }


def _execution(name: str, files: list[Json], stdout: str = "") -> Json:
    return {
        "type": f"{name}_result",
        "stdout": _NOT_RUN + stdout,
        "stderr": "",
        "return_code": 0,
        "content": [{"type": f"{name}_output", "file_id": file["id"]} for file in files],
    }


def _chart() -> bytes:
    from PIL import Image, ImageDraw

    image = Image.new("RGB", (480, 300), "white")
    draw = ImageDraw.Draw(image)
    draw.text((30, 14), "Repairs per day (simulated)", fill="#222", font_size=18)
    for position, (day, count) in enumerate(_REPAIRS.items()):
        left, top = 44 + position * 82, 260 - count * 23
        draw.rectangle((left, top, left + 60, 260), fill="#2f7d6d")
        draw.text((left + 26, top - 20), str(count), fill="#222", font_size=14)
        draw.text((left + 16, 268), day, fill="#222", font_size=14)
    draw.line((30, 260, 450, 260), fill="#222")
    image.save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()
