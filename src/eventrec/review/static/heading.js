// The title, figures and buttons above the grid.

import { $, button, fill } from "./dom.js";
import { editEvent, newEvent } from "./events.js";
import { count, number, percent, phrases } from "./format.js";
import { LISTS } from "./lists.js";
import * as router from "./route.js";
import { findEvent } from "./store.js";

let shown;

export function toggleUnchecked() {
  const route = router.current();
  router.go({ ...route, open: null, unchecked: route.unchecked ? null : 1 });
}

export const teach = () => router.go({ view: "teach", event: router.current().event });

const buttons = {
  sort: button("Sort again", () => shown.sortAgain(), {
    look: "tinted",
    symbol: "sort",
    shortcut: "R",
  }),
  keep: button("Make this an event", () => newEvent(shown.route.text), { symbol: "plus" }),
  teach: button("Teach", teach, { symbol: "teach", shortcut: "T" }),
  edit: button("Edit", () => editEvent(shown.route.event), { symbol: "edit" }),
  unchecked: button("Unchecked only", toggleUnchecked, { symbol: "filter", shortcut: "C" }),
};
fill($("#list-buttons"), Object.values(buttons));

function eventSummary({ found, yes, no, quality }, size) {
  return phrases(
    found != null && `${number(found)} found`,
    size > found && !shown.route.unchecked && "then near misses",
    yes + no > 0 && `${number(yes)} yes, ${number(no)} no`,
    quality &&
      `precision ${percent(quality.precision)}, recall ${percent(quality.recall)} on ${count(quality.answers, "answer")}`,
  );
}

export function drawHeading(list) {
  shown = list;
  const { route, size, loading } = list;
  const kind = LISTS[route.view];
  const event = route.view === "event" && findEvent(route.event ?? "");
  const title = list.title ?? kind.title(route);
  const total = phrases(
    count(size, route.view === "occasions" ? "occasion" : "photo"),
    size > 1 && kind.order,
  );
  const summary = loading ? "" : event ? eventSummary(event, size) : total;
  for (const [element, text] of [
    [$("#title"), title],
    [$("#summary"), summary],
  ]) {
    if (element.textContent !== text) element.textContent = text;
  }
  $("#summary").classList.toggle("long", Boolean(event));
  document.title = `${title} – eventrec`;
  buttons.sort.hidden = !list.stale;
  buttons.keep.hidden = route.view !== "search";
  buttons.teach.hidden = buttons.edit.hidden = !event;
  buttons.unchecked.ariaPressed = Boolean(route.unchecked);
}
