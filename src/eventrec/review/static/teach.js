// The teaching view: one question at a time, and how each event is doing.

import { Refused, get, patiently } from "./api.js";
import * as details from "./details.js";
import { $, button, fill, fillFor, h, meter, notice } from "./dom.js";
import { newEvent } from "./events.js";
import { count, percent, phrases, taken } from "./format.js";
import { speak } from "./messages.js";
import * as router from "./route.js";
import { emit, on, oneAtATime } from "./signals.js";
import { Stage } from "./stage.js";
import { state, watch } from "./store.js";
import { drawBadges, photoBadges } from "./tiles.js";

export const element = $("#teach");

/** {event, stop, asked, at, later, loading, error}. Refits replace `later`, and never touch `asked`. */
let lesson = null;

const stage = new Stage(step);
const [title, summary, badges] = [h("h1"), h("p"), h("span.badges")];
const [empty, table, scope] = [h("div.notice"), h("ul"), h("div.buttons")];
const EXPLANATION =
  "Precision is the share of the model's labels that are right, and recall the share of the event's photos " +
  "that it finds. Both are cross-validated on your answers. Those are the hard photos, so expect better on the rest.";

fill(
  element,
  h(
    "div.question",
    h("div.heading", h("div", title, summary), scope),
    h("div.middle", stage.element, badges, empty),
  ),
  h(
    "aside.quality",
    { "aria-label": "How each event is doing" },
    h("h2", "How each event is doing"),
    table,
    h("p", EXPLANATION),
  ),
);

const question = () => lesson?.asked[lesson.at];

export const focus = () => element.focus();
export const currentPhoto = () => question()?.id;

export function enter({ event }) {
  if (lesson && lesson.event === event) return;
  leave();
  lesson = { event, stop: new AbortController(), asked: [], at: 0, later: [], loading: true };
  details.reset();
  document.title = "Teach – eventrec";
  draw();
  fetchQuestions();
}

export function leave() {
  lesson?.stop.abort();
  lesson = null;
  stage.show(undefined);
}

const fetchQuestions = oneAtATime(async () => {
  const mine = lesson;
  if (!mine) return;
  try {
    const ask = () => get("questions", { event: mine.event }, mine.stop.signal);
    const { questions } = state.events.length ? await patiently(ask) : { questions: [] };
    const asked = new Set(mine.asked.map(({ id }) => id));
    Object.assign(mine, { later: questions.filter(({ id }) => !asked.has(id)), error: null });
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    mine.error = error.message;
  }
  mine.loading = false;
  if (lesson === mine) goTo(mine.at);
});

function goTo(at) {
  if (at === lesson.asked.length && lesson.later.length) lesson.asked.push(lesson.later.shift());
  lesson.at = at;
  const coming = [...lesson.asked.slice(at), ...lesson.later].slice(0, 3).map(({ id }) => id);
  details.want(coming);
  if (question() && question().id !== stage.id)
    speak(`Question ${at + 1}. Is this ${question().event}?`);
  draw();
  stage.preload(coming.slice(1));
  emit("focus");
}

function step(by) {
  const at = lesson.at + by;
  if (at < 0 || at > lesson.asked.length) return;
  if (at === lesson.asked.length && !lesson.later.length) {
    lesson.loading = true;
    fetchQuestions();
  }
  goTo(at);
}

export function move(key) {
  if (key === "ArrowRight" || key === "ArrowLeft") step(key === "ArrowRight" ? 1 : -1);
}

export function target() {
  const asked = question();
  if (!asked || !stage.ready || details.saving.has(asked.id)) return null;
  return { ids: [asked.id], event: asked.event, saved: () => question() === asked && step(1) };
}

function emptyWords() {
  if (!state.events.length)
    return [
      "teach",
      "Name an event first",
      "Then the model asks about the photos that it is least sure of.",
    ];
  if (lesson.error) return ["warning", "No questions", lesson.error];
  if (lesson.loading || state.scan.running) return ["wait", "Choosing questions…", ""];
  return ["check", "No more questions", "There is nothing else to ask about for now."];
}

function qualityRow({ name, quality, yes, no }) {
  const figure = (label, share) =>
    h("div.figure", h("span", label), meter(share), h("b", percent(share)));
  const only = name === lesson.event;
  return h(
    "li",
    h(
      "a",
      {
        href: router.link({ view: "teach", event: only ? null : name }),
        "aria-current": only && "true",
      },
      h("div.name", h("b", name), h("small", count(quality?.answers ?? yes + no, "answer"))),
      quality
        ? [figure("Precision", quality.precision), figure("Recall", quality.recall)]
        : h("small", "No figures yet"),
    ),
  );
}

function draw() {
  if (!lesson) return;
  const asked = question();
  const photo = details.photo(asked?.id);
  stage.show(asked?.id);
  stage.element.hidden = !asked;
  stage.element.ariaLabel = photo?.name ?? "Photo";
  empty.hidden = Boolean(asked);
  fillFor(title, [asked?.event], () => (asked ? ["Is this ", h("em", asked.event), "?"] : "Teach"));
  summary.textContent = asked
    ? phrases(
        `Question ${lesson.at + 1}`,
        `the model says ${percent(asked.score)}`,
        photo?.name,
        taken(photo?.taken),
      )
    : "";
  drawBadges(badges, asked ? photoBadges(asked.id, false) : []);
  const words = emptyWords();
  fillFor(empty, words, () =>
    notice(
      ...words,
      !state.events.length && button("New event", () => newEvent(), { look: "primary" }),
    ),
  );
  fillFor(
    scope,
    [lesson.event],
    () => lesson.event && button("Ask about all events", () => router.go({ view: "teach" })),
  );
  const figures = state.events.map(({ name, quality, yes, no }) => ({ name, quality, yes, no }));
  fillFor(table, [figures, lesson.event], () => figures.map(qualityRow));
}

for (const signal of ["state", "details", "connection"]) on(signal, draw);
watch((state) => [state.model.version, state.scan.running], fetchQuestions);
on("undone", ({ photo }) => {
  const at = lesson?.asked.findIndex(({ id }) => id === photo);
  if (at >= 0) goTo(at);
});
