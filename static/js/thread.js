// Keeps the messages on the page equal to the server's account of them.

import { drawThenColour } from "./colours.js";
import { byId } from "./dom.js";
import { morphNodes, parse } from "./morph.js";
import { stream } from "./stream.js";

const LONGEST_ANNOUNCEMENT = 4000;

export const messageId = (element) => Number(element.closest("#thread > *").id.slice(2));

// `stamps` lists the messages in order, and `html` has those that the page lacks or has outdated.
export function updateThread({ stamps, html, running }) {
  const thread = byId("thread");
  const wanted = new Set(stamps.map(([id]) => `m-${id}`));
  for (const element of [...thread.children]) if (!wanted.has(element.id)) element.remove();
  let before = null;
  for (const [id] of stamps) {
    const old = byId(`m-${id}`);
    if (html[id]) {
      if (id !== running) stream.release(id);
      const fresh = html[id].trim();
      if (old) drawThenColour(old, fresh, (now) => morphNodes(thread, old, old.nextSibling, parse(now)));
      else if (before) before.after(parse(fresh));
      else thread.prepend(parse(fresh));
    }
    before = byId(`m-${id}`) ?? before;
  }
  stream.mount();
}

// A screen reader hears the finished reply, instead of every token on the way.
export function announce(article) {
  const parts = [...(article?.querySelectorAll(".body > .prose, .ending > span") ?? [])];
  const text = parts.map((part) => part.textContent).join(" ").slice(0, LONGEST_ANNOUNCEMENT);
  if (!text) return;
  if (article.ariaNotify) article.ariaNotify(text);
  else byId("announcer").textContent = text;
}
