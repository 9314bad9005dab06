// In a share, an artifact's card opens the panel. Should that fail, the card unfolds instead.

document.addEventListener("click", async (event) => {
  const summary = event.target.closest(".artifact-card:not([open]) > summary");
  if (!summary) return;
  event.preventDefault();
  const card = summary.parentElement;
  try {
    const { openArtifact } = await import("./artifacts.js");
    await openArtifact(`${location.pathname}artifacts/${card.dataset.version}/`, { from: summary });
  } catch {
    card.open = true;
  }
});
