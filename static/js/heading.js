// The bar above a conversation and the notices below it: title, cost and how full the context is.

import { byId } from "./dom.js";

const CROWDED = 0.8;
const NO_ID = "00000000-0000-0000-0000-000000000000";
const compact = new Intl.NumberFormat("en", { notation: "compact" });

export function showHeading(thread, window) {
  if (thread.warning !== undefined) {
    byId("warning").textContent = thread.warning;
    byId("warning").hidden = !thread.warning;
  }
  if (!thread.id) return;
  document.title = `${thread.title} · Threadmend`;
  byId("title").textContent = thread.title;
  if (thread.cost !== undefined) byId("cost").textContent = thread.cost;

  const share = window ? thread.tokens / window : 0;
  const [bar, label] = byId("meter").children;
  bar.hidden = !window;
  bar.value = share;
  label.textContent = window ? `${Math.ceil(share * 100)}%` : `${compact.format(thread.tokens)} tokens`;
  const hasCard = document.querySelector("#thread [value=compact]");
  byId("crowded").hidden = share < CROWDED || Boolean(thread.running || hasCard);

  const options = byId("open-options");
  Object.assign(options.dataset, { conversation: thread.id, title: thread.title });
  options.toggleAttribute("data-pinned", thread.pinned);
  options.toggleAttribute("data-archived", thread.archived);
  for (const link of document.querySelectorAll("[data-href]")) link.href = link.dataset.href.replace(NO_ID, thread.id);
}
