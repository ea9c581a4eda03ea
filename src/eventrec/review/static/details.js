// What is known about the photos near the viewport: names, people's answers and the model's guesses.

import { Refused, patiently, post } from "./api.js";
import { emit, oneAtATime } from "./signals.js";
import { eventNames, watch } from "./store.js";

const BATCH = 500;

let photos = new Map(); // id → details
let fresh = new Set(); // ids that were read since the last change
let wanted = [];
let stop = new AbortController();

/** The event that the page is about, if any. */
export let subject;

/** How many answers are on their way to the server, by id. */
export const saving = new Map();

export const photo = (id) => photos.get(id);

export function reset(event) {
  stop.abort();
  [photos, fresh, wanted, subject, stop] = [new Map(), new Set(), [], event, new AbortController()];
}

export function want(ids) {
  wanted = ids;
  if (ids.some((id) => !fresh.has(id))) readWanted();
}

export function reread() {
  fresh = new Set();
  return readWanted();
}

/** Details straight from the server, for any number of photos. */
export async function read(ids, event, signal) {
  const found = [];
  for (let start = 0; start < ids.length; start += BATCH) {
    found.push(...(await post("photos", { ids: ids.slice(start, start + BATCH), event }, signal)));
  }
  return found;
}

const readWanted = oneAtATime(async () => {
  const [marks, { signal }] = [fresh, stop];
  const ids = wanted.filter((id) => !marks.has(id));
  if (!ids.length) return;
  try {
    const found = await patiently(() => read(ids, subject, signal));
    if (signal.aborted) return;
    for (const now of found) photos.set(now.id, steady(photos.get(now.id), now));
  } catch (error) {
    // The page has moved on, or its event was just renamed and it is about to.
    if (!signal.aborted && !(error instanceof Refused && subject)) throw error;
  }
  for (const id of ids) marks.add(id);
  emit("details");
});

/** A guess must not change just as someone confirms it, so it stays until the list is sorted again. */
function steady(before, now) {
  const answers = (photo) => JSON.stringify([photo.events, photo.rejected, photo.none]);
  if (!before?.likeliest.length || answers(before) !== answers(now)) return now;
  const { guess, score, likeliest, event_score } = before;
  return { ...now, guess, score, likeliest, event_score: event_score ?? now.event_score };
}

/** The guess that a photo is shown with: {event, score}, where a null event is "no event". */
export function guessFor(photo, event = subject) {
  if (!photo || photo.events.length) return undefined;
  if (event) return photo.event_ruled_out ? undefined : { event, score: photo.event_score };
  if (photo.guess) return { event: photo.guess, score: photo.score };
  return photo.likeliest.length && !photo.none ? { event: null } : undefined;
}

watch((state) => [state.revision, state.model.version, state.collection], reread);

watch(eventNames, (now, before = []) => {
  if (before.every((name) => now.includes(name))) return;
  photos = new Map(); // their guesses may name an event that is no more
  reread();
});
