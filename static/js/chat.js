// The chat page, as far as a new chat needs it. conversation.js adds the rest.

import { composer } from "./composer.js";
import { byId, isComposing, isCovered, loadLinks, stored } from "./dom.js";
import { refreshList } from "./frame.js";
import { Outbox } from "./outbox.js";
import { command, on, page, showProblem, socket, storageKey } from "./page.js";
import { pickers } from "./pickers.js";

const LIST_DELAY_MS = 250;
let hasConnected = false;
let listTimer;

// Resolves, soon after the first view is up, to whether the rest of the page could be loaded.
const theRest = new Promise((resolve) => addEventListener("load", resolve))
  .then(() => loadLinks(byId("later").content))
  .then(() => Promise.all([import("./conversation.js"), composer.offerSavedPrompts()]))
  .catch(() => false);

const outbox = new Outbox({ key: storageKey("outbox"), send: deliver, takeBack, cancelQueued });

async function deliver({ id, text, files, choices }) {
  const prompt = { send_id: id, text, files: files.map((file) => file.id) };
  if (page.thread.id) return socket.requestNow("send", { ...prompt, conversation: page.thread.id });

  const canShowReplies = await theRest;
  const { project, temporary } = page;
  const answer = await socket.requestNow("send", { ...prompt, ...choices, project, temporary });
  stored.set(storageKey("choices"), null);
  page.thread = { ...page.thread, id: answer.conversation, url: `/c/${answer.conversation}/` };
  history.replaceState(null, "", page.thread.url);
  composer.moveTo(storageKey("draft"));
  outbox.moveTo(storageKey("outbox"));
  if (!canShowReplies) location.reload();
}

function takeBack(prompt, reason) {
  composer.takeBack(prompt);
  showProblem(reason);
  showWelcome();
}

async function cancelQueued(prompt) {
  if (await command("cancel", { send_id: prompt.id })) composer.takeBack(prompt);
  composer.focus();
}

function showWelcome() {
  byId("main").classList.toggle("is-new", !page.thread.id && outbox.isEmpty);
}

function showWarning({ warning }) {
  if (warning === undefined) return;
  byId("warning").textContent = warning;
  const card = byId("thread").lastElementChild?.querySelector(".failure");
  byId("warning").hidden = !warning || Boolean(card?.textContent.includes(warning));
}

on("sent", (prompt) => {
  outbox.add(page.thread.id ? prompt : { ...prompt, choices: pickers.choices });
  showWelcome();
});
on("shown", (thread) => {
  outbox.update(thread.queue);
  showWarning(thread);
});
on("open", () => {
  if (hasConnected || !pickers.models.length) socket.tell("catalog");
  if (hasConnected) refreshList();
  hasConnected = true;
  outbox.flush();
});
on("offline", (isOffline) => (byId("offline").hidden = !isOffline));
on("list", () => {
  clearTimeout(listTimer);
  listTimer = setTimeout(refreshList, LIST_DELAY_MS);
});

// What is typed outside any field goes into the box.
document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || isComposing(event) || isCovered()) return;
  const isCharacter = /^\S$/u.test(event.key) && !event.ctrlKey && !event.metaKey && !event.altKey;
  const isStray = isCharacter && !event.target.matches("input, textarea, select");
  if (isStray || (event.key === "Escape" && event.shiftKey)) byId("prompt").focus();
});

if (page.thread.id && document.activeElement === document.body) composer.focus();
showWelcome();
showWarning(page.thread);
