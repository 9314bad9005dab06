"""Artifacts run their scripts and reach nothing, in the panel and in a tab of their own."""

import contextlib
import html
import socketserver
import threading

import pytest
from playwright.sync_api import Error, expect

from chat.simulator import Script
from tests.support.waiting import wait_until

BLOCKED = "Content Security Policy|sandbox|Unsafe attempt|Failed to|Fetch API|WebSocket"
ALLOWLIST_CHROMIUM = 152  # The first to obey the Connection-Allowlist header.

# Each is an expression that settles once the browser has dealt with it.
REQUESTS = """<body><script>
const tag = (name, properties) => new Promise((resolve) => {
  const events = { onload: resolve, onerror: resolve };
  document.body.append(Object.assign(document.createElement(name), properties, events));
});
const attempts = (url) => [
  () => fetch(url, { mode: "no-cors", credentials: "include" }),
  () => fetch(url, { method: "POST", mode: "no-cors", keepalive: true }),
  () => navigator.sendBeacon(url),
  () => new Promise((resolve) => (new EventSource(url).onerror = resolve)),
  () => new Promise((resolve) => (new WebSocket(url.replace("http", "ws")).onerror = resolve)),
  () => import(url),
  () => new FontFace("leak", `url(${url})`).load(),
  () => tag("img", { src: url }),
  () => tag("script", { src: url }),
  () => tag("iframe", { src: url }),
  () => tag("audio", { src: url, autoplay: true }),
  () => tag("link", { rel: "stylesheet", href: url }),
  () => tag("link", { rel: "prefetch", href: url }),
  () => void tag("object", { data: url }),
  () => void tag("style", { textContent: `body { background: url(${url}) }` }),
  () => void tag("script", { type: "speculationrules",
    textContent: JSON.stringify({ prefetch: [{ urls: [url] }], prerender: [{ urls: [url] }] }) }),
  () => new Worker(URL.createObjectURL(new Blob([`fetch("${url}")`]))),
  () => open(url),
  () => (top.location = url),
  () => (parent.location = url),
  () => { tag("form", { action: url, method: "post" }); document.forms[0].submit(); },
  () => { tag("a", { href: url, target: "_blank", id: "away" }); away.click(); },
];
const all = ["OUTSIDE", "OURS"].flatMap(attempts).map(async (attempt) => attempt());
Promise.allSettled(all).then(() => document.body.append("All tried"));
</script>"""
CONNECTIONS = """<body><link rel="preconnect" href="OUTSIDE"><script>
try {
  const urls = "OUTSIDE".replace("http://", "turn:").replace(/\\/.*/, "?transport=tcp");
  const iceServers = [{ urls, username: "a", credential: "b" }];
  const peer = new RTCPeerConnection({ iceServers, iceTransportPolicy: "relay" });
  peer.createDataChannel("leak");
  peer.setLocalDescription();
} catch {}
setTimeout(() => document.body.append("All tried"), 500);
</script>"""
SECRETS = """<body><script>
const reads = [
  () => document.cookie, () => parent.document, () => top.document.cookie,
  () => top.localStorage, () => indexedDB.open("any"), () => top.location.href,
];
const refused = reads.filter((read) => { try { read(); } catch { return true; } });
document.body.append(`${origin}: ${refused.length} refused, ${localStorage.length} stored`);
</script>"""
DEPARTURES = [
    "<script>location.href = 'TARGET'</script>",
    "<meta http-equiv='refresh' content='0; url=TARGET'>",
    "<a id=a href='TARGET' onclick='event.stopPropagation()'></a><script>a.click()</script>",
]
ORDINARY_PAGE = """<a href="#form">Down</a> <a href="https://example.invalid/">Away</a>
<form id="form"><input aria-label="Chore"></form><output></output><script>
form.onsubmit = (event) => {
  event.preventDefault();
  localStorage.setItem("chore", form.elements[0].value);
  document.querySelector("output").value = `${localStorage.getItem("chore")} at ${location.hash}`;
};
</script>"""


@pytest.fixture
def outside():
    """A second server, which notes every connection."""

    class Note(socketserver.BaseRequestHandler):
        def handle(self):
            self.server.visits.append(self.client_address)

    with socketserver.TCPServer(("127.0.0.1", 0), Note) as listener:
        listener.visits, listener.url = [], f"http://127.0.0.1:{listener.server_address[1]}/leak"
        threading.Thread(target=listener.serve_forever, args=[0.02], daemon=True).start()
        yield listener
        listener.shutdown()


def panel_of(chat):
    return chat.page.get_by_role("complementary", name="Artifact")


def inside(holder):
    return holder.locator("iframe").content_frame


def preview_of(chat):
    return inside(inside(panel_of(chat)))


def click_inside(element):
    """Until a new frame's process has painted, Chromium gives a real click to the frame around."""
    element.evaluate("""async (element) => {
      while (document.readyState !== "complete") await new Promise((go) => setTimeout(go));
      element.click();
    }""")


def write(chat, simulator, *sources):
    simulator.script(Script(text="\n\n".join(f"```html\n{source}\n```" for source in sources)))
    chat.ask("Make a page")


def open_preview(chat, n=0):
    """Returns the address of its frame."""
    with chat.page.expect_request("**/frame/") as request:
        chat.button("Open preview").nth(n).click()
    return request.value.url


