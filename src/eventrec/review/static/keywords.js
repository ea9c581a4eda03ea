// Writing keywords to sidecars: choose, preview, then write exactly what was previewed.

import { allSaved, post } from "./api.js";
import { cancel, dialog, field, submit } from "./dialogs.js";
import { button, h } from "./dom.js";
import { count, number } from "./format.js";
import { speak } from "./messages.js";

const option = (input, title, text) =>
  h("label.option", input, h("span", h("b", title), h("small", text)));
const waiting = (text) => h("p.waiting", h("span.spinner"), text);
const changesIn = ({ counts }) => counts.create + counts.update + counts.delete;

function noUndo() {
  return h(
    "p.note",
    "Undo doesn't cover this. To take the keywords out again, run ",
    h("code", "eventrec tag --remove"),
    " on the folder.",
  );
}

/** A long path is cut at its start, so that the file's name stays in view. */
const path = (text) => h("span.path", { title: text }, h("bdi", text));

function report(result, labels) {
  const { counts, changes, skipped } = result;
  const figures = ["create", "update", "delete", "keep"].map((name, n) =>
    h("div", h("b", number(counts[name])), labels[n]),
  );
  const row = (change) =>
    h("li", h("small", change.action), path(change.path), h("b", change.keywords.join(", ")));
  const more = changesIn(result) - changes.length;
  return [
    h("div.counts", figures),
    changes.length && h("ul.changes", { tabindex: 0, "aria-label": "Changes" }, changes.map(row)),
    more > 0 && h("p", `…and ${number(more)} more.`),
    skipped.length &&
      h(
        "details",
        h("summary", `${count(skipped.length, "file")} skipped`),
        h(
          "ul.changes",
          skipped
            .slice(0, 500)
            .map((file) => h("li", h("small", "skip"), path(file.path), h("span", file.why))),
        ),
      ),
  ];
}

export function writeKeywords() {
  const box = dialog("Write keywords", "wide");
  const answersOnly = h("input", { type: "radio", name: "which", checked: true });
  const guesses = h("input", { type: "radio", name: "which" });
  const byOccasion = h("input", { type: "checkbox", disabled: true });
  box.element.addEventListener("change", () => (byOccasion.disabled = !guesses.checked));
  const parent = h("input", {
    type: "text",
    placeholder: "As they are filed now",
    autocomplete: "off",
  });

  function choose() {
    box.show(
      [
        h(
          "p",
          "Events go into XMP sidecars, small files beside the photos that your catalogue reads. The photos never change.",
        ),
        option(answersOnly, "Only my answers", "Photos that nobody has checked get no keyword."),
        option(guesses, "My answers and the model's guesses", "Your answers always come first."),
        option(byOccasion, "Guess by occasion", "Photos of one occasion share its event."),
        field("Parent keyword", parent, "With Events, a parade is filed as Events|parade."),
      ],
      [cancel(box), submit("Preview", preview, { autofocus: true })],
    );
  }

  /** Show a spinner during a request. If it fails, go back to the choices, under the error. */
  async function during(text, job) {
    box.show(waiting(text));
    try {
      return await job();
    } catch (error) {
      if (box.element.open) choose();
      throw error;
    }
  }

  const preview = box.attempt(async () => {
    const options = {
      parent: parent.value.trim() || null,
      guesses: guesses.checked,
      by_occasion: guesses.checked && byOccasion.checked,
    };
    const ask = () => allSaved().then(() => post("keywords/preview", options));
    const plan = await during("Comparing with the sidecars. Nothing is written yet.", ask);
    if (!box.element.open) return;
    const size = changesIn(plan);
    const write = box.attempt(() => commit(plan));
    speak(`${count(size, "sidecar")} to change`);
    box.show(
      [
        report(plan, ["to create", "to update", "to delete", "unchanged"]),
        size ? noUndo() : h("p", "There is nothing to write."),
      ],
      [
        button("Back", choose, { autofocus: !size }),
        size && submit(`Change ${count(size, "sidecar")}`, write, { autofocus: true }),
      ],
    );
  });

  async function commit({ plan }) {
    const result = await during("Writing the sidecars…", () => post("keywords/write", { plan }));
    box.show(
      [
        h("p.done", { role: "status" }, "The keywords are written."),
        report(result, ["created", "updated", "deleted", "unchanged"]),
      ],
      [submit("Done", () => box.close(), { autofocus: true })],
    );
  }

  choose();
}
