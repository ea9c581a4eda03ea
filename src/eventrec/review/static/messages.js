// Short messages: a toast for the eye, a live region for screen readers, and the banner for trouble.

import { Gone, Refused, connection } from "./api.js";
import { $, button, fill, fillFor, h } from "./dom.js";
import { icon } from "./icons.js";
import { on } from "./signals.js";
import { state } from "./store.js";

let timer;

export function speak(text) {
  fill($("#spoken"), h("p", text));
}

/** `tone` is "saved", "plain" or "bad". `action` is [label, function, key]. */
export function toast(text, tone = "plain", action) {
  const box = $("#toast");
  const symbol = { saved: "check", bad: "warning" }[tone];
  const offer = action && button(action[0], action[1], { look: "quiet", shortcut: action[2] });
  fill(box, symbol && icon(symbol), h("span", text), offer);
  box.className = tone;
  box.hidden = false;
  speak(text);
  clearTimeout(timer);
  timer = setTimeout(() => (box.hidden = true), tone === "bad" ? 9000 : 4000);
}

export const isExpected = (error) => error instanceof Refused || error instanceof Gone;

function showTrouble() {
  const unsaved = [...connection.unsaved].map((change) => change.description);
  let lines = [];
  if (connection.gone) {
    lines = [
      "The server has stopped, or can't be reached.",
      "What was shown as saved is safe. Run eventrec review again, and open the address that it prints.",
      unsaved.length && `Not saved, unless this connection comes back: ${unsaved.join("; ")}.`,
    ];
  } else if (state?.scan.error) lines = ["The scan stopped.", state.scan.error];
  else if (state?.model.error) lines = ["The model isn't working.", state.model.error];
  const [title, text, lost] = lines;
  $("#trouble").hidden = !title;
  fillFor($("#trouble"), lines, () => [
    icon("warning"),
    h("p", h("b", title), " ", text, lost && h("b.lost", lost)),
  ]);
}

on("state", showTrouble);
on("connection", showTrouble);

// Commands let the server's refusals rise to here, rather than each catching its own.
addEventListener("unhandledrejection", (event) => {
  if (isExpected(event.reason)) toast(event.reason.message, "bad");
  else if (event.reason?.name !== "AbortError") return;
  event.preventDefault();
});

addEventListener("beforeunload", (event) => {
  if (connection.unsaved.size) event.preventDefault();
});
