// The chat page: joins the socket, the thread and the composer.

import "./code.js";
import { Composer, showProblem } from "./composer.js";
import { wireControls } from "./controls.js";
import { byId, isComposing } from "./dom.js";
import { leaveDeleted, refreshList } from "./frame.js";
import { showHeading } from "./heading.js";
import { Outbox } from "./outbox.js";
import { Pickers } from "./pickers.js";
import { Scroll } from "./scroll.js";
import { Socket } from "./socket.js";
import { Stream } from "./stream.js";
import { announce, updateThread } from "./thread.js";

const PAGE = 30;
const LIST_DELAY_MS = 250;
const page = JSON.parse(byId("start").textContent);
const storageKey = (kind) => `${kind}:${page.user}:${page.thread.id ?? (page.temporary ? "temporary" : page.project)}`;
let wanted = Number(new URLSearchParams(location.search).get("message")); // From a search result.
let hasConnected = false;
let listTimer;

const scroll = new Scroll(byId("scroller"), byId("jump"));
const stream = new Stream(() => socket.request("snapshot").catch(() => {}));
const pickers = new Pickers(page.catalog, (choice) => {
  showHeading(page.thread, pickers.model.window);
  if (page.thread.id || choice.tools) command("choose", choice);
});
const socket = new Socket({
  open() {
    if (!pickers.models.length || hasConnected) socket.request("catalog").catch(() => {});
    if (hasConnected) refreshList();
    hasConnected = true;
    if (page.thread.id) wanted ? showWanted() : watch(page.thread.first);
    outbox.flush();
  },
  offline: (isOffline) => (byId("offline").hidden = !isOffline),
  thread: show,
  frame: (frame) => stream.receive(frame),
  snapshot: (frame) => stream.receive(frame),
  restart: (frame) => stream.receive(frame),
  catalog: (catalog) => (pickers.offer(catalog), showHeading(page.thread, pickers.model.window)),
  list() {
    clearTimeout(listTimer);
    listTimer = setTimeout(refreshList, LIST_DELAY_MS);
  },
  gone: () => leaveDeleted(page.thread.id),
});
const composer = new Composer({
  key: storageKey("draft"),
  longest: page.longest,
  send(prompt) {
    byId("main").classList.remove("is-new");
    outbox.add(page.thread.id ? prompt : { ...prompt, choices: pickers.choices });
    toEnd();
  },
});
const outbox = new Outbox({
  key: storageKey("outbox"),
  send: deliver,
  takeBack(prompt, reason) {
    composer.takeBack(prompt);
    showProblem(reason);
  },
  cancelQueued: async (prompt) => (await command("cancel", { send_id: prompt.id })) && composer.takeBack(prompt),
});
const { editLastPrompt } = wireControls({ page, command, pickers, scroll });

// Resolves to the answer, or to nothing once the refusal is on the page.
async function command(type, fields) {
  showProblem();
  try {
    return await socket.request(type, { conversation: page.thread.id, ...fields });
  } catch (error) {
    showProblem(error.message);
  }
}

async function deliver({ id, text, files, choices }) {
  const { project, temporary } = page;
  const target = page.thread.id ? { conversation: page.thread.id } : { ...choices, project, temporary };
  const answer = await socket.requestNow("send", { ...target, send_id: id, text, files: files.map((file) => file.id) });
  if (!page.thread.id) open(answer.conversation);
}

function open(id) {
  page.thread = { ...page.thread, id, url: `/c/${id}/`, title: "", tokens: 0, stamps: [] };
  history.replaceState(null, "", page.thread.url);
  composer.moveTo(storageKey("draft"));
  outbox.moveTo(storageKey("outbox"));
}

function watch(first, stamps = page.thread.stamps) {
  return socket.request("watch", { conversation: page.thread.id, first, stamps }).catch((error) => {
    if (socket.isOpen) showProblem(error.message);
  });
}

async function showWanted() {
  const answer = await command("switch", { message: wanted });
  history.replaceState(null, "", page.thread.url);
  if (!answer) wanted = 0;
  const isNear = !answer || answer.position >= page.thread.first;
  await (isNear ? watch(page.thread.first) : watch(Math.max(0, answer.position - 4), []));
}

function toEnd() {
  if (page.thread.newer) watch(null, []);
  scroll.toEnd();
}

function show(thread) {
  const before = page.thread;
  page.thread = thread;
  const update = () => thread.html && updateThread(thread, stream);
  if (thread.first < before.first && !wanted) scroll.holding(byId("thread").firstElementChild, update);
  else update();
  byId("older").hidden = !thread.older;
  byId("newer").hidden = !thread.newer;
  byId("stop").hidden = !thread.running;
  byId("main").classList.toggle("is-running", Boolean(thread.running));
  pickers.show(thread);
  outbox.update(thread.queue ?? []);
  showHeading(thread, pickers.model.window);
  if (before.running && before.running !== thread.running) announce(byId(`m-${before.running}`));
  if (thread.newer) scroll.letGo();
  page.afterUpdate?.();
  page.afterUpdate = null;
  const found = thread.html && byId(`m-${wanted}`);
  if (found) {
    wanted = 0;
    scroll.letGo();
    found.scrollIntoView();
    found.classList.add("found");
  }
}

byId("stop").addEventListener("click", () => (command("stop"), composer.focus()));
byId("jump").addEventListener("click", toEnd);
byId("older").addEventListener("click", () => watch(Math.max(0, page.thread.first - PAGE)));
byId("newer").addEventListener("click", () => watch(page.thread.first));
const edges = new IntersectionObserver(
  (entries) => entries.forEach(({ isIntersecting, target }) => isIntersecting && !wanted && target.click()),
  { root: byId("scroller"), rootMargin: "300px" },
);

document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || isComposing(event) || document.querySelector("dialog[open], :popover-open")) return;
  if (event.key === "Escape" && event.shiftKey) composer.focus();
  else if (event.key === "Escape" && page.thread.running) command("stop");
  else if (event.key === "ArrowUp" && event.target.id === "prompt" && composer.isEmpty && !page.thread.running) {
    event.preventDefault();
    editLastPrompt();
  }
});

if (!outbox.isEmpty) byId("main").classList.remove("is-new");
show(page.thread);
scroll.toEnd();
edges.observe(byId("older"));
edges.observe(byId("newer"));
