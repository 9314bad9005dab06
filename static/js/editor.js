// The box in which a prompt is reworded. Like the composer, it keeps a draft.

import { composer, tooLong } from "./composer.js";
import { growsWithText, isComposing, make, newId, sendsOnEnter, stored } from "./dom.js";
import { command, emit, page, showProblem } from "./page.js";
import { scroll } from "./scroll.js";
import { messageId } from "./thread.js";

export function editLastPrompt() {
  const prompt = [...document.querySelectorAll("#thread > .prompt")].at(-1);
  if (prompt) edit(prompt);
}

export function edit(article) {
  if (!article.querySelector(".editor")) addEditor(article);
  const box = article.querySelector(".editor textarea");
  scroll.letGo();
  box.focus();
  box.setSelectionRange(box.value.length, box.value.length);
  box.form.scrollIntoView({ block: "nearest" });
}

function addEditor(article) {
  const key = `edit:${page.user}:${article.id}`;
  const sendId = newId(); // One for the whole edit, so that saving twice makes one version.
  const text = stored.get(key) ?? article.querySelector(".bubble")?.textContent ?? "";
  const box = make("textarea", { ariaLabel: "Edit message", dir: "auto", value: text });
  const buttons = make(
    "div",
    { className: "row end" },
    make("button", { type: "button", onclick: cancel }, "Cancel"),
    make("button", { className: "primary" }, "Save"),
  );
  const form = make("form", { className: "editor stack", onsubmit: save }, box, buttons);

  function close() {
    stored.set(key, null);
    form.remove();
  }

  function cancel() {
    close();
    article.querySelector("[data-do=edit]").focus();
  }

  async function save(event) {
    event.preventDefault();
    const problem = tooLong(box.value);
    if (problem) return showProblem(problem);
    if (!(await command("edit", { message: messageId(article), send_id: sendId, text: box.value }))) return;
    close();
    emit("added");
    composer.focus();
  }

  box.addEventListener("input", () => stored.set(key, box.value));
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Escape" || isComposing(event)) return;
    event.preventDefault();
    cancel();
  });
  sendsOnEnter(box);
  form.dataset.keep = ""; // The article may be drawn again around it.
  article.append(form);
  growsWithText(box);
}
