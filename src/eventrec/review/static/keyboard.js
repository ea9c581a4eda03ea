// From key presses to commands, and the guards against answering twice by accident.

import { COMMANDS } from "./commands.js";
import { $ } from "./dom.js";
import { mode, page } from "./pages.js";

/** → [key, key with its modifiers]. Digits go by position, so that Shift+1 isn't "!". */
function read(event) {
  const digit = /^Digit(\d)$/.exec(event.code)?.[1];
  const symbol = "/?[]+=-".includes(event.key);
  if (symbol && !digit)
    return [event.key, event.metaKey || (event.ctrlKey && !event.altKey) ? "" : event.key];
  const key = digit ?? (event.key.length === 1 ? event.key.toLowerCase() : event.key);
  const held = [
    (event.ctrlKey || event.metaKey) && "Ctrl",
    event.altKey && "Alt",
    event.shiftKey && "Shift",
  ];
  // Some layouts have symbols above the digits: on a German one, "/" is Shift+7.
  return symbol && !held[0] && (event.shiftKey || event.altKey)
    ? [event.key, event.key]
    : [key, [...held.filter(Boolean), key].join("+")];
}

function onKey(event) {
  if (!mode || !event.key || event.defaultPrevented || $("dialog[open]")) return;
  if (event.target.matches("input, textarea")) {
    if (event.key === "Escape") page().focus();
    return;
  }
  const presses = event.key === "Enter" || event.key === " ";
  if (presses && event.target.matches("a, button, summary")) return;
  const [key, combination] = read(event);
  const command = Object.values(COMMANDS).find(({ keys }) => keys.includes(combination));
  if (!command || (command.modes && !command.modes.includes(mode))) return;
  event.preventDefault();
  if (command.repeats || !event.repeat) command.run(key);
}

function swallow(event) {
  event.preventDefault();
  event.stopPropagation();
}

export function listen() {
  addEventListener("keydown", onKey);

  // A held Enter would press a button again and again, and then the one in the dialog that opens.
  addEventListener(
    "keydown",
    (event) => event.repeat && event.key === "Enter" && swallow(event),
    true,
  );

  // The second click of a double click would answer for the next photo.
  const acts = (element) => element.closest("button:not([data-repeats]), .choices");
  addEventListener(
    "click",
    (event) => event.detail > 1 && acts(event.target) && swallow(event),
    true,
  );
}
