// Keeps what is typed into a form as a draft, until it is saved or discarded.

import { make } from "./dom.js";
import { Draft } from "./drafts.js";

export class KeptForm {
  #fields;
  #saved; // What the server has, by the field's name.
  #draft;
  #notice;

  constructor(form, name) {
    this.#fields = [...form.elements].filter((field) => field.name && field.type !== "hidden");
    this.#saved = Object.fromEntries(this.#fields.map((field) => [field.name, served(field)]));
    const discard = make("button", { className: "quiet", type: "button" }, "Discard");
    discard.onclick = () => {
      this.discard();
      this.#fields[0].focus();
    };
    const text = make("span", {}, "These changes are not saved yet.");
    this.#notice = make("p", { className: "flash warning row spread", hidden: true }, text, discard);
    form.lastElementChild.before(this.#notice);

    this.#draft = new Draft(name, (changes) => this.#show(changes));
    // The form may also hold what was typed before this script arrived.
    const [earlier, typed] = [this.#draft.open(), this.changes];
    if (earlier) this.#show({ ...earlier, ...typed });
    this.#keep();
    form.addEventListener("input", () => this.#keep());
  }

  // The fields that differ from what is saved, or null.
  get changes() {
    const changed = this.#fields.filter(({ name, value }) => value !== this.#saved[name]);
    return changed.length ? Object.fromEntries(changed.map(({ name, value }) => [name, value])) : null;
  }

  markSaved(changes) {
    Object.assign(this.#saved, changes);
    this.#keep();
  }

  discard() {
    this.#show(null);
    this.#keep();
  }

  close() {
    this.#draft.close();
  }

  #keep() {
    this.#draft.save(this.changes);
    this.#notice.hidden ||= !this.changes;
  }

  #show(changes) {
    for (const field of this.#fields) {
      field.value = changes?.[field.name] ?? this.#saved[field.name];
      if (field.selectedIndex < 0) field.value = this.#saved[field.name]; // That option has gone.
    }
    this.#notice.hidden = !this.changes;
  }
}

const served = (field) => field.defaultValue ?? (field.querySelector("[selected]") ?? field.options[0]).value;
