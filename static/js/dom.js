// The small things that every module needs.

export const byId = (id) => document.getElementById(id);

export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

// Adds the <link>s of a template to the page, and resolves once they have loaded.
export function loadLinks(fragment) {
  const links = [...document.importNode(fragment, true).children];
  const needed = links.filter((link) => link.relList.supports(link.rel));
  const loads = needed.map((link) => {
    return new Promise((resolve, reject) => {
      link.onload = resolve;
      link.onerror = () => reject(new Error("A part of the page could not be loaded. Reload it."));
    });
  });
  document.head.append(...needed);
  return Promise.all(loads);
}

// An element with data-do="name" runs the command of that name when it is clicked. A double click
// counts once, as does a click while the last is under way, unless the element has data-repeats.
const commands = { close: (button) => button.closest("dialog").close() };
const busy = new WeakSet();
export const onClick = (more) => Object.assign(commands, more);
document.addEventListener("click", async ({ target, detail: clicks }) => {
  const control = target.closest?.("[data-do]");
  if (!control) return;
  if ((clicks > 1 || busy.has(control)) && !control.hasAttribute("data-repeats")) return;
  control.closest(".menu")?.hidePopover();
  busy.add(control);
  try {
    await commands[control.dataset.do]?.(control);
  } finally {
    busy.delete(control);
  }
});

export const isCovered = () => document.querySelector("dialog[open], :popover-open");

export const isTouch = () => matchMedia("(pointer: coarse)").matches;

// Safari ends the composition before it reports the Enter that confirmed it, as key code 229.
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

// On a touch keyboard, Enter is the only way to start a new line.
export function sendsOnEnter(textarea) {
  textarea.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.defaultPrevented || isComposing(event)) return;
    const isForced = event.ctrlKey || event.metaKey;
    if (!isForced && (event.shiftKey || isTouch())) return;
    event.preventDefault();
    if (!event.repeat) textarea.form.requestSubmit(); // It may be held from the page before.
  });
}

// For browsers without `field-sizing`. Call the result after changing the text by script.
export function growsWithText(textarea) {
  if (CSS.supports("field-sizing", "content")) return () => {};
  const fit = () => {
    textarea.style.height = "auto";
    textarea.style.height = `${textarea.scrollHeight + textarea.offsetHeight - textarea.clientHeight}px`;
  };
  textarea.addEventListener("input", fit);
  fit();
  return fit;
}

// The browser closes a menu before the click on its button, which must not open it again.
let closingButton;
for (const type of ["pointerdown", "keydown"]) {
  document.addEventListener(type, ({ target }) => (closingButton = target.closest?.("[aria-expanded=true]")));
}

export function toggleMenu(menu, button) {
  menu.togglePopover(false);
  if (button === closingButton) return;
  button.focus(); // So that closing the menu returns here.
  menu.showPopover({ source: button });
  button.ariaExpanded = true;
  menu.addEventListener("beforetoggle", () => (button.ariaExpanded = null), { once: true });
  place(menu, button.getBoundingClientRect());
  menuItems(menu)[0]?.focus();
}

// Below its button or above it, and scrolling if neither has the room.
function place(menu, { top, bottom, left }) {
  const [GAP, MARGIN] = [4, 8];
  const [above, below] = [top, innerHeight - bottom].map((room) => room - GAP - MARGIN);
  menu.style.maxHeight = `${Math.max(above, below)}px`;
  const { offsetWidth: width, offsetHeight: height } = menu;
  menu.style.top = `${height <= below || below > above ? bottom + GAP : top - GAP - height}px`;
  menu.style.left = `${Math.max(MARGIN, Math.min(left, innerWidth - width - MARGIN))}px`;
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
    const onclick = () => {
      note.remove();
      action.run();
    };
    note.append(make("button", { className: "quiet", type: "button", onclick }, action.label));
  }
  byId("toasts").append(note);
  setTimeout(() => note.remove(), seconds * 1000);
  return note;
}

export const csrfToken = () => document.querySelector("[name=csrfmiddlewaretoken]")?.value;

// Storage can be full or switched off, and the page must work all the same.
const jsonIn = (storage) => ({
  get(key) {
    try {
      return JSON.parse(window[storage].getItem(key));
    } catch {
      return null;
    }
  },
  set(key, value) {
    try {
      if (value === null) window[storage].removeItem(key);
      else window[storage].setItem(key, JSON.stringify(value));
      return true;
    } catch {
      return false;
    }
  },
});
export const stored = jsonIn("localStorage");
export const storedInTab = jsonIn("sessionStorage");

// The key `name`, and those that add a part to it.
export function storedKeys(name) {
  try {
    return Object.keys(localStorage).filter((key) => `${key}:`.startsWith(`${name}:`));
  } catch {
    return [];
  }
}

// For what only this page holds, such as a file that is still uploading.
export function warnBeforeLeaving(wouldLose, signal) {
  addEventListener("beforeunload", (event) => wouldLose() && event.preventDefault(), { signal });
}

// Resolves once the page has loaded and has a moment to spare.
export const idle = new Promise((resolve) => {
  const wait = () => (window.requestIdleCallback ?? setTimeout)(resolve);
  if (document.readyState === "complete") wait();
  else addEventListener("load", wait);
});

// The first use of Intl loads its tables, which takes longer than all of the page's other scripts.
let zone;
export const timeZone = () => (zone ??= Intl.DateTimeFormat().resolvedOptions().timeZone);

// Resolves to the body, or rejects with a sentence for the person.
export async function ask(url, fields) {
  const headers = { "X-CSRFToken": csrfToken() };
  const post = { method: "POST", body: new URLSearchParams(fields), headers };
  const response = await fetch(url, fields && post).catch(() => {
    throw new Error("The server could not be reached.");
  });
  if (response.redirected) throw new Error("You were signed out. Reload the page to sign in.");
  if (response.ok) return response.text();
  if ([400, 507].includes(response.status)) throw new Error(await response.text());
  throw new Error(`That did not work (error ${response.status}).`);
}

// `crypto.randomUUID` exists only on secure pages.
export const newId = () =>
  [...crypto.getRandomValues(new Uint8Array(16))]
    .map((byte) => byte.toString(16).padStart(2, "0"))
    .join("")
    .replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
