// The page that shows a list in the grid. A list keeps its order until the person sorts it again.

import { Refused, patiently, query } from "./api.js";
import * as details from "./details.js";
import { $, button, fillFor, notice } from "./dom.js";
import { Grid } from "./grid.js";
import { drawHeading } from "./heading.js";
import { LISTS, fetchList, fetchOccasions } from "./lists.js";
import { toast } from "./messages.js";
import * as router from "./route.js";
import { on, oneAtATime } from "./signals.js";
import { state, watch } from "./store.js";
import { occasionTiles, photoTiles } from "./tiles.js";

export const element = $("#browse");
export const grid = new Grid($("#grid"), open);

/** {route, key, stop, loading, error, title, occasions, basis, reordered}, or null on another page. */
let list = null;
const places = new Map(); // where the person was in each list, for Back

const basis = () => ({
  version: state.model.version,
  collection: state.collection,
  revision: state.revision,
});

export const showsOccasions = () => list?.route.view === "occasions";
export const focus = () => grid.element.focus();

export async function enter({ open: _, ...route }) {
  if (list?.key !== query(route) || (route.view === "upload" && !grid.selection.ids.length))
    await load(route, true);
}

export function leave() {
  if (!list) return;
  list.stop.abort();
  const moved = grid.selection.cursor > 0 || grid.top > 0;
  if (!list.loading) places.set(list.key, moved && { id: grid.selection.current, top: grid.top });
  list = null;
}

/** A ranking starts again from its top. In other lists, the person keeps their place. */
export function sortAgain() {
  return load(list.route, showsOccasions() || !LISTS[list.route.view].learns);
}

async function load(route, resume) {
  leave();
  const mine = (list = {
    route,
    key: query(route),
    stop: new AbortController(),
    loading: true,
    basis: basis(),
  });
  details.reset(route.event);
  grid.show(photoTiles, []);
  draw();
  let found = { ids: [] };
  try {
    found = await patiently(() => fetchList(route, mine.stop.signal));
  } catch (error) {
    if (error instanceof Refused) mine.error = error.message;
    else if (list === mine) throw error;
  }
  if (list !== mine) return;
  mine.loading = false;
  present(found, resume && places.get(mine.key));
}

function present({ ids, title, occasions }, place) {
  Object.assign(list, { title, occasions });
  const cursor = place ? ids.indexOf(place.id) : -1;
  grid.show(
    occasions ? occasionTiles(occasions) : photoTiles,
    ids,
    cursor < 0 ? {} : { cursor, top: place.top },
  );
  if (cursor >= 0 && !grid.inView(cursor)) grid.moveTo(cursor);
  draw();
}

function isStale() {
  if (list.loading || !grid.selection.ids.length) return false;
  const [now, then] = [basis(), list.basis];
  const filtered = list.route.unchecked || LISTS[list.route.view].learns;
  return Boolean(
    list.reordered ||
    (now.version !== then.version && state.events.length) ||
    (now.collection !== then.collection && !LISTS[list.route.view].grows) ||
    (now.revision !== then.revision && filtered),
  );
}

function draw() {
  if (!list) return;
  const size = grid.selection.ids.length;
  drawHeading({ ...list, size, stale: isStale(), sortAgain });
  $("#notice").hidden = size > 0;
  if (size) return;
  const words = emptyWords();
  const showAll = () => router.go({ ...list.route, unchecked: null });
  fillFor($("#notice"), words, () =>
    notice(...words, words[0] === "check" && button("Show checked photos", showAll)),
  );
}

function emptyWords() {
  const { empty, hint } = LISTS[list.route.view];
  if (list.error) return ["warning", "This can't be shown", list.error];
  if (list.loading)
    return ["wait", state.model.status === "loading" ? "Loading the model…" : "Looking…", ""];
  if (state.scan.running) return ["wait", "Scanning…", "Photos appear here as they are read."];
  if (!state.photos)
    return ["photo", "No photos here", `Nothing could be read in ${state.folders.join(", ")}.`];
  if (list.route.unchecked) return ["check", "Nothing left to check here", ""];
  return ["photo", empty, hint];
}

