// The page shows before its modules have run. What is pressed or changed in between is kept, and
// they hear of it then. This is a plain script, so that it runs before there is anything to press.

{
  let held = [];
  const waiting = new AbortController();

  const hold = (event, target = event.target) => {
    event.preventDefault();
    event.stopPropagation();
    // Pressing again out of impatience counts once.
    held = held.filter((earlier) => earlier.target !== target || earlier.copy.type !== event.type);
    held.push({ target, copy: new event.constructor(event.type, event) });
  };
  const listeners = {
    input: hold,
    change: hold,
    click(event) {
      const button = event.target.closest?.("button[type=button], #send");
      if (button) hold(event, button);
    },
    keydown(event) {
      const isSend = event.key === "Enter" && !event.shiftKey && !event.isComposing;
      if (isSend && event.target.id === "prompt") hold(event);
    },
  };
  for (const [type, listener] of Object.entries(listeners)) {
    addEventListener(type, listener, { capture: true, signal: waiting.signal });
  }

  addEventListener("DOMContentLoaded", () => {
    waiting.abort();
    for (const { target, copy } of held) target.dispatchEvent(copy);
  });
}
