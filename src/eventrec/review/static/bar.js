// The buttons around the page. The bar at the bottom both shows the keys and stands in for them.

import * as browse from "./browse.js";
import { COMMANDS } from "./commands.js";
import { $, button, fill, fillFor, h, iconButton, key } from "./dom.js";
import { number } from "./format.js";
import { mode, page } from "./pages.js";
import { setDrawer } from "./sidebar.js";
import { on } from "./signals.js";

const bar = $("#bar");
const run = (name) => () => COMMANDS[name].run();

function action(name, label, symbol, look = "quiet") {
  const shortcut = COMMANDS[name].shown[0];
  return button(label, run(name), {
    look,
    symbol,
    shortcut,
    title: COMMANDS[name].title,
    "aria-keyshortcuts": COMMANDS[name].keys[0],
  });
}

function contents(chosen, occasions) {
  const skip = button("Skip", () => page().move("ArrowRight"), {
    look: "quiet",
    symbol: "right",
    shortcut: "→",
  });
  return [
    chosen &&
      button(`${number(chosen)} selected`, run("escape"), {
        look: "tinted.chosen",
        symbol: "cross",
        title: "Select nothing",
      }),
    action("yes", "Yes", "check", "quiet.yes"),
    action("no", "No", "cross", "quiet.no"),
    action("label", "Label", "tag"),
    action("none", "No event", "none"),
    mode === "teach" ? skip : action("clear", "Clear", "clear"),
    h("span.hint", key("1–9"), "label"),
    h("span.gap"),
    mode === "browse" && [
      h("span.hint.spare", key("Space"), "select"),
      action("open", "Open", "large", "quiet.extra"),
    ],
    !occasions &&
      !chosen && [
        action("similar", "Similar", "similar", mode === "large" ? "quiet" : "quiet.extra"),
        action("occasion", "Occasion", "occasion", mode === "large" ? "quiet" : "quiet.extra"),
      ],
  ];
}

function draw() {
  const chosen = mode === "browse" ? browse.grid.selection.chosen.size : 0;
  const occasions = browse.showsOccasions();
  bar.hidden = !mode || mode === "discover";
  bar.classList.toggle("idle", mode === "browse" && !chosen);
  fillFor(bar, [mode, chosen, occasions], () => contents(chosen, occasions));
  const nothing = page()?.currentPhoto?.() === undefined;
  for (const control of bar.querySelectorAll("button")) control.disabled = nothing;
}

export function addButtons() {
  $("#top").prepend(
    iconButton("Menu", "menu", () => setDrawer(true), { id: "menu", "aria-expanded": "false" }),
  );
  fill(
    $("#tools"),
    iconButton("Undo", "undo", run("undo"), { "data-repeats": true }),
    iconButton("Redo", "redo", run("redo"), { "data-repeats": true, "data-extra": true }),
    iconButton("History", "history", run("history")),
    iconButton("Keys", "help", run("help"), { "data-extra": true }),
  );
  fill($("#add-event"), iconButton("New event", "plus", run("event")));
  fill(
    $("#outputs"),
    button("Write keywords", run("keywords"), { look: "primary", shortcut: "W" }),
    iconButton("Export", "download", run("exports")),
  );
  // A click leaves the focus on the photos, so that Space and Enter go on working there.
  for (const area of [bar, $("#tools"), $("#toast"), $("#list-buttons"), $("#large")]) {
    area.addEventListener(
      "mousedown",
      (event) => event.target.closest("button") && event.preventDefault(),
    );
  }
  on("focus", draw);
}
