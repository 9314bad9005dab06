// A button that copies the link in the box before it.

document.addEventListener("click", async ({ target: button }) => {
  if (!button.matches("[data-copy-link]")) return;
  const box = button.previousElementSibling;
  box.select();
  // Pages served over plain HTTP have no clipboard API.
  const copied = await navigator.clipboard?.writeText(box.value).then(() => true, () => false);
  button.ariaLive = "polite";
  button.textContent = copied || document.execCommand("copy") ? "Copied" : "Selected";
  setTimeout(() => (button.textContent = "Copy link"), 1500);
});
