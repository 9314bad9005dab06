// <local-time seconds="…"> shows a moment in the reader's own zone and language. The text is in a
// shadow tree, so a message's markup stays as the server sent it.

import { idle, make } from "./dom.js";

const DAY_AND_TIME = { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" };
const formats = idle.then(() =>
  [DAY_AND_TIME, { ...DAY_AND_TIME, year: "numeric" }, { dateStyle: "full", timeStyle: "long" }].map(
    (options) => new Intl.DateTimeFormat(undefined, options),
  ),
);

class LocalTime extends HTMLElement {
  static observedAttributes = ["seconds"];
  #root = this.attachShadow({ mode: "closed" });

  async attributeChangedCallback(_name, _before, seconds) {
    const [thisYear, otherYear, full] = await formats;
    const moment = new Date(seconds * 1000);
    const short = moment.getFullYear() === new Date().getFullYear() ? thisYear : otherYear;
    const properties = { dateTime: moment.toISOString(), title: full.format(moment) };
    this.#root.replaceChildren(make("time", properties, short.format(moment)));
  }
}
customElements.define("local-time", LocalTime);
