// Turning a key press into answers, and saving them.
//
// A page's target() says what an answer applies to:
//   ids        photos, or occasions if `occasions` (a map from id to record) is given
//   unseen     the set of those that have never been on screen
//   caution    a sentence to add when asking about those
//   event      the event that the page asks about, if it isn't the one in each photo's badge
//   sent()     moves on as soon as the answer is queued
//   saved()    moves on once the server has it
//   reread()   updates badges that don't come from details.js

import { connection, get, inOrder, post } from "./api.js";
import * as details from "./details.js";
import { confirm } from "./dialogs.js";
import { count, number } from "./format.js";
import { toast } from "./messages.js";
import { pickEvent } from "./picker.js";
import { emit } from "./signals.js";
import { refresh } from "./store.js";
import { remember, undo } from "./undo.js";

const noun = (target) => (target.occasions ? "occasion" : "photo");
const subjects = (target, ids = target.ids) => ({
  [target.occasions ? "occasions" : "photos"]: ids,
});

function wording({ kind, event }) {
  return {
    is: event,
    also: `also ${event}`,
    not: `not ${event}`,
    none: "no event",
    clear: "answers cleared",
  }[kind];
}

/** `kind` is "is", "also", "not", "none" or "clear". */
export function give(target, kind, event) {
  if (!target) return;
  const answer = { kind, event, ...subjects(target) };
  const stays = kind === "also" || kind === "clear";
  return send(stays ? { ...target, sent: null, saved: null } : target, wording(answer), () => [
    answer,
  ]);
}

export async function label(target) {
  const choice = target && (await pickEvent(`Label ${count(target.ids.length, noun(target))}`));
  if (choice) await give(target, choice.add ? "also" : "is", choice.name);
}

/** The event that an item is shown with: a name, null for "no event", or undefined if there is no guess. */
function shownGuess(target, id) {
  if (target.event) return target.event;
  if (!target.occasions) return details.guessFor(details.photo(id))?.event;
  const { scored, event } = target.occasions.get(id);
  return scored ? event : undefined;
}

/** For "no", a person's own label counts too. */
function shownEvent(target, id) {
  return target.event ?? details.subject ?? shownGuess(target, id) ?? details.photo(id)?.events[0];
}

/**
 * Note now what each item shows, as a function that later gives a map from event to ids.
 * Photos that were never drawn, and that the person vouches for, get the server's present guess.
 */
function byEvent(target, shown) {
  const subject = details.subject;
  const drawn = (id) => target.occasions || details.photo(id) || !target.unseen?.has(id);
  const pairs = target.ids.filter(drawn).map((id) => [id, shown(target, id)]);
  const others = target.ids.filter((id) => !drawn(id));
  return async () => {
    const read = await details.read(others, subject);
    const all = pairs.concat(
      read.map((photo) => [photo.id, details.guessFor(photo, subject ?? null)?.event]),
    );
    const groups = Map.groupBy(
      all.filter(([, event]) => event !== undefined),
      ([, event]) => event,
    );
    return [...groups].map(([event, group]) => [event, group.map(([id]) => id)]);
  };
}

async function photosOf(occasions) {
  const lists = [];
  for (const photo of occasions) lists.push((await get("list", { view: "occasion", photo })).ids);
  return lists.flat();
}

/** Yes. The server is asked first, as this tab or another may have answered since the tile was drawn. */
export function accept(target) {
  if (!target) return;
  const groups = byEvent(target, shownGuess);
  return send(target, "yes", async () => {
    const answers = [];
    for (const [event, ids] of await groups()) {
      const now = await details.read(
        target.occasions ? await photosOf(ids) : ids,
        event ?? undefined,
      );
      const open = now.filter(
        (photo) => !photo.events.length && !(event ? photo.event_ruled_out : photo.none),
      );
      const photos = open.map((photo) => photo.id);
      if (photos.length)
        answers.push(event ? { kind: "is", event, photos } : { kind: "none", photos });
    }
    return answers;
  });
}

export function reject(target) {
  if (!target) return;
  const groups = byEvent(target, shownEvent);
  return send(target, "no", async () =>
    (await groups())
      .filter(([event]) => event)
      .map(([event, ids]) => ({ kind: "not", event, ...subjects(target, ids) })),
  );
}

function vouchFor(target, summary) {
  const { size } = target.unseen;
  const all = count(target.ids.length, noun(target));
  const text =
    `${number(size)} of the ${all} that you selected ${size === 1 ? "has" : "have"} not been on screen. ` +
    `Your answer for all of them will be “${summary}”. ${target.caution || ""}`;
  return confirm(`Answer for ${all}?`, text, `Answer for ${all}`);
}

function markSaving(ids, change) {
  for (const id of ids) {
    const left = (details.saving.get(id) ?? 0) + change;
    if (left) details.saving.set(id, left);
    else details.saving.delete(id);
  }
  emit("details");
}

/** `makeAnswers` runs in its turn in the queue, when every earlier answer is in the library. */
async function send(target, summary, makeAnswers) {
  if (target.unseen?.size && !(await vouchFor(target, summary))) return;
  if (connection.gone) return toast("Not saved: the server isn't answering.", "bad");
  const { ids } = target;
  const name = !target.occasions && ids.length === 1 && details.photo(ids[0])?.name;
  const saved = inOrder(`${name || count(ids.length, noun(target))}: ${summary}`, async () => {
    const answers = await makeAnswers();
    if (!answers.length) {
      const why =
        summary === "yes"
          ? "no guess to confirm. To change an answer, label the photo"
          : "no event to reject";
      return toast(`Nothing was changed: there is ${why}.`);
    }
    const { action, photos } = await post("answers", { answers });
    target.saved?.();
    if (action == null) return toast("Nothing was changed: the library has that already.");
    const what =
      answers.length === 1 ? wording(answers[0]) : summary === "yes" ? "confirmed" : "rejected";
    const text = `${name || count(photos, "photo")}: ${what}`;
    remember({ action, text, photo: ids.length === 1 ? ids[0] : null });
    toast(text, "saved", ["Undo", undo, "U"]);
  });
  markSaving(ids, 1);
  target.sent?.();
  try {
    await saved;
    await (target.reread ?? details.reread)();
  } finally {
    markSaving(ids, -1);
    refresh();
  }
}
