// Keeps the messages on the page equal to the server's account of them.

import { holdBackColours } from "./colours.js";
import { byId } from "./dom.js";
import { morphNodes, parseInSteps } from "./morph.js";
import { stream } from "./stream.js";

const LONGEST_ANNOUNCEMENT = 4000;

export const messageId = (element) => Number(element.closest("#thread > *").id.slice(2));

// `html` has the messages that the page lacks or has outdated.
export async function parseMessages({ html }) {
  const parsed = {};
  for (const [id, whole] of Object.entries(html)) {
    const [plain, colour] = holdBackColours(byId(`m-${id}`), whole.trim());
    parsed[id] = { fragment: await parseInSteps(plain), colour };
  }
  return parsed;
}

// `stamps` lists the messages in order.
export function updateThread({ stamps, running }, parsed) {
  const thread = byId("thread");
  const wanted = new Set(stamps.map(([id]) => `m-${id}`));
  for (const element of [...thread.children]) if (!wanted.has(element.id)) element.remove();
  let before = null;
  for (const [id] of stamps) {
    const old = byId(`m-${id}`);
    if (parsed[id]) {
      if (id !== running) stream.release(id);
      const { fragment, colour } = parsed[id];
      if (old) morphNodes(thread, old, old.nextSibling, fragment);
      else if (before) before.after(fragment);
      else thread.prepend(fragment);
      colour?.();
    }
    before = byId(`m-${id}`) ?? before;
  }
  stream.mount();
}

// A screen reader hears the finished reply, instead of every token on the way.
export function announce(article) {
  const parts = [...(article?.querySelectorAll(".body > .prose, .ending > span, .approval > .headline") ?? [])];
  const text = parts.map((part) => part.textContent).join(" ").slice(0, LONGEST_ANNOUNCEMENT);
  if (!text) return;
  if (article.ariaNotify) article.ariaNotify(text);
  else byId("announcer").textContent = text;
}
