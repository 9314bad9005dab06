// An HTML or SVG block, running in the side panel. chat/views/artifacts.py confines it.

import { onClick } from "./dom.js";
import { showProblem } from "./page.js";
import { closePanel, panel, showInPanel } from "./panel.js";

export async function openArtifact(address, button) {
  if (await show(address, "preview", button)) panel.querySelector("[aria-pressed=true]").focus();
}

async function show(address, view, from) {
  try {
    if (!(await showInPanel(address, { label: "Artifact", from }))) return false;
  } catch (error) {
    closePanel();
    showProblem(error.message);
    return false;
  }
  chooseView(view);
  return true;
}

function chooseView(view) {
  for (const button of panel.querySelectorAll("[data-do=view]")) button.ariaPressed = button.value === view;
  for (const pane of panel.querySelectorAll("[data-view]")) pane.hidden = pane.dataset.view !== view;
}

onClick({ view: (button) => chooseView(button.value) });

panel.addEventListener("change", async ({ target }) => {
  const view = panel.querySelector("[aria-pressed=true]").value;
  if (await show(target.value, view)) panel.querySelector("select")?.focus();
});
