// The small things that every module needs.

export const byId = (id) => document.getElementById(id);

export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

// An element with data-do="name" runs the command of that name when it is clicked.
const commands = {};
export const onClick = (more) => Object.assign(commands, more);
document.addEventListener("click", ({ target }) => {
  const control = target.closest?.("[data-do]");
  if (!control) return;
  control.closest(".menu")?.hidePopover();
  commands[control.dataset.do]?.(control);
});
onClick({ close: (button) => button.closest("dialog").close() });

// Safari ends the composition before it reports the Enter that confirmed it, as key code 229.
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

// On a touch keyboard, Enter is the only way to start a new line.
export function sendsOnEnter(textarea) {
  textarea.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.defaultPrevented || isComposing(event)) return;
    const isForced = event.ctrlKey || event.metaKey;
    if (!isForced && (event.shiftKey || matchMedia("(pointer: coarse)").matches)) return;
    event.preventDefault();
    textarea.form.requestSubmit();
  });
}

export function openMenu(menu, button) {
  const MARGIN = 8;
  button.focus(); // So that closing the menu returns here.
  menu.showPopover({ source: button });
  const anchor = button.getBoundingClientRect();
  const { offsetWidth: width, offsetHeight: height } = menu;
  const fitsBelow = anchor.bottom + height + MARGIN < innerHeight;
  menu.style.top = `${Math.max(MARGIN, fitsBelow ? anchor.bottom + 4 : anchor.top - height - 4)}px`;
  menu.style.left = `${Math.max(MARGIN, Math.min(anchor.left, innerWidth - width - MARGIN))}px`;
  menuItems(menu)[0]?.focus();
}

const menuItems = (menu) => [...menu.querySelectorAll("a, button, input")].filter((e) => e.offsetParent);
document.addEventListener("keydown", (event) => {
  const menu = event.target.closest?.(".menu");
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!menu || !step) return;
  event.preventDefault();
  const items = menuItems(menu);
  items.at((items.indexOf(event.target) + step) % items.length).focus();
});

export function toast(text, action, seconds = 6) {
  const note = make("div", {}, text);
  if (action) {
    const onclick = () => (note.remove(), action.run());
    note.append(make("button", { className: "quiet", type: "button", onclick }, action.label));
  }
  byId("toasts").append(note);
  setTimeout(() => note.remove(), seconds * 1000);
}

export const csrfToken = () => document.querySelector("[name=csrfmiddlewaretoken]").value;

// Storage can be full or switched off, and the page must work all the same.
export const stored = {
  get(key) {
    try {
      return JSON.parse(localStorage.getItem(key));
    } catch {
      return null;
    }
  },
  set(key, value) {
    try {
      if (value === null) localStorage.removeItem(key);
      else localStorage.setItem(key, JSON.stringify(value));
      return true;
    } catch {
      return false;
    }
  },
};

// Resolves to the body, or rejects with a sentence for the person.
export async function ask(url, fields) {
  const post = { method: "POST", body: new URLSearchParams(fields), headers: { "X-CSRFToken": csrfToken() } };
  const response = await fetch(url, fields && post).catch(() => {
    throw new Error("The server could not be reached.");
  });
  if (response.redirected) throw new Error("You were signed out. Reload the page to sign in.");
  if (response.ok) return response.text();
  throw new Error(response.status === 400 ? await response.text() : `That did not work (error ${response.status}).`);
}

// `crypto.randomUUID` exists only on secure pages.
export const newId = () =>
  [...crypto.getRandomValues(new Uint8Array(16))]
    .map((byte) => byte.toString(16).padStart(2, "0"))
    .join("")
    .replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
