// The start screen: name events, or take those that the model sees in the archive.

import { Refused, get, patiently } from "./api.js";
import { $, button, fill, fillFor, h, notice } from "./dom.js";
import { addEvent } from "./events.js";
import { count } from "./format.js";
import { icon } from "./icons.js";
import { picture } from "./pictures.js";
import * as router from "./route.js";
import { on, oneAtATime } from "./signals.js";
import { findEvent, state, watch } from "./store.js";

export const element = $("#discover");

/** {stop, cards (by name), loading, error}. Cards are only ever added, so none moves. */
let visit = null;

const input = h("input", {
  type: "text",
  "aria-label": "Events to find",
  placeholder: "wedding, parade, ski trip",
  autocomplete: "off",
});
const [cards, empty, browse] = [h("ul.proposals"), h("div.notice"), h("a", { href: "#view=all" })];

fill(
  element,
  h(
    "div.welcome",
    h("h1", "What happens in your photos?"),
    h(
      "p",
      "Name the events that you care about, and eventrec finds their photos. Or ",
      browse,
      ".",
    ),
    h("form", { onsubmit }, input, button("Find them", null, { look: "primary", type: "submit" })),
  ),
  h("h2", "Seen in your photos"),
  cards,
  empty,
);

export const focus = () => element.focus();

async function onsubmit(event) {
  event.preventDefault();
  const names = [];
  for (const name of input.value.split(/[,;，；、]/))
    if (name.trim()) names.push(await addEvent(name.trim()));
  input.value = "";
  if (names.length) router.go({ view: "event", event: names[0] });
}

export function enter() {
  if (visit) return;
  visit = { stop: new AbortController(), cards: new Map(), loading: true };
  document.title = "Discover – eventrec";
  fill(cards);
  draw();
  fetchProposals();
}

export function leave() {
  visit?.stop.abort();
  visit = null;
}

const fetchProposals = oneAtATime(async () => {
  const mine = visit;
  if (!mine) return;
  try {
    const proposals = await patiently(() => get("proposals", {}, mine.stop.signal));
    if (visit !== mine) return;
    for (const proposal of proposals) {
      const card = mine.cards.get(proposal.name) ?? addCard(proposal);
      mine.cards.set(proposal.name, Object.assign(card, { size: proposal.count }));
    }
    mine.error = null;
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    mine.error = error.message;
  }
  mine.loading = false;
  draw();
}, 1000);

function addCard({ name, descriptions, photos }) {
  const act = () =>
    findEvent(name)
      ? router.go({ view: "event", event: findEvent(name).name })
      : addEvent(name, descriptions);
  const card = { facts: h("small"), action: h("button", { type: "button", onclick: act }) };
  const mosaic = h(
    "div.mosaic",
    photos.map((id) => picture(id)),
  );
  cards.append(
    h(
      "li",
      mosaic,
      h("div.caption", h("div", h("b", { title: name }, name), card.facts), card.action),
    ),
  );
  return card;
}

function draw() {
  if (!visit) return;
  browse.textContent = state.photos
    ? `browse ${count(state.photos, "photo")} first`
    : "browse first";
  for (const [name, { facts, action, size }] of visit.cards) {
    const added = Boolean(findEvent(name));
    facts.textContent = `about ${count(size, "photo")}`;
    action.className = added ? "added" : "tinted";
    action.ariaLabel = `${added ? "Open" : "Add"} ${name}`;
    fillFor(action, added, () => [icon(added ? "check" : "plus"), added ? "Open" : "Add"]);
  }
  empty.hidden = visit.cards.size > 0;
  let words = [
    "discover",
    "Nothing to propose",
    "No other event stands out. You can still name any event above.",
  ];
  if (visit.loading || state.scan.running)
    words = ["wait", "Looking through your photos…", "You needn't wait for this."];
  if (visit.error) words = ["warning", "Nothing to propose", visit.error];
  fillFor(empty, words, () => notice(...words));
}

on("state", draw);
watch(
  (state) => [state.collection, state.scan.running, state.model.status === "loading"],
  fetchProposals,
);