/** Fill an empty list, and add new photos at the end of a full one. */
const catchUp = oneAtATime(async () => {
  const mine = list;
  if (!mine || mine.loading) return;
  const now = basis();
  const grown = now.collection !== mine.basis.collection && LISTS[mine.route.view].grows;
  const empty = !grid.selection.ids.length && JSON.stringify(now) !== JSON.stringify(mine.basis);
  if (!grown && !empty) return;
  const found = await fetchList(mine.route, mine.stop.signal).catch(() => null);
  if (list !== mine || !found) return;
  if (empty) {
    Object.assign(mine, { basis: now, error: null });
    return present(found);
  }
  const shown = new Set(grid.selection.ids);
  grid.append(found.ids.filter((id) => !shown.has(id)));
  mine.basis.collection = now.collection;
  mine.reordered = grid.selection.ids.some((id, index) => id !== found.ids[index]);
  draw();
}, 1500);

/** Bring the cards' badges up to date, in place. */
export const rereadOccasions = oneAtATime(async () => {
  const mine = list;
  if (!mine?.occasions) return;
  const records = await patiently(() => fetchOccasions(false, mine.stop.signal)).catch(() => []);
  // An occasion's cover, and so its id, can change with its event.
  const mark = ({ start, size }) => `${start} ${size}`;
  const byId = new Map(records.map((record) => [record.id, record]));
  const byMark = Map.groupBy(
    records.filter(({ id }) => !mine.occasions.has(id)),
    mark,
  );
  for (const [id, before] of mine.occasions) {
    const alike = byMark.get(mark(before));
    const now = byId.get(id) ?? (alike?.length === 1 && alike[0]);
    if (now && (now.checked || before.checked || !before.scored))
      mine.occasions.set(id, { ...now, id });
  }
  if (list === mine) grid.repaint();
});

export function open() {
  const id = grid.selection.current;
  if (id === undefined) return;
  if (showsOccasions()) router.go({ view: "occasion", photo: id });
  else router.go({ ...list.route, open: id }, { state: { overGrid: true } });
}

export const currentPhoto = () => grid.selection.current;

export function move(key, extend) {
  const { cursor, ids } = grid.selection;
  const steps = {
    ArrowLeft: -1,
    ArrowRight: 1,
    ArrowUp: cursor < grid.columns ? 0 : -grid.columns,
    ArrowDown: grid.columns,
    PageUp: -grid.pageSize,
    PageDown: grid.pageSize,
    Home: -ids.length,
    End: ids.length,
  };
  grid.moveTo(cursor + steps[key], extend);
  focus();
}

/** What an answer would apply to: see answers.js. */
export function target() {
  const { targets: ids, cursor, chosen } = grid.selection;
  const [mine, alone] = [list, !chosen.size];
  if (!ids.length) return null;
  if (alone && !(grid.inView(cursor) && grid.seen.has(ids[0]))) {
    grid.moveTo(cursor);
    toast("Nothing was changed: look at the highlighted photo, then answer again.");
    return null;
  }
  return {
    ids,
    occasions: mine.occasions,
    unseen: new Set(ids.filter((id) => !grid.seen.has(id))),
    caution:
      mine.route.view === "event" &&
      "This list ends with near misses, which may show something else.",
    reread: mine.occasions && rereadOccasions,
    sent() {
      if (list !== mine) return;
      grid.select((selection) => selection.clear());
      if (alone || (grid.inView(cursor) && ids.at(-1) === grid.selection.current))
        grid.moveTo(cursor + 1);
    },
  };
}

on("state", () => {
  // The first guesses appear in place, so they are no reason to sort again.
  if (list && !LISTS[list.route.view].learns) list.basis.version ||= state.model.version;
  draw();
  catchUp();
});
on("details", () => list && grid.repaint());
on("connection", () => list && grid.repaint());
on("undone", ({ photo }) => {
  const index = list ? grid.selection.ids.indexOf(photo) : -1;
  if (index >= 0) grid.moveTo(index);
});
watch((state) => [state.revision, state.model.version > 0], rereadOccasions);
