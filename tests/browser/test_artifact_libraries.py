"""The real packages, fetched from the npm registry, draw in the sandbox."""

import pytest
from django.core.management import call_command
from playwright.sync_api import expect

from tests.artifacts.helpers import DONE, create
from tests.browser.test_artifacts import BLOCKED, click_inside, panel_of, preview_of
from tests.tools.helpers import calling

pytestmark = pytest.mark.services

CHART_JS = """new Chart(canvas, {
  type: "bar", data: { labels: ["a"], datasets: [{ data: [3] }] }, options: { animation: false },
});
const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
if (pixels.some(Boolean)) canvas.className = "drawn";"""
D3 = """d3.select("body").append("svg").append("circle").attr("r", 9).attr("class", "drawn");"""
BY_ADDRESS = """
<script src="https://unpkg.com/react@18/umd/react.development.js" crossorigin></script>
<script src="https://unpkg.com/react-dom@18/umd/react-dom.development.js"></script>
<script src="https://unpkg.com/recharts/umd/Recharts.js"></script>
<script src="https://unpkg.com/@babel/standalone/babel.min.js"></script>
<div id="root"></div><script type="text/babel">
const { LineChart, Line } = Recharts;
ReactDOM.createRoot(root).render(
  <LineChart width={300} height={200} data={[{ n: 1 }, { n: 3 }]}>
    <Line dataKey="n" className="drawn" />
  </LineChart>);
</script>"""
PAGES = {
    "Chart.js by address": f"""<canvas id="canvas"></canvas>
        <script src="https://cdn.jsdelivr.net/npm/chart.js" integrity="sha384-AAAA"></script>
        <script>{CHART_JS}</script>""",
    "Chart.js by name": f"""<canvas id="canvas"></canvas>
        <script type="module">import Chart from "chart.js/auto"; {CHART_JS}</script>""",
    "D3 by address": f'<body><script src="https://d3js.org/d3.v7.min.js"></script><script>{D3}</script>',
    "D3 as a module": f"""<script type="module">
        import * as d3 from "https://cdn.jsdelivr.net/npm/d3@7/+esm"; {D3}</script>""",
    "lucide": """<script src="https://unpkg.com/lucide@latest"></script>
        <i data-lucide="scissors" class="drawn"></i><script>lucide.createIcons()</script>""",
    "Tailwind": """<script src="https://cdn.tailwindcss.com"></script>
        <script>tailwind.config = { theme: { extend: { spacing: { patch: "40px" } } } }</script>
        <div class="drawn h-patch w-10 bg-black bg-opacity-50"></div>""",
    "React and Recharts by address": BY_ADDRESS,
}
BY_NAME = """import React, { useEffect, useRef } from "react";
import * as d3 from "d3";
import { Chart, registerables } from "chart.js";
Chart.register(...registerables);
export default function App() {
  const ref = useRef<HTMLCanvasElement>(null);
  useEffect(() => { const canvas = ref.current; CHART }, []);
  return <><canvas ref={ref} /><p>Sum {d3.sum([1, 2])}</p></>;
}""".replace("CHART", CHART_JS)


def show(chat, simulator, source, kind, title):
    simulator.script(calling(create(source, kind, title=title)), DONE)
    chat.ask("Write")
    expect(panel_of(chat).locator("[data-address] h2")).to_have_text(title)
    return preview_of(chat)


def test_every_library_draws(chat, simulator, server, problems):
    server.call(lambda: call_command("fetch_libraries", verbosity=0))
    chat.ask("A React chart")
    preview = preview_of(chat)
    expect(preview.locator(".recharts-bar-rectangle path")).to_have_count(3)
    expect(preview.locator("svg.lucide-plus")).to_be_visible()
    expect(preview.get_by_role("heading")).to_have_css("font-size", "24px")
    click_inside(preview.get_by_role("button"))

    for title, source in PAGES.items():
        expect(show(chat, simulator, source, "html", title).locator(".drawn")).to_be_visible()
        expect(panel_of(chat).get_by_role("alert")).to_be_hidden()
    preview = show(chat, simulator, BY_NAME, "react", "By name")
    expect(preview.locator(".drawn")).to_be_visible()
    expect(preview.get_by_text("Sum 3")).to_be_visible()
    assert problems.unexpected == []

    problems.expect(BLOCKED, "export|imported|Unexpected")
    for source, words in {
        'import { Nope } from "lucide-react"; export default () => <Nope />;': "not export Nope",
        'import * as T from "three"; export default () => T.x;': '"three" cannot be imported',
        "export default () => <p>": "Unexpected token",
    }.items():
        show(chat, simulator, source, "react", words)
        expect(panel_of(chat).get_by_role("alert")).to_contain_text(words)
