// The text box and its files. What is typed is kept as a draft until it is sent.

import { Tray } from "./attachments.js";
import { byId, growsWithText, isTouch, newId, sendsOnEnter, stored } from "./dom.js";
import { emit, page, showProblem, storageKey } from "./page.js";

const EMPTY = "The message is empty. Write something or attach a file.";
const DOUBLE_SEND_MS = 1000;

export function tooLong(text) {
  // The server counts characters, of which there may be fewer than code units.
  const length = text.length > page.longest ? [...text].length : text.length;
  if (length <= page.longest) return "";
  const [size, limit] = [length, page.longest].map((number) => number.toLocaleString("en"));
  const problem = `This message is too long: ${size} characters, and the limit is ${limit}.`;
  return `${problem} Attach it as a file instead.`;
}

class Composer {
  #box = byId("prompt");
  #fit = growsWithText(this.#box);
  #key = storageKey("draft");
  #tray;
  #isWaitingForFiles = false;
  #isTouched = false;
  #sentAt = -Infinity;

  constructor() {
    const draft = stored.get(this.#key);
    const places = { list: byId("tray"), input: byId("files"), dropZone: byId("main") };
    this.#tray = new Tray({ ...places, textarea: this.#box, onChange: () => this.#save() });
    // The box may also hold what was typed before this script arrived.
    this.takeBack(draft ?? { text: "", files: [] });
    sendsOnEnter(this.#box);
    this.#box.addEventListener("input", () => {
      this.#isTouched = true;
      showProblem();
      this.#save();
    });
    this.#box.form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#submit();
    });
    // Another tab on the same conversation may have written over this one's draft.
    addEventListener("pagehide", () => this.#isTouched && this.#box.value && this.#save());
  }

  // On a phone, that would bring up the keyboard over the reply.
  focus() {
    if (!isTouch()) this.#box.focus({ preventScroll: true });
  }

  async offerSavedPrompts() {
    const { PromptMenu } = await import("./prompts.js");
    new PromptMenu(this.#box);
    if (this.#isTouched && this.#box.value.startsWith("/")) this.#box.dispatchEvent(new Event("input"));
  }

  // Puts a prompt that was not sent back in the box, before whatever has been typed since.
  takeBack({ text, files }) {
    const typed = this.#box.value;
    if (text && text !== typed) this.#box.value = typed ? `${text}\n\n${typed}` : text;
    this.#tray.restore(files.map((file) => ({ ...file, url: file.url || `/files/${file.id}/` })));
    this.#save();
    this.#fit();
  }

  moveTo(key) {
    stored.set(this.#key, null);
    this.#key = key;
    this.#save();
  }

  async #submit() {
    if (this.#isWaitingForFiles) return;
    if (this.#tray.busy) {
      this.#isWaitingForFiles = true;
      const allArrived = await this.#tray.settled();
      this.#isWaitingForFiles = false;
      if (!allArrived) return;
    }
    const prompt = { id: newId(), text: this.#box.value, files: this.#tray.files };
    const isBlank = !prompt.text.trim() && !prompt.files.length;
    // Enter pressed twice is not worth a complaint.
    if (isBlank && !prompt.text && performance.now() - this.#sentAt < DOUBLE_SEND_MS) return;
    const problem = isBlank ? EMPTY : tooLong(prompt.text);
    showProblem(problem);
    if (problem) return;
    this.#sentAt = performance.now();
    this.#box.value = "";
    this.#tray.clear();
    this.#save();
    emit("sent", prompt);
    this.#fit();
    this.focus();
  }

  #save() {
    const draft = { text: this.#box.value, files: this.#tray.files };
    stored.set(this.#key, draft.text || draft.files.length ? draft : null);
  }
}

export const composer = new Composer();
