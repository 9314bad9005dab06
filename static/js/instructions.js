// The dialog for a conversation's instructions and project. Only Cancel discards what was typed.

import { toast } from "./dom.js";
import { KeptForm } from "./forms.js";
import { command, storageKey } from "./page.js";

export function setUp(dialog) {
  const form = dialog.querySelector("form");
  const kept = new KeptForm(form, storageKey("instructions"));

  form.onsubmit = async (event) => {
    event.preventDefault();
    const { instructions, project } = kept.changes ?? {};
    if (instructions !== undefined) {
      if (!(await command("choose", { instructions }))) return;
      kept.markSaved({ instructions });
    }
    if (project === undefined) return dialog.close();
    if (!(await command("move", { project: project || null }))) return;
    kept.markSaved({ project });
    location.reload();
  };
  form.querySelector("[data-do=close]").onclick = () => kept.discard();
  dialog.onclose = () => {
    dialog.onclose = null;
    kept.close();
    if (kept.changes) toast("Not saved yet. Your changes are kept under Instructions.");
  };
}
