// Runs before each page's own scripts, and times things on the page's clock.

window.bench = {
  longTasks: [],
  actedAt: 0,
  stamps: {},

  now: () => performance.timeOrigin + performance.now(),

  // Calls `read` with the text of whatever changes, until it returns true.
  until: (read) =>
    new Promise((resolve) => {
      const observer = new MutationObserver((changes) => {
        const nodes = changes.flatMap((c) => (c.type === "characterData" ? [c.target] : [...c.addedNodes]));
        if (!read(nodes.map((node) => node.textContent).join(" "))) return;
        observer.disconnect();
        resolve();
      });
      observer.observe(document, { subtree: true, childList: true, characterData: true, attributes: true });
    }),

  // Resolves to the time since navigation at which the page was usable, showed `marker`, and had been drawn.
  async opened(isUsable, marker) {
    let isShown = !marker;
    await bench.until((text) => (isShown ||= text.includes(marker)) && isUsable());
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return performance.now();
  },

  // Notes when each stamp first reaches the document.
  noteStamps(pattern) {
    bench.until((text) => {
      for (const [, stamp] of text.matchAll(new RegExp(pattern, "g"))) bench.stamps[stamp] ??= bench.now();
    });
  },
};

new PerformanceObserver((list) => bench.longTasks.push(...list.getEntries().map((task) => task.duration))).observe({
  type: "longtask",
});
for (const type of ["keydown", "click"]) {
  addEventListener(type, (event) => event.isTrusted && (bench.actedAt = bench.now()), true);
}
