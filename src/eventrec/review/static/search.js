// Searching by a sentence, or by a photo that is chosen or dropped on the page.

import { $, iconButton, key } from "./dom.js";
import { icon } from "./icons.js";
import { setUpload } from "./lists.js";
import * as router from "./route.js";

const form = $("#search");
const [input, chooser] = form.querySelectorAll("input");

form.prepend(icon("search"));
form.append(
  key("/"),
  iconButton("Search by a photo", "photo", () => chooser.click()),
);

export function startSearch() {
  input.focus();
  input.select();
}

export function showQuery({ view, text }) {
  input.value = view === "search" ? text : "";
}

function searchBy(file) {
  if (!file) return;
  setUpload(file);
  router.go({ view: "upload", text: file.name, photo: file.lastModified });
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (input.value.trim()) router.go({ view: "search", text: input.value.trim() });
});

chooser.addEventListener("change", () => {
  searchBy(chooser.files[0]);
  chooser.value = "";
});

for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", name === "dragover");
    if (name === "drop") searchBy(event.dataTransfer.files[0]);
  });
}
