// A button that copies the text of its snippet.

import { copyWith } from "./clipboard.js";

document.addEventListener("click", ({ target: button }) => {
  if (!button.matches("[data-copy-snippet]")) return;
  const snippet = button.closest(".snippet").querySelector("pre");
  const select = () => getSelection().selectAllChildren(snippet);
  copyWith(button, { label: "Copy", text: snippet.textContent, select });
});
