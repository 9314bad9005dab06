// A project's page. Everything is saved in place, so that no change cuts another short.

import { Tray } from "./attachments.js";
import { ask, byId, csrfToken, make, warnBeforeLeaving } from "./dom.js";
import { KeptForm } from "./forms.js";

const form = byId("project");
const outcome = byId("project-outcome");
const kept = new KeptForm(form, form.dataset.draft);
const section = byId("project-files");
const input = section.querySelector("input");
const problems = section.querySelector("[data-problems]");
const taken = new Set();
let queue = Promise.resolve(); // One change at a time, so that the last list to arrive is the latest.

const alarm = (text) => make("p", { className: "flash error", role: "alert" }, text);

// Only what was changed is sent, so an older tab does not undo the rest. Resolves to whether it worked.
async function save() {
  const changes = kept.changes ?? {};
  try {
    await ask(form.dataset.url, changes);
  } catch (error) {
    outcome.replaceChildren(alarm(`Not saved. ${error.message}`));
    return false;
  }
  kept.markSaved(changes);
  if (changes.name) document.title = `${(byId("project-name").textContent = changes.name)} · Threadmend`;
  const text = tray.busy ? "Name and instructions saved. Files are still uploading." : "Project saved.";
  outcome.replaceChildren(make("p", { className: "flash" }, text));
  return true;
}

async function changeFile(method, { id, name }) {
  const request = { method, headers: { "X-CSRFToken": csrfToken() }, redirect: "error" };
  const response = await fetch(`${section.dataset.url}${id}/`, request).catch(() => null);
  if (response?.ok) {
    section.querySelector("[data-kept]").innerHTML = await response.text();
  } else {
    const refusal = response?.status === 400 && (await response.json()).error;
    const failure = name ? `${name} was not added.` : "The file was not removed.";
    problems.append(alarm(`${failure} ${refusal || "Reload the page and try again."}`));
  }
}

const tray = new Tray({
  list: section.querySelector("[data-uploads]"),
  input,
  dropZone: section.closest("main"),
  onChange() {
    for (const file of tray.files.filter(({ id }) => !taken.has(id))) {
      taken.add(file.id);
      queue = queue.then(() => changeFile("POST", file)).then(() => {
        tray.remove(file.id);
        taken.delete(file.id);
        if (!tray.busy && !taken.size) outcome.querySelector(":not(.error)")?.replaceChildren("Project saved.");
      });
    }
  },
});
warnBeforeLeaving(() => tray.busy || taken.size);

input.addEventListener("change", () => problems.replaceChildren());
section.addEventListener("click", ({ target }) => {
  const id = target.dataset.remove;
  if (!id) return;
  problems.replaceChildren();
  queue = queue.then(() => changeFile("DELETE", { id })).then(() => input.focus());
});

form.addEventListener("input", () => outcome.replaceChildren());
form.addEventListener("submit", (event) => {
  event.preventDefault();
  save();
});

// The chat is to start with what the page shows, so that is saved first.
byId("project-chat").addEventListener("click", async (event) => {
  if (!kept.changes && !tray.busy && !taken.size) return;
  const isInThisTab = !(event.ctrlKey || event.metaKey || event.shiftKey);
  if (isInThisTab) event.preventDefault();
  const known = problems.childElementCount;
  if (!form.reportValidity() || !(await save()) || !(await tray.settled())) return;
  await queue;
  if (isInThisTab && problems.childElementCount <= known) location.assign(event.target.href);
});
