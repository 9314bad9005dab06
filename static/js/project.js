// A project's files change in place, so that unsaved instructions on the same page stay.

import { Tray } from "./attachments.js";
import { byId, csrfToken } from "./dom.js";

const section = byId("project-files");
const input = section.querySelector("input");
const problem = section.querySelector("[data-problem]");
const taken = new Set();
let queue = Promise.resolve(); // One change at a time, so that the last list to arrive is the latest.

async function change(method, id) {
  const request = { method, headers: { "X-CSRFToken": csrfToken() }, redirect: "error" };
  const response = await fetch(`${section.dataset.url}${id}/`, request).catch(() => null);
  problem.hidden = Boolean(response?.ok);
  if (response?.ok) {
    section.querySelector("[data-kept]").innerHTML = await response.text();
  } else {
    const refusal = response?.status === 400 && (await response.json()).error;
    problem.textContent = refusal || "The files could not be changed. Reload the page and try again.";
  }
}

const tray = new Tray({
  list: section.querySelector("[data-uploads]"),
  input,
  dropZone: section.closest("main"),
  onChange() {
    for (const { id } of tray.files.filter((file) => !taken.has(file.id))) {
      taken.add(id);
      queue = queue.then(() => change("POST", id)).then(() => tray.remove(id));
    }
  },
});

section.addEventListener("click", ({ target }) => {
  const id = target.dataset.remove;
  if (id) queue = queue.then(() => change("DELETE", id)).then(() => input.focus());
});
