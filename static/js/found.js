// Marks the words that a search found in a message, and scrolls to them. Highlights leave the DOM alone.

const letters = (text) => text.toLowerCase().match(/[\p{L}\p{N}\p{So}]/gu)?.join("") ?? "";

// The message's text without spaces and punctuation, in which a snippet and the page differ.
function read(article) {
  const walker = document.createTreeWalker(article, NodeFilter.SHOW_TEXT);
  const nodes = [];
  let text = "";
  while (walker.nextNode()) {
    const node = walker.currentNode;
    if (node.parentElement.closest("footer, .thinking")) continue;
    nodes.push([text.length, node]);
    text += letters(node.data);
  }
  return { text, nodes };
}

// Where in its node the letter at this offset of the whole text is.
function locate(nodes, offset) {
  let [passed, node] = nodes.findLast(([start]) => start <= offset);
  for (const letter of node.data.matchAll(/[\p{L}\p{N}\p{So}]/gu)) {
    passed += letters(letter[0]).length;
    if (passed > offset) return [node, letter.index, letter.index + letter[0].length];
  }
  return [node, node.length, node.length];
}

export function markFound(article, address) {
  const { text, nodes } = read(article);
  const from = Math.max(0, text.indexOf(letters(address.get("near") ?? "")));
  const ranges = address.getAll("mark").map(letters).flatMap((word) => {
    const at = word ? text.indexOf(word, from) : -1;
    if (at < 0) return [];
    const range = new Range();
    const [first, start] = locate(nodes, at);
    const [last, , end] = locate(nodes, at + word.length - 1);
    range.setStart(first, start);
    range.setEnd(last, end);
    return [range];
  });
  if (!ranges.length) return;
  CSS.highlights?.set("found", new Highlight(...ranges));
  const [nearest] = ranges.sort((a, b) => a.compareBoundaryPoints(Range.START_TO_START, b));
  // A long prompt or a block of code scrolls inside the conversation.
  for (let box = nearest.startContainer.parentElement; box; box = box.parentElement) {
    if (box.matches("details")) box.open = true;
    const [word, frame] = [nearest.getBoundingClientRect(), box.getBoundingClientRect()];
    if (!/auto|scroll/.test(getComputedStyle(box).overflowY)) continue;
    box.scrollTop += word.top - frame.top - frame.height / 3;
    if (word.right > frame.right) box.scrollLeft += word.right - frame.right + frame.width / 3;
  }
}
