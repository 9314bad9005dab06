// The page shows before its modules have run. What is pressed in between is kept, and done then.
// This is a plain script, so that it runs before there is anything to press.

{
  const held = new Map(); // By element, so that pressing again out of impatience counts once.
  const waiting = new AbortController();
  const options = { capture: true, signal: waiting.signal };

  const hold = (event, target) => {
    event.preventDefault();
    event.stopPropagation();
    held.set(target, new event.constructor(event.type, event));
  };
  const holdClick = (event) => {
    const button = event.target.closest?.("button[type=button], #send");
    if (button) hold(event, button);
  };
  const holdEnter = (event) => {
    const isSend = event.key === "Enter" && !event.shiftKey && !event.isComposing;
    if (isSend && event.target.id === "prompt") hold(event, event.target);
  };
  addEventListener("click", holdClick, options);
  addEventListener("keydown", holdEnter, options);

  addEventListener("DOMContentLoaded", () => {
    waiting.abort();
    for (const [target, event] of held) target.dispatchEvent(event);
  });
}