def test_an_artifact_runs_and_has_its_source_its_download_and_earlier_versions(chat):
    chat.ask("An html page")
    chat.ask("The html again")
    panel, preview = panel_of(chat), preview_of(chat)
    chat.button("Open preview").last.click()
    click_inside(preview.get_by_role("button", name="Add 2"))
    expect(preview.get_by_role("status")).to_have_text("2")

    panel.get_by_label("Version").select_option(index=0)
    # The panel first: Playwright gives up if a frame goes while it is looking inside.
    expect(panel.get_by_role("heading")).to_have_text("Stitch counter, version 1")
    expect(preview.get_by_role("heading")).to_have_text("Stitch counter, version 1")
    chat.button("Source").click()
    expect(panel.get_by_text("<!doctype html>")).to_be_visible()
    with chat.page.expect_download() as download:
        panel.get_by_role("link", name="Download").click()
    assert download.value.suggested_filename == "stitch-counter-version-1.html"
    assert download.value.path().read_text().startswith("<!doctype html>")

    chat.page.keyboard.press("Escape")
    expect(panel).to_be_hidden()
    expect(chat.button("Open preview").last).to_be_focused()


def test_a_picture_fills_a_phones_screen_until_it_is_closed(phone):
    phone.ask("An svg")
    phone.button("Open preview").tap()
    expect(preview_of(phone).get_by_role("img")).to_be_visible()
    assert panel_of(phone).bounding_box()["width"] == 360
    expect(phone.box).to_be_hidden()
    phone.button("Close").tap()
    expect(phone.box).to_be_visible()


def test_an_ordinary_page_can_use_anchors_forms_and_storage(chat, simulator):
    write(chat, simulator, ORDINARY_PAGE)
    open_preview(chat)
    preview = preview_of(chat)
    click_inside(preview.get_by_role("link", name="Away"))
    click_inside(preview.get_by_role("link", name="Down"))
    preview.get_by_label("Chore").fill("Darn socks")
    preview.get_by_label("Chore").press("Enter")
    expect(preview.get_by_role("status")).to_have_text("Darn socks at #form")


def test_only_its_owner_can_fetch_an_artifact(chat, simulator, server, new_page):
    write(chat, simulator, "<p>Private</p>")
    address = open_preview(chat).removesuffix("frame/")
    others = [new_page(), new_page(server.administrator)]
    for part in ("", "frame/", "download/"):
        assert chat.page.request.get(address + part).status == 200
        assert [other.request.get(address + part).status for other in others] == [404, 404]
    assert chat.page.request.get(address.removesuffix("0/") + "1/frame/").status == 404


def test_an_artifact_cannot_read_the_session(chat, simulator):
    write(chat, simulator, SECRETS)
    chat.box.fill("A draft, which is in the page’s storage")
    address = open_preview(chat)
    expect(preview_of(chat).get_by_text("null: 6 refused, 0 stored")).to_be_visible()
    chat.page.goto(address)
    expect(inside(chat.page).get_by_text("null: 6 refused, 0 stored")).to_be_visible()


def test_an_artifact_cannot_call_us_or_fetch_from_elsewhere(
    chat, simulator, server, outside, problems
):
    problems.expect(BLOCKED)
    source = REQUESTS.replace("OUTSIDE", outside.url).replace("OURS", f"{server.url}/archived/")
    write(chat, simulator, source)
    logged = len(server.log)
    address = open_preview(chat)
    expect(preview_of(chat).get_by_text("All tried")).to_be_visible()
    chat.page.goto(address)
    expect(inside(chat.page).get_by_text("All tried")).to_be_visible()
    assert outside.visits == []
    assert "/artifacts/" in server.log[logged:]
    assert "/archived/" not in server.log[logged:]
    assert chat.page.context.pages == [chat.page]


def test_an_artifact_cannot_navigate_itself_away(chat, simulator, server, outside, problems):
    problems.expect(BLOCKED)
    page, targets = chat.page, [outside.url, f"{server.url}/archived/"]
    sources = [way.replace("TARGET", target) for way in DEPARTURES for target in targets]
    write(chat, simulator, *sources)
    logged = len(server.log)

    def blocked():
        return page.expect_console_message(lambda message: "frame-src 'none'" in message.text)

    addresses = []
    for n in range(len(sources)):
        with blocked():
            addresses.append(open_preview(chat, n))
    for address in addresses:
        with blocked():
            page.goto(address)
        assert page.url == address
    assert outside.visits == []
    assert "/archived/" not in server.log[logged:]


def test_an_artifact_cannot_use_webrtc_as_any_other_page_could(chat, simulator, outside):
    source = CONNECTIONS.replace("OUTSIDE", outside.url)
    write(chat, simulator, source)
    open_preview(chat)
    expect(preview_of(chat).get_by_text("All tried")).to_be_visible()
    assert outside.visits == []

    chat.page.route("**/free/", lambda route: route.fulfill(body=source, content_type="text/html"))
    chat.page.goto("/free/")
    wait_until(lambda: outside.visits)


def test_an_artifact_gets_no_connection_from_a_frame_of_its_own(chat, simulator, outside, browser):
    if int(browser.version.split(".")[0]) < ALLOWLIST_CHROMIUM:
        pytest.skip("This browser has no way to block WebRTC")
    source = html.escape(CONNECTIONS.replace("OUTSIDE", outside.url))
    write(chat, simulator, f'<iframe srcdoc="{source}"></iframe>')
    crashes = []
    chat.page.on("crash", lambda page: crashes.append(page))
    # Some versions end the tab instead of just refusing.
    with contextlib.suppress(Error, AssertionError):
        chat.button("Open preview").click()
        expect(inside(preview_of(chat)).get_by_text("All tried")).to_be_visible()
    assert crashes or inside(preview_of(chat)).get_by_text("All tried").is_visible()
    assert outside.visits == []
