// Choosing an event by typing a part of its name, or the name of a new one.

import { dialog } from "./dialogs.js";
import { fill, h, key } from "./dom.js";
import { folded } from "./format.js";
import { icon } from "./icons.js";
import { eventNames, findEvent } from "./store.js";

function choicesFor(text) {
  const typed = folded(text);
  const rank = (name) => (folded(name) === typed ? 0 : folded(name).startsWith(typed) ? 1 : 2);
  const known = eventNames()
    .map((name, index) => ({ name, digit: index < 9 && `${index + 1}` }))
    .filter(({ name }) => folded(name).includes(typed))
    .sort((a, b) => rank(a.name) - rank(b.name));
  return typed && !findEvent(text) ? [...known, { name: text.trim(), isNew: true }] : known;
}

/** → {name, add} or undefined. `add` keeps the events that the photos have. */
export function pickEvent(title) {
  const box = dialog(title, "picker");
  let choices = [];
  let active = 0;
  const list = h("ul.choices", { id: "choices", role: "listbox", "aria-label": "Events" });
  const keep = h("input", { type: "checkbox" });
  const input = h("input", {
    type: "text",
    role: "combobox",
    placeholder: "An event, or a new name",
    autocomplete: "off",
    autofocus: true,
    "aria-label": "Event",
    "aria-controls": "choices",
    "aria-expanded": "true",
    oninput: filter,
    onkeydown,
  });

  function choose(choice, event) {
    if (choice) box.close({ name: choice.name, add: event.shiftKey || keep.checked });
  }

  function filter() {
    choices = choicesFor(input.value);
    const option = (choice, index) =>
      h(
        "li",
        { id: `choice-${index}`, role: "option", onclick: (event) => choose(choice, event) },
        icon(choice.isNew ? "plus" : "tag"),
        h("span", choice.isNew ? `New event “${choice.name}”` : choice.name),
        choice.digit && key(choice.digit),
      );
    fill(list, choices.map(option));
    activate(0);
  }

  function activate(index) {
    active = (index + choices.length) % choices.length || 0;
    [...list.children].forEach((option, n) => (option.ariaSelected = n === active));
    input.setAttribute("aria-activedescendant", list.children[active]?.id ?? "");
    list.children[active]?.scrollIntoView({ block: "nearest" });
  }

  function onkeydown(event) {
    if (event.isComposing) return;
    if (event.key === "ArrowDown") activate(active + 1);
    else if (event.key === "ArrowUp") activate(active - 1);
    else if (event.key === "Enter") choose(choices[active], event);
    else return;
    event.preventDefault();
  }

  filter();
  box.show([
    input,
    list,
    h("label.option", keep, h("span", "Keep the present events too"), key("⇧ Enter")),
  ]);
  return box.closed;
}
