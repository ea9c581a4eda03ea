// Undo and redo of this tab's actions, and the History dialog, which can undo anyone's.

import { get, inOrder, post } from "./api.js";
import { dialog } from "./dialogs.js";
import { button, fill, h } from "./dom.js";
import { count, moment, phrases } from "./format.js";
import { toast } from "./messages.js";
import { emit } from "./signals.js";
import { refresh } from "./store.js";

const KEPT = 500;

// The stacks live in sessionStorage, so they outlast a reload. Entries are {action, text, photo?}.
// They are kept by the token, as the next server on this port may have another library.
const storageKey = (name) => `${name} ${location.pathname}`;
const read = (name) => JSON.parse(sessionStorage.getItem(storageKey(name))) ?? [];
const write = (name, entries) =>
  sessionStorage.setItem(storageKey(name), JSON.stringify(entries.slice(-KEPT)));

export function remember(entry) {
  write("undo", [...read("undo"), entry]);
  write("redo", []);
}

async function setUndone(entry, undone) {
  await post("undo", { action: entry.action, undone });
  const others = (name) => read(name).filter(({ action }) => action !== entry.action);
  const [from, to] = undone ? ["undo", "redo"] : ["redo", "undo"];
  write(from, others(from));
  write(to, [...others(to), entry]);
  emit("undone", entry);
  refresh();
}

function step(name) {
  return inOrder(name, async () => {
    const entry = read(name).at(-1);
    if (!entry) return toast(`Nothing to ${name} in this tab. History has every change.`);
    await setUndone(entry, name === "undo");
    if (name === "undo") toast(`Undone – ${entry.text}`, "saved", ["Redo", redo, "⇧U"]);
    else toast(`Redone – ${entry.text}`, "saved", ["Undo", undo, "U"]);
  });
}

export const undo = () => step("undo");
export const redo = () => step("redo");

function historyRow(change, text, box) {
  const row = h("li");
  const toggle = box.attempt(async () => {
    await inOrder("undo", () => setUndone({ action: change.action, text }, !change.undone));
    change.undone = !change.undone;
    draw();
    row.querySelector("button").focus();
  });
  function draw() {
    const verb = change.undone ? "Redo" : "Undo";
    const facts = phrases(
      `#${change.action}`,
      moment(change.time),
      change.photos && count(change.photos, "photo"),
    );
    row.classList.toggle("undone", change.undone);
    fill(
      row,
      h("div", h("b", text), h("small", facts)),
      button(verb, toggle, { "aria-label": `${verb} ${text}` }),
    );
  }
  draw();
  return row;
}

export async function showHistory() {
  const changes = (await get("history")).sort((a, b) => b.action - a.action);
  const texts = new Map(
    [...read("undo"), ...read("redo")].map((entry) => [entry.action, entry.text]),
  );
  const box = dialog("History");
  const rows = changes.map((change) =>
    historyRow(change, texts.get(change.action) ?? change.source.replace(/^review: /, ""), box),
  );
  box.show(
    rows.length
      ? [
          h("p", "Changes from every tab and command. Undoing one leaves the later ones."),
          h("ul.rows", rows),
        ]
      : h(
          "p",
          "Nothing has been changed yet. Every answer will be listed here, and can be undone.",
        ),
  );
}
