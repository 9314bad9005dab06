// Long code arrives plain and gets its colours when the reply ends. Adding thousands of them at
// once would stall the page, so that is done one piece of code at a time.

import { morph } from "./morph.js";

const LARGE_REPLY = 30_000;
// As chat/rendering/code.py writes it. Within a piece, colours never nest.
const PIECE = /<span class="lines">([^<]*(?:<span[^>]*>[^<]*<\/span>[^<]*)*)<\/span>/g;

// Calls `draw` at once, with the article's new HTML less the colours that can wait.
export async function drawThenColour(article, html, draw) {
  if (html.length < LARGE_REPLY) return draw(html);
  const shown = article.querySelectorAll(".lines");
  const pieces = [];
  const plain = html.replace(PIECE, (whole, inside) => {
    const isColoured = shown[pieces.length]?.firstElementChild;
    pieces.push(inside);
    return isColoured ? whole : `<span class="lines">${inside.replace(/<[^>]*>/g, "")}</span>`;
  });
  const count = html.split('<span class="lines">').length - 1;
  if (pieces.length !== count) return draw(html);
  draw(plain);
  // From the end, where the reader is most likely to be.
  for (const element of [...article.querySelectorAll(".lines")].reverse()) {
    await new Promise((resolve) => setTimeout(resolve));
    morph(element, pieces.pop());
  }
}
