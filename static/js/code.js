// The Copy and Download buttons of code blocks. Importing this module is all that it takes.

import { copyWith } from "./clipboard.js";

document.addEventListener("click", ({ target }) => {
  const button = target.closest?.("button[data-code]");
  if (!button) return;
  const block = button.closest(".code");
  const code = block.querySelector("pre code");
  if (button.dataset.code === "copy") copy(code, button);
  else saveFile(code.textContent, block.dataset.filename);
});

function copy(code, button) {
  // Without the last line break, a pasted command waits to be run.
  const text = code.textContent.replace(/\n$/, "");
  copyWith(button, { label: "Copy", text, select: () => getSelection().selectAllChildren(code) });
}

export function saveFile(content, filename) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  link.download = filename;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 10_000);
}
