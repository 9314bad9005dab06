// The panel beside the chat in which an HTML or SVG block runs. chat/views/artifacts.py confines it.

import { ask, byId, isComposing, loadLinks, onClick } from "./dom.js";
import { showProblem } from "./page.js";

const panel = byId("artifact");
const styles = loadLinks(byId("artifact-styles").content);
let opener;
let latest; // Of two quick choices, the later one wins.

export async function openArtifact(address, button) {
  opener = button;
  if (await show(address, "preview")) panel.querySelector("[aria-pressed=true]").focus();
}

async function show(address, view) {
  latest = address;
  try {
    const [html] = await Promise.all([ask(address), styles]);
    if (address !== latest) return false;
    panel.innerHTML = html;
  } catch (error) {
    close();
    showProblem(error.message);
    return false;
  }
  panel.hidden = false;
  chooseView(view);
  return true;
}

function chooseView(view) {
  for (const button of panel.querySelectorAll("[data-do=view]")) button.ariaPressed = button.value === view;
  for (const pane of panel.querySelectorAll("[data-view]")) pane.hidden = pane.dataset.view !== view;
}

// Emptying the panel also ends the artifact's scripts.
function close() {
  latest = null;
  panel.hidden = true;
  panel.replaceChildren();
  opener.focus();
}

onClick({ view: (button) => chooseView(button.value), "close-artifact": close });

panel.addEventListener("change", async ({ target }) => {
  const view = panel.querySelector("[aria-pressed=true]").value;
  if (await show(target.value, view)) panel.querySelector("select")?.focus();
});

panel.addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || isComposing(event)) return;
  event.preventDefault();
  close();
});
