// The large view: the grid's current photo over the whole window.

import { grid } from "./browse.js";
import * as details from "./details.js";
import { $, fill, fillFor, h, iconButton, key, meter } from "./dom.js";
import { number, percent, phrases, taken } from "./format.js";
import { speak } from "./messages.js";
import * as router from "./route.js";
import { on } from "./signals.js";
import { Stage } from "./stage.js";
import { eventNames, watch } from "./store.js";
import { drawBadges, photoBadges } from "./tiles.js";

export const element = $("#large");

const step = (by) => grid.moveTo(grid.selection.cursor + by);
const stage = new Stage(step);
const [name, place, badges, scores] = [
  h("div.name"),
  h("span.place"),
  h("span.badges"),
  h("div.scores"),
];
const previous = iconButton("Previous photo", "left", () => step(-1), { "data-repeats": true });
const next = iconButton("Next photo", "right", () => step(1), { "data-repeats": true });
const legend = h("div.digits"); // the sidebar, which lists these keys, is covered
let addressTimer;

fill(
  element,
  h("div.head", iconButton("Close the large view", "cross", close), name, legend, place),
  h("div.middle", stage.element, previous, next),
  h("div.facts", badges, scores),
);

export const focus = () => element.focus();
export const currentPhoto = () => stage.id;

/** → whether the photo is in the grid's list. */
export function open(id) {
  const index = grid.selection.ids.indexOf(id);
  if (index < 0) return false;
  element.hidden = false;
  grid.moveTo(index);
  return true;
}

export function hide() {
  clearTimeout(addressTimer);
  element.hidden = true;
  stage.show(undefined);
}

export function close() {
  const pushed = history.state?.overGrid;
  router.go({ ...router.current(), open: null }, { replace: true });
  if (pushed) history.back(); // to the same address; otherwise Back would do nothing once
}

export function move(arrow) {
  const all = grid.selection.ids.length;
  step({ ArrowLeft: -1, ArrowUp: -1, PageUp: -1, Home: -all, End: all }[arrow] ?? 1);
}

export function target() {
  return stage.ready ? { ids: [stage.id], sent: () => step(1) } : null;
}

function draw() {
  if (element.hidden) return;
  const { current: id, cursor, ids, chosen } = grid.selection;
  if (id === undefined) return close();
  const photo = details.photo(id);
  if (id !== stage.id) {
    stage.show(id);
    stage.preload(ids.slice(cursor + 1, cursor + 3));
    if (photo) speak([photo.name, ...photoBadges(id).map((badge) => badge.spoken)].join(", "));
    // Browsers limit how often the address may change, and an arrow key repeats faster.
    clearTimeout(addressTimer);
    addressTimer = setTimeout(
      () => history.replaceState(history.state, "", router.link({ ...router.current(), open: id })),
      250,
    );
  }
  stage.element.ariaLabel = photo?.name ?? "Photo";
  place.textContent = phrases(
    chosen.has(id) && "Selected",
    `${number(cursor + 1)} of ${number(ids.length)}`,
  );
  previous.disabled = cursor === 0;
  next.disabled = cursor === ids.length - 1;
  fill(
    name,
    photo && [
      h("b", photo.name),
      h("span", { title: photo.path }, phrases(taken(photo.taken), photo.path)),
    ],
  );
  drawBadges(badges, photoBadges(id));
  const likeliest = photo?.likeliest ?? [];
  fillFor(scores, likeliest, () =>
    likeliest.map(([event, score]) =>
      h("div", h("span", event), h("b", percent(score)), meter(score)),
    ),
  );
}

watch(eventNames, (names) =>
  fill(
    legend,
    names.slice(0, 9).map((event, n) => h("span", key(`${n + 1}`), event)),
  ),
);
for (const signal of ["focus", "details", "connection"]) on(signal, draw);
