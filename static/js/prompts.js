// Saved prompts, offered while the message box starts with "/".

import { isComposing, make } from "./dom.js";

const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

export class PromptMenu {
  #box;
  #menu = make("div", { className: "prompt-menu", hidden: true });
  #list = make("div", { id: "saved-prompts", role: "listbox", ariaLabel: "Saved prompts", tabIndex: -1 });
  #manage = make("a", { href: "/prompts/", tabIndex: -1 });
  #prompts = null; // A promise, kept for as long as the box starts with the slash.
  #isDismissed = false;
  #matches = [];
  #chosen = 0;

  constructor(textarea) {
    this.#box = textarea;
    this.#menu.append(this.#list, this.#manage);
    textarea.after(this.#menu);
    textarea.addEventListener("input", () => this.#update());
    textarea.addEventListener("blur", () => this.#close());
    // Capturing puts this ahead of the composer, which would send on Enter.
    textarea.addEventListener("keydown", (event) => this.#press(event), { capture: true });
    this.#menu.addEventListener("mousedown", (event) => event.preventDefault()); // Keep the focus.
  }

  // What stands between the slash and the caret, or null when no prompt is being asked for.
  get #typed() {
    return /^\/(.{0,60})$/.exec(this.#box.value.slice(0, this.#box.selectionStart))?.[1] ?? null;
  }

  async #update() {
    if (this.#typed === null) {
      this.#prompts = null;
      this.#isDismissed = false;
      return this.#close();
    }
    this.#prompts ??= fetch("/prompts/menu/").then((response) => response.json()).catch(() => null);
    const prompts = (await this.#prompts)?.prompts;
    const typed = this.#typed;
    if (!prompts || typed === null || this.#isDismissed || !this.#box.matches(":focus")) return;

    const place = (prompt) => plain(prompt.name).indexOf(plain(typed));
    this.#matches = prompts.filter((prompt) => place(prompt) >= 0).sort((a, b) => place(a) - place(b));
    if (typed && !this.#matches.length) return this.#close();
    this.#list.replaceChildren(...this.#matches.map((prompt, index) => this.#option(prompt, index)));
    this.#list.hidden = !this.#matches.length;
    this.#manage.textContent = prompts.length ? "Manage saved prompts" : "Save a prompt to use it here";
    this.#menu.hidden = false;
    if (this.#matches.length) this.#choose(0);
  }

  #option(prompt, index) {
    return make(
      "div",
      { id: `${this.#list.id}-${index}`, role: "option", onclick: () => this.#insert(prompt) },
      make("strong", {}, `/${prompt.name}`),
      make("span", {}, prompt.text.slice(0, 200)),
    );
  }

  #choose(index) {
    const options = [...this.#list.children];
    this.#chosen = (index + options.length) % options.length;
    options.forEach((option, at) => (option.ariaSelected = String(at === this.#chosen)));
    options[this.#chosen].scrollIntoView({ block: "nearest" });
    this.#box.setAttribute("aria-controls", this.#list.id);
    this.#box.setAttribute("aria-activedescendant", options[this.#chosen].id);
  }

  #press(event) {
    const isModified = event.shiftKey || event.ctrlKey || event.metaKey || event.altKey;
    if (this.#menu.hidden || isComposing(event) || isModified) return;
    if (event.key === "Escape") {
      this.#isDismissed = true;
      this.#close();
    } else if (!this.#matches.length) {
      return this.#close();
    } else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      this.#choose(this.#chosen + (event.key === "ArrowDown" ? 1 : -1));
    } else if (event.key === "Enter" || event.key === "Tab") {
      this.#insert(this.#matches[this.#chosen]);
    } else {
      return;
    }
    event.preventDefault();
  }

  #insert(prompt) {
    this.#isDismissed = true; // Its text may itself start with a slash.
    this.#close();
    this.#box.setRangeText(prompt.text, 0, 1 + (this.#typed ?? "").length, "end");
    this.#box.dispatchEvent(new Event("input", { bubbles: true }));
  }

  #close() {
    this.#menu.hidden = true;
    this.#box.removeAttribute("aria-controls");
    this.#box.removeAttribute("aria-activedescendant");
  }
}
