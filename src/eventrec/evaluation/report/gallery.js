"use strict";
const PAGE = 60, NONE = "", ALL = null, NEW = "\n";
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const photos = data.rows.map(([path, label, score, likeliest, source]) => ({
  path, score, source, likeliest, said: data.classes[label] ?? NONE,
}));

// Each checked photo's label, by path. The browser keeps them, so a review can take days.
const key = `eventrec-${data.id}`;
let checked = new Map(), kept = true, saved = true;
try { checked = new Map(JSON.parse(localStorage.getItem(key))); } catch { kept = false; }
const labelOf = (photo) => checked.get(photo.path) ?? photo.said;
const nameOf = (label) => (label === ALL ? "All events, doubtful first" : label || "(none)");
const names = () => [...new Set([...data.classes, ...checked.values()])].filter(Boolean);
const number = (n) => n.toLocaleString("en");

let event = photos.some((photo) => labelOf(photo)) ? ALL : NONE, page = 0, listed = [];
const onPage = () => listed.slice(page * PAGE, (page + 1) * PAGE);

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function address(path) {
  const parts = path.split(path.startsWith("/") ? "/" : /[\\/]/).map(encodeURIComponent);
  return `file://${path.startsWith("/") ? "" : "/"}${parts.join("/").replace(/^(\w)%3A/, "$1:")}`;
}

function check(pairs) {
  for (const [photo, label] of pairs) {
    if (label === undefined) checked.delete(photo.path);
    else checked.set(photo.path, label);
  }
  saved = false;
  try { localStorage.setItem(key, JSON.stringify([...checked])); } catch { kept = false; }
  showEvents();
}

function card(photo) {
  const option = (value) => make("option", { value }, nameOf(value));
  const menu = make("select", { ariaLabel: "Event" });
  const tick = make("button", { title: "Confirm, or undo" }, "\u2713");
  const image = make("img", { src: photo.source || address(photo.path), loading: "lazy", alt: "" });
  const figure = make(
    "figure", { title: photo.path },
    make("a", { href: address(photo.path), target: "_blank" }, image),
    make("div", { className: "row" }, menu, tick),
    make("figcaption", { className: "row" },
      make("small", { className: "cut" }, photo.path.split(/[\\/]/).pop()),
      make("small", {}, `${Math.round(100 * photo.score)}%`)),
  );
  const fill = () => {
    const first = new Set([labelOf(photo), ...photo.likeliest.map((n) => data.classes[n]), NONE]);
    const rest = names().filter((name) => !first.has(name));
    menu.replaceChildren(...[...first].map(option), make("hr"), ...rest.map(option),
      make("option", { value: NEW }, "New event\u2026"));
    figure.classList.toggle("checked", checked.has(photo.path));
    tick.ariaPressed = checked.has(photo.path);
  };
  menu.onfocus = () => { if (menu.length !== names().length + 2) fill(); };
  menu.onchange = () => {
    const typed = menu.value === NEW ? prompt("The event's name")?.trim() || null : menu.value;
    const known = names().find((name) => name.toLowerCase() === typed?.toLowerCase());
    if (typed !== null) check([[photo, known ?? typed]]);
    fill();
  };
  tick.onclick = () => { check([[photo, checked.has(photo.path) ? undefined : photo.said]]); fill(); };
  fill();
  return figure;
}

function showEvents() {
  const counts = new Map([[ALL, 0], ...names().map((name) => [name, 0]), [NONE, 0]]);
  for (const label of photos.map(labelOf)) counts.set(label, counts.get(label) + 1);
  counts.set(ALL, photos.length - counts.get(NONE));
  $("events").replaceChildren(...[...counts].filter(([, count]) => count).map(([label, count]) => make(
    "button", { ariaCurrent: label === event, onclick: () => { event = label; list(); } },
    make("span", { className: "cut" }, label === ALL ? "All events" : nameOf(label)), number(count),
  )));
  $("count").textContent = `${number(checked.size)} of ${number(photos.length)} checked`;
}

// A corrected photo stays in its place until another list is chosen.
function list() {
  const words = $("filter").value.toLowerCase();
  listed = photos.filter((photo) => (event === ALL ? labelOf(photo) : labelOf(photo) === event)
    && (!words || photo.path.toLowerCase().includes(words)));
  showEvents();
  turn(0);
}

function turn(to) {
  const pages = Math.max(1, Math.ceil(listed.length / PAGE));
  page = Math.min(to, pages - 1);
  $("title").textContent = `${nameOf(event)}: ${number(listed.length)}`;
  $("page").textContent = `${number(page + 1)} of ${number(pages)}`;
  $("previous").disabled = page === 0;
  $("next").disabled = page === pages - 1;
  $("photos").replaceChildren(...onPage().map(card));
  document.querySelector("main").scrollTop = 0;
}

function save() {
  // The apostrophe keeps a spreadsheet from running a cell; eventrec takes it off again.
  const cell = (text) => `"${text.replace(/^[=+\-@]/, "'$&").replaceAll('"', '""')}"`;
  const rows = photos
    .filter((photo) => checked.has(photo.path) || (photo.said && !$("only").checked))
    .map((photo) => [photo.path, labelOf(photo) || data.background, checked.has(photo.path) ? "yes" : "no"]);
  const lines = rows.map((row) => `${row.map(cell).join(",")}\r\n`);
  const file = new Blob([`\ufeffpath,label,checked\r\n${lines.join("")}`], { type: "text/csv" });
  make("a", { href: URL.createObjectURL(file), download: "labels.csv" }).click();
  saved = true;
}

$("filter").oninput = list;
$("previous").onclick = () => turn(page - 1);
$("next").onclick = () => turn(page + 1);
$("confirm").onclick = () => { check(onPage().map((photo) => [photo, labelOf(photo)])); turn(page + 1); };
$("save").onclick = save;
window.onbeforeunload = (leaving) => { if (!kept && !saved) leaving.preventDefault(); };
list();
