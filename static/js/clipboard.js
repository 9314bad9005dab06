// Copying, also on pages served over plain HTTP, which have no clipboard API.

export const COPIED_MS = 1500;

// Resolves to whether it worked. Safari allows a copy only during the click, so `text` may be a
// promise. Without the API it also wants a selection, which `select` makes if there can be one.
export async function copy(text, select) {
  if (navigator.clipboard?.write) {
    const blob = Promise.resolve(text).then((words) => new Blob([words], { type: "text/plain" }));
    const written = navigator.clipboard.write([new ClipboardItem({ "text/plain": blob })]);
    if (await written.then(() => true).catch(() => false)) return true;
  }
  const words = await text;
  const fill = (event) => {
    event.clipboardData.setData("text/plain", words);
    event.preventDefault();
  };
  select?.();
  document.addEventListener("copy", fill);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  return isCopied;
}

// The button says for a moment how it went, and then shows `label` again.
export async function copyWith(button, { label, text, select }) {
  button.ariaLive = "polite";
  button.textContent = (await copy(text, select)) ? "Copied" : "Selected";
  setTimeout(() => (button.textContent = label), COPIED_MS);
}
