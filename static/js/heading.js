// The bar above a conversation: its title, its cost, how full the context is, and its menu.

import { byId, onClick } from "./dom.js";
import { page } from "./page.js";
import { pickers } from "./pickers.js";

const CROWDED = 0.8;
const NO_ID = "00000000-0000-0000-0000-000000000000";
let [cost, cents, isCostExact] = ["", "", false];

export function showHeading() {
  const { thread } = page;
  if (!thread.stamps) return; // The server has yet to describe it.
  byId("about").hidden = false;
  document.title = `${thread.title || "Untitled"} · Threadmend`;
  byId("title").textContent = thread.title || "Untitled";
  showCost();
  showMeter(thread, pickers.model.window);
  prepareMenu(thread);
}

function showCost() {
  if (page.thread.cost !== undefined) ({ cost, cents } = page.thread); // A running reply has none.
  byId("cost").hidden = !cost;
  byId("cost").textContent = isCostExact ? cost : cents;
  byId("menu-cost").dataset.cost = cost;
}

onClick({
  "exact-cost"() {
    isCostExact = !isCostExact;
    showCost();
  },
});

function showMeter({ tokens, running }, limit) {
  const share = limit ? tokens / limit : 0;
  const [bar, label] = byId("meter").children;
  byId("meter").hidden = !tokens; // Only a reply tells, so an imported chat has no figure at first.
  bar.hidden = !limit;
  bar.value = share;
  label.textContent = limit ? `${Math.ceil(share * 100)}%` : `${tokens.toLocaleString("en")} tokens`;
  const cardOffersTheSame = document.querySelector("#thread [value=compact]");
  byId("crowded").hidden = share < CROWDED || Boolean(running || cardOffersTheSame);
}

function prepareMenu({ id, title, pinned, archived }) {
  const button = byId("open-options");
  Object.assign(button.dataset, { conversation: id, title });
  button.toggleAttribute("data-pinned", pinned);
  button.toggleAttribute("data-archived", archived);
  for (const link of byId("options").querySelectorAll("[data-href]")) {
    link.href = link.dataset.href.replace(NO_ID, id);
  }
}
