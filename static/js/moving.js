// The dialog that moves a conversation to a project.

import { ask, make, toast } from "./dom.js";

export async function offerMove(id, change) {
  const dialog = make("dialog", { innerHTML: await ask("/projects/choices/") });
  dialog.setAttribute("aria-labelledby", "moving-title");
  dialog.addEventListener("close", () => dialog.remove());
  dialog.addEventListener("submit", async ({ target }) => {
    const { value, text } = target.elements.project.selectedOptions[0];
    if (!(await change([id], "move", { project: value }))) return;
    if (location.pathname === `/c/${id}/`) location.reload(); // Its heading names the project.
    else toast(value ? `Moved to ${text}.` : "Moved out of its project.");
  });
  document.body.appendChild(dialog).showModal();
}
