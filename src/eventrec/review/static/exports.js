// Taking things out: the answers, the paths of photos, and the model.

import { post, request } from "./api.js";
import * as browse from "./browse.js";
import { dialog } from "./dialogs.js";
import { button, download, fill, h } from "./dom.js";
import { count } from "./format.js";

function save(name, blob) {
  const url = URL.createObjectURL(blob);
  download(name, url);
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

export function showExports() {
  const box = dialog("Export");
  const { chosen, ids: all } = browse.grid.selection;
  const ids = browse.element.hidden ? [] : chosen.size ? [...chosen] : all;
  const noun = browse.showsOccasions() ? "occasion" : "photo";
  const which = `The ${count(ids.length, noun)} ${chosen.size ? "that you selected" : "in this list"}, as a text file.`;
  const modelNote = h("small", { role: "status" }, "As it stands now, for predict and tag.");

  async function answers() {
    save("answers.csv", await request("api/answers.csv", {}, "blob"));
  }

  async function paths() {
    const found = await post("paths", { [`${noun}s`]: ids });
    save(
      "paths.txt",
      new Blob(
        found.paths.map((path) => `${path}\n`),
        { type: "text/plain" },
      ),
    );
  }

  async function model() {
    const { folder } = await post("model");
    fill(modelNote, "Saved in ", h("code", folder));
  }

  const row = (title, note, verb, job, disabled) =>
    h(
      "li",
      h("div", h("b", title), note),
      button(verb, box.attempt(job), { disabled, "aria-label": `${verb} ${title.toLowerCase()}` }),
    );

  box.show(
    h(
      "ul.rows",
      row(
        "Answers",
        h("small", "Every answer, as a CSV file that labels import restores."),
        "Download",
        answers,
      ),
      row(
        "Paths",
        h("small", ids.length ? which : "Open a list of photos first."),
        "Download",
        paths,
        !ids.length,
      ),
      row("Model", modelNote, "Save", model),
    ),
  );
}
