// The text box and its files. What is typed is kept as a draft until it is sent.

import { Tray } from "./attachments.js";
import { byId, make, newId, sendsOnEnter, stored } from "./dom.js";
import { PromptMenu } from "./prompts.js";

export function showProblem(text) {
  byId("problem").replaceChildren(...(text ? [make("p", { className: "flash error", role: "alert" }, text)] : []));
}

export function tooLong(text, longest) {
  if (text.length <= longest) return "";
  const [size, limit] = [text.length, longest].map((number) => number.toLocaleString("en"));
  return `This message is too long: ${size} characters, and the limit is ${limit}. Attach it as a file instead.`;
}

export class Composer {
  #box = byId("prompt");
  #tray;
  #key;
  #isSubmitting = false;
  #sentAt = -Infinity;

  constructor({ key, longest, send }) {
    this.#key = key;
    const draft = stored.get(key);
    const places = { list: byId("tray"), input: byId("files"), dropZone: byId("main") };
    this.#tray = new Tray({ ...places, textarea: this.#box, onChange: () => this.#save() });
    new PromptMenu(this.#box);
    sendsOnEnter(this.#box);
    if (draft) this.takeBack(draft);
    this.#box.addEventListener("input", () => (showProblem(), this.#save()));
    byId("composer").addEventListener("submit", (event) => {
      event.preventDefault();
      this.#submit(longest, send);
    });
  }

  get isEmpty() {
    return !this.#box.value;
  }

  focus() {
    this.#box.focus();
  }

  // Puts a prompt that was not sent back in the box, before whatever has been typed since.
  takeBack({ text, files }) {
    if (this.#box.value !== text) this.#box.value = [text, this.#box.value].filter(Boolean).join("\n\n");
    this.#tray.restore(files.map((file) => ({ ...file, url: file.url || `/files/${file.id}/` })));
    this.#save();
  }

  moveTo(key) {
    stored.set(this.#key, null);
    this.#key = key;
    this.#save();
  }

  async #submit(longest, send) {
    if (this.#isSubmitting) return;
    if (this.#tray.busy) {
      this.#isSubmitting = true;
      const allArrived = await this.#tray.settled();
      this.#isSubmitting = false;
      if (!allArrived) return;
    }
    const prompt = { id: newId(), text: this.#box.value, files: this.#tray.files };
    const isBlank = !prompt.text.trim() && !prompt.files.length;
    const problem = isBlank ? "The message is empty. Write something or attach a file." : tooLong(prompt.text, longest);
    // Enter pressed twice is not worth a complaint.
    showProblem(isBlank && !prompt.text && performance.now() - this.#sentAt < 1000 ? "" : problem);
    if (problem) return;
    this.#sentAt = performance.now();
    send(prompt);
    this.#box.value = "";
    this.#tray.clear();
    this.#save();
    if (!matchMedia("(pointer: coarse)").matches) this.focus();
  }

  #save() {
    const draft = { text: this.#box.value, files: this.#tray?.files ?? [] };
    stored.set(this.#key, draft.text || draft.files.length ? draft : null);
  }
}
