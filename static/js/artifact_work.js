// Working on an artifact in a chat: watching it being written, editing it, and asking for changes.

import { chosenView, errors, openArtifact, showFailure, shown, views } from "./artifacts.js";
import { composer } from "./composer.js";
import { ask, byId, make, newId, onClick } from "./dom.js";
import { KeptForm } from "./forms.js";
import { emit, page, showProblem, storageKey } from "./page.js";
import { closePanel, fillPanel, panel } from "./panel.js";

const PIECE_LINES = 50; // As in chat/rendering/code.py.
const LONGEST_QUOTE = 2000;
const NEAR_END = 100; // Pixels.

export const isEditing = () => chosenView() === "editor";
export const isDrafting = () => Boolean(panel.querySelector(".artifact-draft"));
export const isOpen = () => Boolean(shown()) || isDrafting();
export const isNamed = () => isOpen() && shown()?.id !== "";
export { closePanel };

const coversChat = () => getComputedStyle(byId("main")).visibility === "hidden";
const title = () => panel.querySelector("h2").textContent;
const subject = () => (shown().id ? `the artifact “${title()}” (${shown().id})` : `“${title()}”`);

// Without `from`, the panel is following the conversation.
export async function showVersion(path, from) {
  const address = `${page.thread.url}artifacts/${path}/`;
  if (!from && address === shown()?.address) return;
  try {
    await openArtifact(address, { from, keepsView: !from });
  } catch (error) {
    closePanel();
    if (from) showProblem(error.message);
  }
}

// The text so far of the artifact that Claude is writing.
let draft = null;
export async function showDraft(card, text, from) {
  if (draft?.key !== card.dataset.version || (draft.isShown && !draft.pane.isConnected)) {
    draft = { key: card.dataset.version, pane: draftPane(card), written: 0, lines: PIECE_LINES };
    draft.opening = fillPanel(draftFrame(draft.pane), { label: "Artifact", from });
  }
  const mine = draft;
  await mine.opening;
  mine.isShown = true;
  if (mine !== draft || !mine.pane.isConnected) return;
  panel.querySelector("h2").textContent = card.querySelector("bdi").textContent;
  const { pane } = draft;
  const code = pane.querySelector("code");
  const isAtEnd = pane.scrollHeight - pane.scrollTop - pane.clientHeight < NEAR_END;
  let added = "";
  const flush = () => added && code.lastChild.append(added);
  for (const line of text.slice(draft.written).match(/[^\n]*\n|[^\n]+/g) ?? []) {
    if (draft.lines === PIECE_LINES) {
      flush();
      code.append(make("span", { className: "lines" }));
      [added, draft.lines] = ["", 0];
    }
    added += line;
    if (line.endsWith("\n")) draft.lines++;
  }
  flush();
  draft.written = Math.max(draft.written, text.length);
  if (isAtEnd) pane.scrollTop = pane.scrollHeight;
}

function draftPane(card) {
  const code = make("div", { className: "code" }, make("pre", {}, make("code")));
  return make("div", { className: `artifact-draft ${card.dataset.writing}`, tabIndex: 0 }, code);
}

function draftFrame(pane) {
  const content = document.importNode(byId("artifact-draft").content, true);
  content.append(pane);
  return content;
}

// Editing by hand. What is typed is kept as a draft until it is saved.
let kept;
views.editor = async (form) => {
  const { address, key, newest } = shown();
  const text = (await ask(`${address}download/`)).replaceAll("\r\n", "\n");
  const box = make("textarea", { name: "text", ariaLabel: "Text", defaultValue: text, spellcheck: false, dir: "auto" });
  const warning = key !== newest && make("span", { className: "muted" }, "This will become the newest version.");
  const cancel = make("button", { type: "button" }, "Cancel");
  const save = make("button", { className: "primary" }, "Save");
  form.replaceChildren(box, make("div", { className: "row" }, save, cancel, warning));
  kept?.close();
  kept = new KeptForm(form, `${storageKey("artifact")}:${key}`);
  cancel.onclick = () => {
    kept.discard();
    panel.querySelector(".views button").click();
    panel.querySelector(".views button").focus();
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    save.disabled = true;
    try {
      const saved = await ask(`${address.replace(key, newest)}save/`, { text: box.value });
      kept.markSaved({ text: box.value });
      await openArtifact(address.replace(key, saved));
    } catch (error) {
      showFailure(error);
    }
    save.disabled = false;
  };
  box.setSelectionRange(0, 0);
  box.focus();
};

function send(text) {
  emit("sent", { id: newId(), text, files: [] });
  if (coversChat()) closePanel();
}

onClick({
  "fix-artifact"(button) {
    button.disabled = true;
    send(`The preview of ${subject()} reported this. Please fix it.\n\n~~~~\n${errors().join("\n")}\n~~~~`);
  },
  "complete-artifact"(button) {
    button.disabled = true;
    send(`Please complete ${subject()}, from exactly where it was cut off.`);
  },
});

// A selected passage, in the panel or inside a preview, can be handed to Claude.
let passage = "";
const offer = make("button", { className: "primary artifact-offer", type: "button" }, "Ask Claude to change this");

function select(text) {
  passage = text.trim();
  if (passage && shown()) panel.append(offer);
  else offer.remove();
}

panel.addEventListener("selected", ({ detail }) => select(detail));
panel.addEventListener("mousedown", ({ target }) => (offer.inert = target !== offer));
addEventListener("mouseup", () => (offer.inert = false));
document.addEventListener("selectionchange", () => {
  const selection = getSelection();
  const start = selection.anchorNode?.parentElement?.closest(".side-panel [data-view]:not(form)");
  select(start ? String(selection) : "");
});
offer.addEventListener("mousedown", (event) => event.preventDefault()); // Keep the selection.
offer.addEventListener("click", () => {
  const half = LONGEST_QUOTE / 2;
  const quoted = passage.length > LONGEST_QUOTE ? `${passage.slice(0, half)}\n[…]\n${passage.slice(-half)}` : passage;
  composer.append(`In ${subject()}, change this passage:\n\n${quoted.replace(/^/gm, "> ")}\n\n`);
  getSelection().removeAllRanges();
  select("");
  if (coversChat()) closePanel();
  byId("prompt").focus();
});
