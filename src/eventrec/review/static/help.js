// The dialog that lists the keys, and explains the badges.

import { dialog } from "./dialogs.js";
import { h } from "./dom.js";
import { drawBadges } from "./tiles.js";

function example(badge, meaning) {
  const element = h("span.badges");
  drawBadges(element, [badge]);
  return h("div", element, meaning);
}

export function showHelp(groups) {
  const row = ({ title, shown }) =>
    h(
      "div",
      h("dt", title),
      h(
        "dd",
        shown.map((name) => h("kbd", name)),
      ),
    );
  const group = ([name, commands]) =>
    h("section", h("h3", name), h("dl", Object.values(commands).map(row)));
  dialog("Keys", "widest").show([
    h("div.keys", Object.entries(groups).map(group)),
    h(
      "div.legend",
      example({ look: "guess", text: "parade?", figure: "87%" }, "The model's guess"),
      example({ look: "yes", symbol: "check", text: "parade" }, "Your answer, saved"),
      example({ look: "no", symbol: "cross", text: "not parade" }, "Ruled out by you"),
    ),
  ]);
}
