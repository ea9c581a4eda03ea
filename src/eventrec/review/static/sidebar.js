// Navigation: places, events and dates, and how far the work has come. On a phone it is a drawer.

import { get, patiently } from "./api.js";
import { $, fill, fillFor, h, key, meter } from "./dom.js";
import { count, month, number, phrases } from "./format.js";
import { icon } from "./icons.js";
import { picture } from "./pictures.js";
import * as router from "./route.js";
import { on, oneAtATime } from "./signals.js";
import { eventNames, state, watch } from "./store.js";

const sidebar = $("#sidebar");

function link(route, symbol, label, shortcut) {
  const element = h(
    "a.link",
    symbol,
    h("span.label", { title: label }, label),
    h("span.count"),
    shortcut !== undefined && key(shortcut),
  );
  return Object.assign(element, { route });
}

const links = () => [...sidebar.querySelectorAll("a.link")];

function setCount(element, value) {
  const text = value == null ? "" : number(value);
  fillFor(element.querySelector(".count"), text, () => text);
}

const everything = link({ view: "all" }, icon("photo"), "All photos");
fill(
  $("#places"),
  everything,
  link({ view: "occasions" }, icon("occasion"), "Occasions"),
  link({ view: "teach" }, icon("teach"), "Teach"),
  link({ view: "discover" }, icon("discover"), "Discover"),
);

/** Point the links at their views, and mark the current one. */
export function markCurrent() {
  const route = router.current();
  for (const element of links()) {
    element.href = router.link(element.route);
    const here = router.samePlace(
      element.route,
      route.view === "teach" ? { view: "teach" } : route,
    );
    element.ariaCurrent = here ? "page" : null;
    if (here && element.closest("details")) element.closest("details").open = true;
  }
}

/** Go to the list before or after this one. */
export function stepList(by) {
  const lists = links().filter(({ route }) => route.view !== "teach" && route.view !== "discover");
  const index = lists.findIndex((element) => element.ariaCurrent);
  const next = lists.at(index < 0 ? 0 : (index + by) % lists.length);
  router.go(next.route);
  next.scrollIntoView({ block: "nearest" });
}

export function setDrawer(open) {
  if (open === document.body.classList.contains("drawer")) return;
  document.body.classList.toggle("drawer", open);
  $("#menu").ariaExpanded = open;
  (open ? everything : $("#menu")).focus();
}

watch(eventNames, (names) => {
  const rows = names.map((event, index) =>
    link({ view: "event", event }, h("span.cover"), event, index < 9 ? `${index + 1}` : ""),
  );
  const none = link({ view: "none" }, h("span.cover", icon("none")), "No event", "0");
  fill($("#events"), names.length ? [rows, none] : h("p.hint", "None yet."));
  markCurrent();
});

function drawEvents() {
  state.events.forEach(({ found, cover }, index) => {
    const row = $("#events").children[index];
    const box = row.querySelector(".cover");
    setCount(row, found);
    // The first cover stays: pictures that change at each refit would draw the eye.
    if (!box.querySelector(".picture"))
      fillFor(box, cover, () => (cover == null ? icon("tag") : picture(cover)));
  });
}

function drawProgress() {
  const { photos, checked, scan, model } = state;
  setCount(everything, photos);
  fillFor($("#progress"), [photos, checked, scan.skipped], () => [
    h(
      "p",
      phrases(
        `${number(checked)} of ${number(photos)} checked`,
        scan.skipped && `${count(scan.skipped, "file")} skipped`,
      ),
    ),
    meter(checked / photos),
  ]);
  const scanning =
    scan.total == null
      ? "Finding photos"
      : `Scanning ${number(scan.done)} of ${number(scan.total)}`;
  const thinking =
    !model.error && { loading: "Loading the model", fitting: "Learning" }[model.status];
  const words = scan.running ? scanning : thinking;
  $("#activity").hidden = !words;
  fillFor(activityText, words, () => [
    h("span", words),
    scan.running && scan.total && meter(scan.done / scan.total),
  ]);
}

const activityText = h("div");
fill($("#activity"), h("span.spinner"), activityText);

const drawDates = oneAtATime(async () => {
  const months = await patiently(() => get("dates"));
  const open = new Set(
    [...sidebar.querySelectorAll("details[open]")].map((year) => year.dataset.year),
  );
  const row = ({ month: name, count: size }, symbol) => {
    const element = link({ view: "month", month: name }, symbol, month(name, false));
    setCount(element, size);
    return element;
  };
  const year = ([name, its]) => {
    if (!/^\d/.test(name)) return row(its[0], icon("help"));
    const total = its.reduce((sum, { count: size }) => sum + size, 0);
    const summary = h(
      "summary.link",
      icon("right"),
      h("span.label", name),
      h("span.count", number(total)),
    );
    return h(
      "details",
      { "data-year": name, open: open.has(name) },
      summary,
      its.map((one) => row(one)),
    );
  };
  $("#dates-title").hidden = !months.length;
  fillFor($("#dates"), months, () =>
    [...Map.groupBy(months, (one) => one.month.slice(0, 4))].map(year),
  );
  markCurrent();
}, 3000);

watch((state) => state.collection, drawDates);
on("state", drawEvents);
on("state", drawProgress);
$("#shade").addEventListener("click", () => setDrawer(false));
sidebar.addEventListener(
  "click",
  (event) => event.target.closest("a, button") && setDrawer(false),
  true,
);
