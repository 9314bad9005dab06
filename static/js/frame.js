// The sidebar, the menu of a conversation, and the shortcuts that work on every page.

import { ask, byId, isComposing, onClick, openMenu, stored, toast } from "./dom.js";
import { morph } from "./morph.js";

const UNDO_SECONDS = 30;
const frame = document.querySelector(".frame");
const list = byId("conversations");
const menu = byId("options");
const isNarrow = matchMedia("(width <= 52rem)");
let count = 0;
let subject; // The element that describes the conversation whose menu is open.

document.cookie = `tz=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; max-age=31536000; samesite=lax`;
frame.classList.toggle("sidebar-hidden", stored.get("sidebar-hidden") === true);
markCurrent();

export async function refreshList() {
  try {
    morph(list, await ask(list.dataset.url + (count ? `?count=${count}` : "")));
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

list.addEventListener("click", (event) => {
  if (!event.target.dataset.more) return;
  event.preventDefault();
  count = event.target.dataset.more;
  refreshList();
});

function toggleSidebar() {
  if (isNarrow.matches) {
    const isShown = frame.classList.toggle("sidebar-shown");
    byId("main").inert = isShown;
    (isShown ? document.querySelector(".sidebar .entry") : document.querySelector(".opener")).focus();
  } else {
    stored.set("sidebar-hidden", frame.classList.toggle("sidebar-hidden"));
  }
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
  if (document.querySelector("[data-archive]") && action !== "delete") location.reload();
  else refreshList();
  return true;
}

function shelve(changes) {
  const { conversation, pinned, archived } = subject.dataset;
  const now = { pinned: pinned !== undefined, archived: archived !== undefined };
  return change(conversation, "shelve", { ...now, ...changes(now) });
}

function offerUndo(id, { wasOpen }) {
  const run = async () => (await change(id, "restore")) && wasOpen && location.assign(`/c/${id}/`);
  toast("Conversation deleted.", { label: "Undo", run }, UNDO_SECONDS);
}

export function leaveDeleted(id) {
  sessionStorage.setItem("deleted", id);
  location.replace("/");
}
if (sessionStorage.getItem("deleted")) {
  offerUndo(sessionStorage.getItem("deleted"), { wasOpen: true });
  sessionStorage.removeItem("deleted");
}

onClick({
  sidebar: toggleSidebar,
  shortcuts: () => byId("shortcuts").showModal(),
  options(button) {
    subject = button.closest("[data-conversation]");
    const { pinned, archived } = subject.dataset;
    menu.querySelector("[data-for-open]").hidden = subject !== button;
    menu.querySelector("[data-do=pin]").textContent = pinned === undefined ? "Pin" : "Unpin";
    menu.querySelector("[data-do=archive]").textContent = archived === undefined ? "Archive" : "Unarchive";
    openMenu(menu, button);
  },
  pin: () => shelve(({ pinned }) => ({ pinned: !pinned })),
  archive: () => shelve(({ archived }) => ({ archived: !archived })),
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
    offerUndo(id, { wasOpen: false });
  },
});

byId("renaming").addEventListener("submit", ({ target }) => {
  change(subject.dataset.conversation, "rename", { title: target.elements.title.value });
});

document.addEventListener("keydown", (event) => {
  if (isComposing(event)) {
    // The Enter that confirms a candidate must not submit a one-line field.
    if (event.key === "Enter" && event.target.matches("input")) event.preventDefault();
    return;
  }
  const isTyping = event.target.matches("input, textarea, select");
  const modifiers = (event.ctrlKey || event.metaKey ? "Ctrl+" : "") + (event.shiftKey && /^[a-z]$/i.test(event.key) ? "Shift+" : "");
  const shortcut = {
    "Ctrl+Shift+o": () => location.assign("/"),
    "Ctrl+k": () => document.querySelector(".entry.i-search").click(),
    "Ctrl+.": toggleSidebar,
    "Ctrl+/": () => byId("shortcuts").showModal(),
    "?": !isTyping && (() => byId("shortcuts").showModal()),
    escape: frame.matches(".sidebar-shown") && !menu.matches(":popover-open") && toggleSidebar,
  }[modifiers + event.key?.toLowerCase()];
  if (!shortcut) return;
  event.preventDefault();
  shortcut();
});
