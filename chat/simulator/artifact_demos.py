"""Ready-made calls of the artifact tools, chosen by words in the prompt."""

from .demos import mentions
from .request import ParsedRequest
from .wire import Json, new_id

_NOTE = "Ask for a change, and this line will be replaced."
_DOCUMENT = f"""\
# A plan for the mending evening

{_NOTE}

## What to bring

| Item | For | How many |
|---|---|--:|
| Darning needles | Socks and elbows | 12 |
| Patches | Holes wider than a coin | 30 |
| Strong thread | Split seams | 6 |

## The evening

1. **18:00.** Sort the clothes by what they need.
2. **18:30.** Show each repair once, slowly.
3. **19:00.** Everyone mends, and helps a neighbour.

There is more on [an example page](https://example.com/mending).
"""
_CHART = """\
import { useState } from "react";
import { Bar, BarChart, ResponsiveContainer, XAxis, YAxis } from "recharts";
import { Plus } from "lucide-react";

export default function Repairs() {
  const [socks, setSocks] = useState(7);
  const data = [
    { name: "Socks", count: socks },
    { name: "Sleeves", count: 4 },
    { name: "Pockets", count: 2 },
  ];
  return (
    <main className="mx-auto max-w-xl space-y-4 p-6">
      <h1 className="text-2xl font-semibold">Repairs this month</h1>
      <p className="text-gray-600">NOTE</p>
      <ResponsiveContainer height={260}>
        <BarChart data={data}>
          <XAxis dataKey="name" />
          <YAxis allowDecimals={false} />
          <Bar dataKey="count" fill="#0f6b62" />
        </BarChart>
      </ResponsiveContainer>
      <button
        className="flex items-center gap-2 rounded-lg bg-teal-800 px-4 py-2 text-white"
        onClick={() => setSocks(socks + 1)}
      >
        <Plus size={18} /> Mend a sock
      </button>
    </main>
  );
}
""".replace("NOTE", _NOTE)
# A newcomer has not fetched the libraries, and should see a chart all the same.
_PLAIN_CHART = f"""\
<!doctype html>
<style>
  body {{ max-width: 34rem; margin: 2rem auto; padding: 0 1rem; font: 16px/1.5 system-ui; }}
  div {{ margin: .5rem 0; padding: .5rem; border-radius: .4rem; background: #0f6b62; color: #fff; }}
</style>
<h1>Repairs this month</h1>
<p>{_NOTE}</p>
<div style="width: 91%">Socks: 7</div>
<div style="width: 52%">Sleeves: 4</div>
<div style="width: 26%">Pockets: 2</div>
<p>This is plain HTML, because the site has not fetched React and Recharts yet. An administrator
can do that in Site settings, under Libraries for artifacts. Then ask again.</p>
"""


def artifact_call(request: ParsedRequest, tools: dict[str, Json], prompt: str) -> Json | None:
    if "create_artifact" not in tools:
        return None
    if mentions(prompt, "change|edit") and (change := _change(request)):
        return _call("edit_artifact", **change)
    if mentions(prompt, "react|chart"):
        has_react = "recharts" in tools["create_artifact"].get("description", "")
        kind, content = ("react", _CHART) if has_react else ("html", _PLAIN_CHART)
        title = "Repairs this month"
        return _call("create_artifact", id="repairs", kind=kind, title=title, content=content)
    if mentions(prompt, "(a|the) document"):
        title = "A plan for the mending evening"
        return _call("create_artifact", id="plan", kind="markdown", title=title, content=_DOCUMENT)
    return None


def _change(request: ParsedRequest) -> Json | None:
    """Replace the note in the artifact of the last call, if that was one of these."""
    calls = [item.block["input"] for item in request.blocks() if item.kind == "tool_use"]
    last = calls[-1] if calls else {}
    if last.get("id") not in ("plan", "repairs"):
        return None
    new = f"This is simulated change number {len(calls)}."
    return {"id": last["id"], "old": last.get("new", _NOTE), "new": new}


def _call(name: str, **given: str) -> Json:
    return {"type": "tool_use", "id": new_id("toolu"), "name": name, "input": given}
