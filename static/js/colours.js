// Long code arrives plain and gets its colours when the reply ends. Adding thousands of them at
// once would stall the page, so that is done one piece of code at a time.

import { morph, nextTask } from "./morph.js";

const LARGE_REPLY = 30_000;
// As chat/rendering/code.py writes it. Within a piece, colours never nest.
const PIECE = /<span class="lines">([^<]*(?:<span[^>]*>[^<]*<\/span>[^<]*)*)<\/span>/g;

// The article's new HTML less the colours that can wait, and a function that adds those.
export function holdBackColours(article, html) {
  if (!article || html.length < LARGE_REPLY) return [html];
  const shown = article.querySelectorAll(".lines");
  const pieces = [];
  const plain = html.replace(PIECE, (whole, inside) => {
    const isColoured = shown[pieces.length]?.firstElementChild;
    pieces.push(inside);
    return isColoured ? whole : `<span class="lines">${inside.replace(/<[^>]*>/g, "")}</span>`;
  });
  const count = html.split('<span class="lines">').length - 1;
  return pieces.length === count ? [plain, () => colour(article, pieces)] : [html];
}

// From the end, where the reader is most likely to be.
async function colour(article, pieces) {
  for (const element of [...article.querySelectorAll(".lines")].reverse()) {
    await nextTask();
    morph(element, pieces.pop());
  }
}
