"""Replies to render, and a way to stream them."""

import copy
import json
import re
import time
from html import escape, unescape

from chat.rendering.markdown import Markdown
from chat.rendering.untrusted import as_text

MARKDOWN = r"""# Choosing a queue

A queue **decouples** the sender from the *worker*, and `LISTEN/NOTIFY` is often enough. Plans cost $5 to $10 a month, as [the guide](https://example.com/guide) says.[^1] 🙂

## What to weigh

1. **Ordering.** One worker keeps it.
   - Partition by key
   - Retry ~~forever~~ five times

2. **Storage.** Create the table:

   ```sql
   CREATE TABLE job (id bigint PRIMARY KEY);
   ```

- [x] Measure the load
- [ ] Pick a broker

> Make it work, then make it fast.

> [!WARNING]
> A full queue blocks its senders.

| Broker | Ordering | Durability | Operations | Jobs a second |
|---|---|---|---|--:|
| PostgreSQL | Strict | Transactional | None added | 4,000 |
| Redis | Per stream | Configurable | One more service | 90,000 |

```python
def drain(queue: Queue, limit: int = 100) -> list[str]:
    # Stop early rather than starve the other workers, however long the queue has become.
    return [f"<{job.id}>" for job in queue.take(limit) if job.ready is True]
```

With arrival rate $\lambda$ and service rate \(\mu\), the wait is

$$
\begin{aligned}
W
&= \frac{1}{\mu - \lambda} \\
L &= \sum_{n=0}^{\infty} n (1-\rho) \rho^n
\end{aligned}
$$

```mermaid
flowchart LR
  Sender --> Queue --> Worker
```

```html
<title>Queue depth</title>
<p class="depth">0</p>
```

<div>Raw **HTML** stays text</div>

---

مرحبا بالعالم، هذه فقرة **عربية**.

- البند الأول
- البند الثاني

这是**“重点”**内容。

[^1]: Prices vary.
"""  # noqa: E501


def render_markdown(source):
    return Markdown().render(as_text(source))


def words(html):
    return unescape(re.sub(r"<[^>]*>", "", html))


def text(words, *citations):
    return {"type": "text", "text": words, **({"citations": list(citations)} if citations else {})}


def thinking(words):
    return {"type": "thinking", "thinking": words, "signature": "SECRET"}


def call(name, id="call", **given):
    return {"type": "server_tool_use", "id": id, "name": name, "input": given}


def result(tool, content, id="call"):
    return {"type": f"{tool}_tool_result", "tool_use_id": id, "content": content}


def page(title, url):
    return {"type": "web_search_result", "title": title, "url": url, "encrypted_content": "SECRET"}


def citation(title, url, quote="Queues smooth out bursts of work."):
    return {
        "type": "web_search_result_location",
        "title": title,
        "url": url,
        "cited_text": quote,
        "encrypted_index": "SECRET",
    }


def run_result(stdout="", *file_ids, return_code=0):
    return {
        "type": "bash_code_execution_result",
        "stdout": stdout,
        "stderr": "",
        "return_code": return_code,
        "content": [{"type": "bash_code_execution_output", "file_id": id} for id in file_ids],
    }


GUIDE = ("A guide to queues", "https://example.com/queues")
NOTES = ("Broker notes", "https://www.example.org/brokers")

SHOWCASE = [
    thinking("They want a **comparison**.\n\n- Search first\n- Then measure"),
    {"type": "redacted_thinking", "data": "SECRET"},
    call("web_search", "a", query="job queue throughput"),
    call("web_fetch", "b", url="https://example.com/missing"),
    result("web_search", [page(*GUIDE), page(*NOTES)], "a"),
    result("web_fetch", {"error_code": "url_not_accessible"}, "b"),
    text("In short, "),
    text("a queue **absorbs bursts.** ", citation(*GUIDE)),
    text("Most brokers "),
    text("can do that.", citation(*NOTES), citation(*GUIDE)),
    call("bash_code_execution", "c", command="python measure.py --jobs 10000"),
    result("bash_code_execution", run_result("4000 jobs/s\n", "file_SECRET"), "c"),
    {"type": "fallback", "from": {"model": "claude-a"}, "to": {"model": "claude-b"}},
    {"type": "hologram", "shape": "cube", "signature": "SECRET"},
    text(MARKDOWN),
]


def stream(reply, size):
    """Yield `(blocks, open_blocks)` as a reply arrives, `size()` characters at a time."""
    blocks = []
    for index, whole in enumerate(reply):
        block, kind = copy.deepcopy(whole), whole["type"]
        blocks.append(block)
        if kind in ("text", "thinking"):
            block[kind] = ""
            while block[kind] != whole[kind]:
                yield blocks, {index}
                block[kind] = whole[kind][: len(block[kind]) + size()]
        elif "input" in block:
            block["input"] = {}
            yield blocks, {index}
            block["input"] = whole["input"]
        if size() % 2:
            yield blocks, set()
    yield blocks, set()


def catch_up(live, blocks, open_blocks):
    """The changes that follow once the worker has answered."""
    ops = live.update(blocks, open_blocks, flush=True)
    while live.behind:
        time.sleep(0.002)
        ops += live.update(blocks, open_blocks, flush=True)
    return ops


class Page:
    """What static/js/live.js does, on strings. test_browser.py runs the real thing."""

    def __init__(self, ops=()):
        self.frames, self.settled, self.sent, self.open = {}, {}, {}, {}
        self.apply(ops)

    def apply(self, ops):
        for kind, n, *arguments in json.loads(json.dumps(ops)):
            if kind == "part":
                self.frames[n] = arguments[0]
            if kind in ("open", "settle"):
                kept = self.sent.get(n, "").encode("utf-16-le")[: 2 * arguments[0]]
                self.open[n] = self.sent[n] = kept.decode("utf-16-le") + arguments[1]
            if kind in ("close", "settle"):
                self.settled[n] = self.settled.get(n, "") + self.open.pop(n)
                del self.sent[n]
            if kind == "colours":
                plain = re.sub(r'<span class="\w">(.*?)</span>', r"\1", arguments[0])
                self.settled[n] = self.settled[n].replace(plain, arguments[0], 1)
            if kind == "formula":
                source = escape(arguments[0], quote=False)
                pending = f'<code class="latex pending">{source}</code>'
                for html in (self.settled, self.open):
                    if n in html:
                        html[n] = html[n].replace(pending, arguments[1])
            if kind in ("text", "piece"):
                added = arguments[0].replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
                added = f'</span><span class="lines">{added}' if kind == "piece" else added
                end = re.search(r"(</\w+>)*\Z", self.open[n]).start()
                self.open[n] = self.open[n][:end] + added + self.open[n][end:]

    @property
    def html(self):
        prose = '<div class="prose">'
        return "".join(
            frame.replace(prose, prose + self.settled.get(n, "") + self.open.get(n, ""))
            for n, frame in self.frames.items()
        )
