// Prompts on their way: kept in storage until the server has them, and sent again until it does.
// Each has an id of its own, so sending one twice stores it once.

import { byId, make, stored } from "./dom.js";
import { Offline } from "./socket.js";

const PATIENCE_MS = 1500;

export class Outbox {
  #key;
  #send;
  #takeBack;
  #cancelQueued;
  #unsent;
  #accepted = [];
  #queued = [];
  #isSending = false;
  #drawn = "";

  constructor({ key, send, takeBack, cancelQueued }) {
    this.#key = key;
    this.#send = send;
    this.#takeBack = takeBack;
    this.#cancelQueued = cancelQueued;
    this.#unsent = (stored.get(key) ?? []).map((prompt) => ({ ...prompt, isLate: true }));
    this.#draw();
  }

  get isEmpty() {
    return !this.#unsent.length && !this.#accepted.length;
  }

  add(prompt) {
    this.#unsent.push(prompt);
    this.#store((others) => [...others, prompt]);
    setTimeout(() => {
      prompt.isLate = true;
      this.#draw();
    }, PATIENCE_MS);
    this.flush();
    this.#draw();
  }

  // A new chat has just got its id.
  moveTo(key) {
    this.#store((all) => all.filter(({ id }) => !this.#unsent.some((prompt) => prompt.id === id)));
    this.#key = key;
    this.#store((others) => [...others, ...this.#unsent]);
  }

  // One at a time, so that they arrive in order and all reach the same new conversation.
  async flush() {
    while (!this.#isSending && this.#unsent.length) {
      const [prompt] = this.#unsent;
      this.#isSending = true;
      try {
        await this.#send(prompt);
        this.#accepted.push(prompt);
        this.#forget(prompt);
      } catch (error) {
        if (error instanceof Offline) return;
        this.#giveUp(prompt, error.message);
      } finally {
        this.#isSending = false;
      }
    }
  }

  // The thread has changed, so it shows whatever was accepted before.
  update(queued) {
    this.#queued = queued;
    this.#accepted = [];
    this.#draw();
  }

  #giveUp(prompt, reason) {
    if (!this.#unsent.includes(prompt)) return;
    this.#forget(prompt);
    this.#takeBack(prompt, reason);
  }

  #forget(prompt) {
    this.#unsent = this.#unsent.filter((other) => other !== prompt);
    this.#store((all) => all.filter(({ id }) => id !== prompt.id));
    this.#draw();
  }

  // Another tab may have added prompts of its own.
  #store(change) {
    const prompts = change(stored.get(this.#key) ?? []);
    stored.set(this.#key, prompts.length ? prompts : null);
  }

  #draw() {
    const isShown = ({ id }) =>
      document.querySelector(`[data-send="${id}"]`) || this.#queued.some((queued) => queued.id === id);
    const travelling = [...this.#accepted, ...this.#unsent].filter((prompt) => !isShown(prompt));
    const isHeld = (prompt) => prompt.isLate && this.#unsent.includes(prompt);
    const rows = [
      ...this.#queued.map((prompt) => [prompt, "Queued", () => this.#cancelQueued(prompt)]),
      ...travelling.map((prompt) =>
        isHeld(prompt) ? [prompt, "Waiting for the connection", () => this.#giveUp(prompt)] : [prompt],
      ),
    ];
    // Drawing the same rows again would take the focus from a Cancel button.
    const drawn = rows.map(([{ id }, state]) => id + state).join();
    if (drawn !== this.#drawn) byId("waiting").replaceChildren(...rows.map((row) => bubble(...row)));
    this.#drawn = drawn;
  }
}

function bubble({ text, files }, state, cancel) {
  const words = [files.map(({ name }) => name).join(", "), text].filter(Boolean).join("\n");
  const button = state && make("button", { className: "quiet", type: "button", onclick: cancel }, "Cancel");
  return make(
    "div",
    { className: `prompt waiting${state ? " held" : ""}` },
    make("div", { className: "bubble", dir: "auto" }, words),
    make("footer", {}, state, button),
  );
}
