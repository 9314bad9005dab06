// What the buttons on a message, and the items of the conversation's menu, do.

import { showProblem, tooLong } from "./composer.js";
import { ask, byId, isComposing, make, newId, onClick, openMenu, sendsOnEnter, stored } from "./dom.js";
import { messageId } from "./thread.js";

export function wireControls({ page, command, pickers, scroll }) {
  const on = (button, type, fields) => command(type, { message: messageId(button), ...fields });
  const panel = byId("panel");

  async function openPanel(name) {
    try {
      panel.innerHTML = await ask(`${page.thread.url}${name}/`);
      panel.showModal();
    } catch (error) {
      showProblem(error.message);
    }
  }

  async function follow(started) {
    if (await started) scroll.toEnd();
  }

  function edit(article) {
    if (article.querySelector(".editor")) return;
    const key = `edit:${page.user}:${article.id}`;
    const original = article.querySelector(".bubble")?.textContent ?? "";
    const box = make("textarea", { ariaLabel: "Edit message", dir: "auto", value: stored.get(key) ?? original });
    const close = () => (stored.set(key, null), form.remove());
    const cancel = () => (close(), article.querySelector("[data-do=edit]").focus());
    const buttons = [
      make("button", { type: "button", onclick: cancel }, "Cancel"),
      make("button", { className: "primary" }, "Save"),
    ];
    const form = make("form", { className: "editor stack" }, box, make("div", { className: "row end" }, ...buttons));
    const id = newId();
    form.dataset.keep = "";
    form.onsubmit = async (event) => {
      event.preventDefault();
      const problem = tooLong(box.value, page.longest);
      if (problem) return showProblem(problem);
      if (!(await on(article, "edit", { send_id: id, text: box.value }))) return;
      close();
      scroll.toEnd();
      byId("prompt").focus({ preventScroll: true });
    };
    box.oninput = () => stored.set(key, box.value);
    box.onkeydown = (event) => event.key === "Escape" && !isComposing(event) && (event.preventDefault(), cancel());
    sendsOnEnter(box);
    scroll.letGo();
    article.append(form);
    box.focus();
    box.setSelectionRange(box.value.length, box.value.length);
  }

  const editLastPrompt = () => {
    const prompt = [...document.querySelectorAll("#thread > .prompt")].at(-1);
    if (prompt) edit(prompt);
  };

  onClick({
    edit: (button) => edit(button.closest("article")),
    regenerate: (button) => follow(on(button, "regenerate")),
    async switch(button) {
      const { ariaLabel, value } = button;
      scroll.letGo();
      page.afterUpdate = () => {
        const versions = byId(`m-${value}`)?.querySelector(".versions");
        (versions?.querySelector(`[aria-label="${ariaLabel}"]:enabled`) ?? versions?.querySelector(":enabled"))?.focus();
      };
      await command("switch", { message: Number(value) });
    },
    async fork(button) {
      const answer = await on(button, "fork");
      if (answer) location.assign(answer.url);
    },
    models(button) {
      const item = ({ id, name }) => {
        const onclick = () => (byId("models").hidePopover(), follow(on(button, "regenerate", { model: id })));
        return make("button", { type: "button", onclick }, name);
      };
      byId("models").replaceChildren(...pickers.models.map(item));
      openMenu(byId("models"), button);
    },
    offer(button) {
      if (button.value === "edit") return editLastPrompt();
      if (button.value === "continue") return follow(on(button, "carry_on", { send_id: newId() }));
      return follow(on(button, "retry", { offer: button.value }));
    },
    async copy(button) {
      if (!(await copy(on(button, "markdown").then((answer) => answer.text)))) return;
      button.classList.replace("i-copy", "i-check");
      setTimeout(() => button.classList.replace("i-check", "i-copy"), 1500);
    },
    compact: () => follow(command("compact")),
    seen: () => openPanel("seen"),
    instructions: () => openPanel("instructions"),
    "leave-out"(button) {
      panel.close();
      follow(command("leave_out_thinking", { everything: button.value === "all" }));
    },
  });

  panel.addEventListener("submit", async (event) => {
    event.preventDefault();
    const { instructions, project } = event.target.elements;
    if (!(await command("choose", { instructions: instructions.value }))) return;
    if (project && !project.selectedOptions[0].defaultSelected && (project.value || page.project)) {
      if (await command("move", { project: project.value || null })) location.reload();
    }
    panel.close();
  });

  return { editLastPrompt };
}

// Safari allows a copy only during the click, so it is handed the promise and not the text.
async function copy(text) {
  try {
    const blob = text.then((words) => new Blob([words], { type: "text/plain" }));
    await navigator.clipboard.write([new ClipboardItem({ "text/plain": blob })]);
    return true;
  } catch {
    // Pages served over plain HTTP have no clipboard API.
    const words = await text.catch(() => null);
    const fill = (event) => (event.clipboardData.setData("text/plain", words), event.preventDefault());
    document.addEventListener("copy", fill);
    const copied = words !== null && document.execCommand("copy");
    document.removeEventListener("copy", fill);
    return copied;
  }
}
