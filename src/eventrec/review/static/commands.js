// Everything that a key or the action bar can do. The keyboard, the bar and the help all read this table.

import * as answers from "./answers.js";
import * as browse from "./browse.js";
import { editEvent, newEvent } from "./events.js";
import { showExports } from "./exports.js";
import { teach, toggleUnchecked } from "./heading.js";
import { showHelp } from "./help.js";
import { writeKeywords } from "./keywords.js";
import * as large from "./large.js";
import { mode, page } from "./pages.js";
import * as router from "./route.js";
import { startSearch } from "./search.js";
import { setDrawer, stepList } from "./sidebar.js";
import { state } from "./store.js";
import { redo, showHistory, undo } from "./undo.js";

const PHOTOS = ["browse", "large", "teach"];
const LISTS = ["browse", "large"];
const DIGITS = [..."123456789"];
const MOVES = [
  "ArrowLeft",
  "ArrowRight",
  "ArrowUp",
  "ArrowDown",
  "Home",
  "End",
  "PageUp",
  "PageDown",
];

const shifted = (keys) => keys.map((key) => `Shift+${key}`);
const target = () => page().target();
const select = (change) => () => browse.grid.select(change);

function labelByDigit(kind, digit) {
  const event = state.events[digit - 1];
  if (event) answers.give(target(), kind, event.name);
}

function around(view) {
  const photo = page().currentPhoto();
  if (photo !== undefined) router.go({ view, photo });
}

function escape() {
  if (document.body.classList.contains("drawer")) setDrawer(false);
  else if (mode === "large") large.close();
  else if (mode === "browse") browse.grid.select((selection) => selection.clear());
}

/**
 * keys: what triggers it; shown: how the help writes them; modes: where it works (default: everywhere);
 * repeats: whether a held key repeats it. run() gets the key without its modifiers.
 */
const command = (keys, shown, title, run, modes, repeats = false) => ({
  keys,
  shown,
  title,
  run,
  modes,
  repeats,
});

export const GROUPS = {
  Answer: {
    yes: command(["y"], ["Y"], "Yes: confirm the guess", () => answers.accept(target()), PHOTOS),
    no: command(["n"], ["N"], "No: not this event", () => answers.reject(target()), PHOTOS),
    digit: command(
      DIGITS,
      ["1–9"],
      "Label with that event",
      (key) => labelByDigit("is", key),
      PHOTOS,
    ),
    also: command(
      shifted(DIGITS),
      ["⇧ 1–9"],
      "Add that event",
      (key) => labelByDigit("also", key),
      PHOTOS,
    ),
    label: command(["l"], ["L"], "Type a label, old or new", () => answers.label(target()), PHOTOS),
    none: command(["0"], ["0"], "No event", () => answers.give(target(), "none"), PHOTOS),
    clear: command(
      ["Backspace", "Delete"],
      ["⌫"],
      "Clear the answers",
      () => answers.give(target(), "clear"),
      PHOTOS,
    ),
    undo: command(["u", "Ctrl+z"], ["U", "Ctrl Z"], "Undo", undo),
    redo: command(["Shift+u", "Ctrl+Shift+z"], ["⇧ U", "Ctrl ⇧ Z"], "Redo", redo),
    history: command(["h"], ["H"], "History", showHistory),
  },
  "Move and select": {
    move: command(MOVES, ["←", "↑", "↓", "→"], "Move", (key) => page().move(key), PHOTOS, true),
    far: command([], ["Home", "End", "PgUp", "PgDn"], "Move far"),
    range: command(
      shifted(MOVES),
      ["⇧ move"],
      "Select a range",
      (key) => browse.move(key, true),
      ["browse"],
      true,
    ),
    toggle: command(
      [" "],
      ["Space"],
      "Select or deselect",
      select((selection) => selection.toggle()),
      LISTS,
    ),
    all: command(
      ["Ctrl+a"],
      ["Ctrl A"],
      "Select all",
      select((selection) => selection.chooseAll()),
      ["browse"],
    ),
    open: command(
      ["Enter"],
      ["Enter"],
      "Open large, or close",
      () => (mode === "large" ? large.close() : browse.open()),
      LISTS,
    ),
    escape: command(["Escape"], ["Esc"], "Close, or select nothing", escape),
    zoom: command(
      ["+", "=", "-"],
      ["+", "−"],
      "Larger or smaller tiles",
      (key) => browse.grid.zoom(key === "-" ? -1 : 1),
      ["browse"],
    ),
    unchecked: command(["c"], ["C"], "Unchecked only", toggleUnchecked, ["browse"]),
    sort: command(["r"], ["R"], "Sort again", browse.sortAgain, ["browse"]),
  },
  Go: {
    search: command(["/"], ["/"], "Search", startSearch, ["browse", "teach", "discover"]),
    similar: command(["s"], ["S"], "Similar photos", () => around("similar"), PHOTOS),
    occasion: command(["o"], ["O"], "This photo's occasion", () => around("occasion"), PHOTOS),
    list: command(["[", "]"], ["[", "]"], "Previous or next list", (key) =>
      stepList(key === "[" ? -1 : 1),
    ),
    teach: command(["t"], ["T"], "Teach", teach),
    event: command(["e"], ["E"], "New event", () => newEvent()),
    edit: command(
      ["Shift+e"],
      ["⇧ E"],
      "Edit this event",
      () => editEvent(router.current().event),
      ["browse"],
    ),
    keywords: command(["w"], ["W"], "Write keywords", writeKeywords),
    exports: command(["x"], ["X"], "Export", showExports),
    help: command(["?"], ["?"], "These keys", () => showHelp(GROUPS)),
  },
};

export const COMMANDS = Object.assign({}, ...Object.values(GROUPS));
