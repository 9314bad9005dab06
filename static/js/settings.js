// Saves each setting as soon as it changes. Without script, a form posts as usual.

const SHOWN_FOR = 2500;

async function post(body) {
  // `keepalive` outlives the page, but takes only small bodies.
  const keepalive = body.toString().length < 30_000;
  const headers = { Accept: "application/json" };
  try {
    const response = await fetch("", { method: "POST", body, headers, keepalive });
    if (response.redirected || response.status === 403) return "Not saved: sign in again first.";
    return (await response.json()).error;
  } catch {
    return "Not saved: the server didn’t answer.";
  }
}

function autosave(form) {
  const outcome = form.querySelector(".outcome");
  const box = form.querySelector("[type=checkbox]");
  let last = Promise.resolve();
  let timer;

  async function send(body) {
    const error = await post(body);
    clearTimeout(timer);
    outcome.textContent = error || "Saved";
    outcome.classList.toggle("failed", Boolean(error));
    if (error) {
      if (box) box.checked = box.defaultChecked;
      return;
    }
    timer = setTimeout(() => (outcome.textContent = ""), SHOWN_FOR);
    if (box) {
      box.defaultChecked = body.getAll(box.name).includes("on");
      form.querySelector("[data-own-choice]")?.removeAttribute("hidden");
    }
  }

  function save() {
    const body = new URLSearchParams(new FormData(form));
    last = last.then(() => send(body)); // In order, so that the last choice is the one kept.
  }

  form.addEventListener("change", save);
  form.addEventListener("submit", (event) => {
    if (event.submitter?.name) return; // Back to the default, which the server knows.
    event.preventDefault();
    save();
  });
}

document.querySelectorAll("form[data-autosave]").forEach(autosave);

// A text box reports its change when it loses the focus, which leaving the page does not take away.
document.addEventListener("visibilitychange", () => document.hidden && document.activeElement.blur());

document.querySelector("#theme").addEventListener("change", ({ target }) => {
  document.documentElement.dataset.theme = target.value;
});
