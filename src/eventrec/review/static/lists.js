// Each kind of list: its title, what it says when empty, and where its ids come from.

import { get, query, request } from "./api.js";
import { month } from "./format.js";
import { state } from "./store.js";

let upload = null; // the file last searched by; an address can't hold it

export function setUpload(file) {
  upload = file;
}

// `learns`: the model decides what is in it. `grows`: a scan adds to its end.
export const LISTS = {
  all: { title: () => "All photos", order: "newest first", empty: "No photos here", grows: true },
  month: { title: (route) => month(route.month), empty: "No photos from this month", grows: true },
  event: {
    title: (route) => route.event,
    empty: "No photos of this event yet",
    hint: "Describe it in other words, or search for one photo of it and label that.",
    learns: true,
    grows: true,
  },
  none: {
    title: () => "No event",
    order: "most doubtful first",
    empty: "Every photo has an event",
    learns: true,
    grows: true,
  },
  occasions: {
    title: () => "Occasions",
    order: "newest first",
    empty: "No occasions yet",
    learns: true,
  },
  occasion: { title: () => "Occasion", empty: "This occasion has no photos" },
  search: {
    title: (route) => `“${route.text}”`,
    order: "best match first",
    empty: "Nothing found",
  },
  similar: { title: () => "Similar photos", order: "most alike first", empty: "Nothing found" },
  upload: {
    title: (route) => `Photos like ${route.text}`,
    order: "most alike first",
    empty: "Choose the photo again",
    hint: "Drop a photo anywhere on this page to find others like it.",
  },
};

/** `scored` tells "the model sees no event" from "there is no model yet". */
export async function fetchOccasions(unchecked, signal) {
  const scored = state.model.version > 0 && state.events.length > 0;
  return (await get("occasions", { unchecked }, signal)).map((record) => ({ ...record, scored }));
}

/** → {ids, title?, occasions?} */
export async function fetchList({ view, event, month, photo, text, unchecked }, signal) {
  if (view === "occasions") {
    const records = await fetchOccasions(unchecked, signal);
    const occasions = new Map(records.map((record) => [record.id, record]));
    return { ids: [...occasions.keys()], occasions };
  }
  if (view !== "upload") return get("list", { view, event, month, photo, text, unchecked }, signal);
  if (upload?.name !== text) return { ids: [] };
  return request(`api/search?${query({ name: text, unchecked })}`, {
    method: "POST",
    body: upload,
    signal,
  });
}
