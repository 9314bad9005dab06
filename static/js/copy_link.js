// A button that copies the link in the box before it.

import { copyWith } from "./clipboard.js";

document.addEventListener("click", ({ target: button }) => {
  if (!button.matches("[data-copy-link]")) return;
  const box = button.previousElementSibling;
  copyWith(button, { label: "Copy link", text: box.value, select: () => box.select() });
});
