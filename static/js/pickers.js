// The model, the effort and the tools. Each model offers only what it has.

import { byId, make, openMenu } from "./dom.js";

const EFFORT_NAMES = { low: "Low", medium: "Medium", high: "High", xhigh: "Extra high", max: "Max" };

export class Pickers {
  #catalog;
  #chosen = { model: "", effort: "", tools: [] };
  #drawn = "";

  constructor(catalog, onChange) {
    this.#catalog = catalog;
    const choose = (choice) => (this.show(choice), onChange(choice));
    byId("model").addEventListener("change", ({ target }) => choose({ model: target.value }));
    byId("effort").addEventListener("change", ({ target }) => choose({ effort: target.value }));
    byId("open-tools").addEventListener("click", ({ target }) => openMenu(byId("tools"), target));
    byId("tools").addEventListener("change", ({ target }) => {
      const others = this.#chosen.tools.filter((key) => key !== target.value);
      choose({ tools: target.checked ? [...others, target.value] : others });
    });
  }

  get choices() {
    return { ...this.#chosen, model: this.model.id };
  }

  get models() {
    return this.#catalog.models;
  }

  // A conversation's model may have left the list, and is then shown by its id.
  get model() {
    const id = this.#chosen.model || this.#catalog.default;
    return this.models.find((model) => model.id === id) ?? { id, name: id || "Default", efforts: [], tools: [] };
  }

  offer(catalog) {
    this.#catalog = catalog;
    this.#drawn = "";
    this.show({});
  }

  show({ model = this.#chosen.model, effort = this.#chosen.effort, tools = this.#chosen.tools }) {
    this.#chosen = { model, effort, tools };
    const current = this.model;
    // Drawing the same lists again would close one that is open.
    if (this.#drawn !== JSON.stringify(current)) this.#draw(current);
    byId("model").value = current.id;
    byId("effort").value = current.efforts.includes(effort) ? effort : "";
    for (const box of byId("tools").querySelectorAll("input")) box.checked = tools.includes(box.value);
    const on = current.tools.filter((key) => tools.includes(key)).length;
    byId("open-tools").classList.toggle("is-on", on > 0);
    byId("open-tools").textContent = on ? `Tools: ${on}` : "Tools";
  }

  #draw(current) {
    this.#drawn = JSON.stringify(current);
    const models = this.models.includes(current) ? this.models : [current, ...this.models];
    byId("model").replaceChildren(...models.map(({ id, name }) => new Option(name, id)));
    const efforts = current.efforts.map((level) => new Option(EFFORT_NAMES[level], level));
    byId("effort").replaceChildren(new Option("Default effort", ""), ...efforts);
    byId("effort").hidden = !efforts.length;
    byId("open-tools").hidden = !current.tools.length;
    byId("tools").replaceChildren(
      ...current.tools.map((key) => {
        const [label, hint] = this.#catalog.tools[key];
        const box = make("input", { type: "checkbox", value: key });
        return make("label", { className: "check" }, box, label, make("span", { className: "helptext" }, hint));
      }),
    );
  }
}
