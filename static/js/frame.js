// The sidebar, the menu of a conversation, and the shortcuts that work on every page.

import { ask, byId, isComposing, isCovered, onClick, storedInTab, timeZone, toast, toggleMenu } from "./dom.js";

const UNDO_SECONDS = 30;
const frame = document.querySelector(".frame");
const list = byId("conversations");
const menu = byId("options");
const isNarrow = matchMedia("(width <= 52rem)");
let count = 0;
let refreshes = 0;
let subject; // The element that describes the conversation whose menu is open.

// The server groups the list by the reader's days, and draws the sidebar as it was left.
function remember(name, value) {
  document.cookie = `${name}=${value}; path=/; max-age=31536000; samesite=lax`;
}
const whenIdle = window.requestIdleCallback ?? setTimeout;
addEventListener("load", () => whenIdle(() => remember("tz", timeZone())));
markCurrent();

export async function refreshList() {
  const number = ++refreshes;
  try {
    const address = list.dataset.url + (count ? `?count=${count}` : "");
    const [{ morph }, html] = await Promise.all([import("./morph.js"), ask(address)]);
    if (number !== refreshes) return; // A later answer is on its way.
    morph(list, html);
    markCurrent();
  } catch {
    // The list on the page serves until the next change.
  }
}

function markCurrent() {
  for (const link of document.querySelectorAll(".sidebar :is(li a, .entry)")) {
    link.ariaCurrent = link.pathname === location.pathname && link.pathname !== "/" ? "page" : null;
  }
}

// What one page leaves for the next one in this tab.
const handOver = storedInTab.set;
function takeOver(name, use) {
  const value = storedInTab.get(name);
  storedInTab.set(name, null);
  if (value) use(value);
}

list.addEventListener("click", (event) => {
  if (event.target.dataset.more) {
    event.preventDefault();
    count = event.target.dataset.more;
    refreshList();
  } else if (event.target.matches("a") && list.scrollTop) {
    handOver("list", { count, top: list.scrollTop });
  }
});
takeOver("list", async (place) => {
  count = place.count;
  if (count) await refreshList();
  list.scrollTop = place.top;
});

function toggleSidebar() {
  const hadFocus = document.activeElement.closest(".sidebar, .opener");
  if (isNarrow.matches) byId("main").inert = frame.classList.toggle("sidebar-shown");
  else remember("sidebar", frame.classList.toggle("sidebar-hidden") ? "hidden" : "shown");
  if (!hadFocus && !isNarrow.matches) return;
  const isShown = byId("sidebar").offsetParent;
  document.querySelector(isShown ? ".sidebar-head button" : ".opener").focus();
}
isNarrow.addEventListener("change", () => {
  frame.classList.remove("sidebar-shown");
  byId("main").inert = false;
});

async function change(id, action, fields = {}) {
  try {
    await ask(`/c/${id}/${action}/`, fields);
  } catch (error) {
    toast(error.message);
    return false;
  }
  const isInArchive = document.querySelector("[data-archive]");
  if (isInArchive && action !== "delete") location.reload();
  else refreshList();
  return true;
}

function shelve(changes) {
  const { conversation, pinned, archived } = subject.dataset;
  const now = { pinned: pinned !== undefined, archived: archived !== undefined };
  return change(conversation, "shelve", { ...now, ...changes });
}

function offerUndo(id, { wasOpen }) {
  const run = async () => {
    if ((await change(id, "restore")) && wasOpen) location.assign(`/c/${id}/`);
  };
  return toast("Conversation deleted.", { label: "Undo", run }, UNDO_SECONDS);
}

export function leaveDeleted(id) {
  handOver("deleted", id);
  location.replace("/");
}
takeOver("deleted", (id) => offerUndo(id, { wasOpen: true }));

onClick({
  sidebar: toggleSidebar,
  shortcuts: () => byId("shortcuts").showModal(),
  options(button) {
    subject = button.closest("[data-conversation]");
    const { pinned, archived } = subject.dataset;
    menu.querySelector("[data-for-open]").hidden = subject !== button;
    menu.querySelector("[data-do=pin]").textContent = pinned === undefined ? "Pin" : "Unpin";
    menu.querySelector("[data-do=archive]").textContent = archived === undefined ? "Archive" : "Unarchive";
    toggleMenu(menu, button);
  },
  pin: () => shelve({ pinned: !("pinned" in subject.dataset) }),
  async archive() {
    const wasArchived = "archived" in subject.dataset;
    if ((await shelve({ archived: !wasArchived })) && !wasArchived) toast("Moved to Archived.");
  },
  rename() {
    const { title } = byId("renaming").querySelector("form").elements;
    title.value = subject.dataset.title ?? subject.textContent;
    byId("renaming").showModal();
    title.select();
  },
  async delete() {
    const doomed = subject;
    const id = doomed.dataset.conversation;
    if (!(await change(id, "delete"))) return;
    if (location.pathname === `/c/${id}/`) return leaveDeleted(id);
    doomed.remove();
    offerUndo(id, { wasOpen: false }).querySelector("button").focus();
  },
});

byId("renaming").addEventListener("submit", async ({ target }) => {
  const title = target.elements.title.value;
  // The dialog comes back, so that the title need not be typed again.
  if (!(await change(subject.dataset.conversation, "rename", { title }))) byId("renaming").showModal();
});

document.addEventListener("keydown", (event) => {
  if (isComposing(event)) {
    // The Enter that confirms a candidate must not submit a one-line field.
    if (event.key === "Enter" && event.target.matches("input")) event.preventDefault();
    return;
  }
  const isTyping = event.target.matches("input, textarea, select");
  const ctrl = event.ctrlKey || event.metaKey ? "Ctrl+" : "";
  // Some keyboards need Shift for "/" or ".", so it counts only with letters.
  const shift = event.shiftKey && /^[a-z]$/i.test(event.key) ? "Shift+" : "";
  const shortcut = {
    "Ctrl+Shift+o": () => location.assign("/"),
    "Ctrl+k": () => document.querySelector(".entry.i-search").click(),
    "Ctrl+.": toggleSidebar,
    "Ctrl+/": () => byId("shortcuts").showModal(),
    "?": !isTyping && (() => byId("shortcuts").showModal()),
    escape: frame.matches(".sidebar-shown") && !isCovered() && toggleSidebar,
  }[ctrl + shift + event.key?.toLowerCase()];
  if (!shortcut) return;
  event.preventDefault();
  shortcut();
});
