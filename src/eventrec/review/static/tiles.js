// The grid's two kinds of tile, and the badges that tell people's answers from the model's guesses.

import { connection } from "./api.js";
import * as details from "./details.js";
import { fillFor, h } from "./dom.js";
import { count, day, number, percent, phrases } from "./format.js";
import { icon } from "./icons.js";
import { picture } from "./pictures.js";
import { state } from "./store.js";

// A badge is described as {look, symbol, text, figure, spoken}.
const yes = (event) => ({
  look: "yes",
  symbol: "check",
  text: event,
  spoken: `checked as ${event}`,
});
const no = (event) => ({
  look: "no",
  symbol: "cross",
  text: `not ${event}`,
  spoken: `not ${event}`,
});
const NONE = { look: "none", symbol: "check", text: "No event", spoken: "checked as no event" };
const CHECKED = { ...NONE, text: "Checked", spoken: "checked, with no event in common" };

function guessed({ event, score }) {
  const figure = event && score != null ? percent(score) : "";
  const look = !event
    ? "guess.faint.nothing"
    : score < state.model.min_score
      ? "guess.faint"
      : "guess";
  return {
    look,
    text: `${event ?? "No event"}?`,
    figure,
    spoken: `guess: ${event ?? "no event"} ${figure}`,
  };
}

function unsaved() {
  const text = connection.gone ? "Not saved" : "Saving…";
  return { look: connection.gone ? "unsaved" : "saving", text, spoken: text };
}

export function photoBadges(id, withGuess = true) {
  if (details.saving.has(id)) return [unsaved()];
  const photo = details.photo(id);
  if (!photo) return [];
  const guess = withGuess && details.guessFor(photo);
  const settled = photo.events.length > 0 || photo.none;
  const rejected = settled ? [] : photo.rejected.slice(0, 2);
  return [
    ...rejected.map(no),
    ...photo.events.map(yes),
    photo.none && NONE,
    guess && guessed(guess),
  ].filter(Boolean);
}

function occasionBadges(occasion) {
  if (details.saving.has(occasion.id)) return [unsaved()];
  if (occasion.checked >= occasion.size) return [occasion.event ? yes(occasion.event) : CHECKED];
  return occasion.scored ? [guessed(occasion)] : [];
}

export function drawBadges(element, badges) {
  const draw = ({ look, symbol, text, figure }) =>
    h(`span.badge.${look}`, symbol && icon(symbol), h("span", text), figure && h("small", figure));
  fillFor(element, badges, () => badges.map(draw));
}

function frame(id, loaded) {
  return h(
    "div.frame",
    picture(id, "thumbnail", loaded),
    h("span.tick", icon("check")),
    h("span.badges"),
  );
}

function paint(tile, words, badges) {
  drawBadges(tile.querySelector(".badges"), badges);
  tile.ariaLabel = [...words, ...badges.map((badge) => badge.spoken)].filter(Boolean).join(", ");
}

export const photoTiles = {
  width: 228,
  caption: 0,
  gap: 8,
  make: (id, loaded) => h("div.tile", frame(id, loaded)),
  near: details.want,
  paint(tile, id) {
    const photo = details.photo(id);
    tile.title = phrases(photo?.name, day(photo?.taken));
    tile.classList.toggle("missing", Boolean(photo?.missing));
    paint(tile, [photo?.name ?? "Photo", photo?.missing && "file is missing"], photoBadges(id));
  },
};

/** `occasions` maps ids to the server's records. */
export const occasionTiles = (occasions) => ({
  width: 280,
  caption: 50,
  gap: 14,
  make: (id, loaded) => h("div.tile.card", frame(id, loaded), h("div.caption")),
  near() {},
  paint(tile, id) {
    const occasion = occasions.get(id);
    const { name, size, checked } = occasion;
    const done = checked && (checked < size ? `${number(checked)} checked` : "all checked");
    const facts = phrases(count(size, "photo"), done);
    tile.title = name;
    fillFor(tile.querySelector(".caption"), [name, facts], () => [h("b", name), h("span", facts)]);
    paint(tile, [name, facts], occasionBadges(occasion));
  },
});
