// The Copy and Download buttons of code blocks. Importing this module is all that it takes.

document.addEventListener("click", ({ target }) => {
  const button = target.closest?.("button[data-code]");
  if (!button) return;
  const block = button.closest(".code");
  const code = block.querySelector("pre code");
  if (button.dataset.code === "copy") copy(code, button);
  else download(code.textContent, block.dataset.filename);
});

async function copy(code, button) {
  let label = "Copied";
  try {
    // Without the last line break, a pasted command waits to be run.
    await navigator.clipboard.writeText(code.textContent.replace(/\n$/, ""));
  } catch {
    // Pages served over plain HTTP have no clipboard API.
    getSelection().selectAllChildren(code);
    if (!document.execCommand("copy")) label = "Selected";
  }
  button.ariaLive = "polite";
  button.textContent = label;
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

function download(text, filename) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  link.download = filename;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 10_000);
}
