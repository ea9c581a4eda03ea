const PAGE = 60, ALL = -2;
const photos = data.rows.map(([path, label, event, score, source]) => ({ path, label, event, score, source }));
const nameOf = (label) => (label === ALL ? "All events" : data.events[label] ?? "(none)");
let chosen = photos.some((photo) => photo.label !== NONE) ? ALL : NONE, page = 0, listed = [];

function card({ path, label, event, score, source }) {
  const address = source ?? [data.folder, ...path.split("/").map(encodeURIComponent)].join("/");
  const figure = data.raw ? score.toFixed(3) : percent(score);
  const lines = label === event
    ? [line(nameOf(label), figure, "label")]
    : [line(nameOf(label), "", "label"), line(`Nearest: ${nameOf(event)}`, figure)];
  return make("figure", {}, picture(address), make("figcaption", {}, ...lines, fileName(path)));
}

const buttons = new Map();
for (const label of [ALL, ...data.events.keys(), NONE]) {
  buttons.set(label, make("button", { onclick: () => { chosen = label; list(); } }));
}
$("events").append(...buttons.values());

function list() {
  const words = $("filter").value.trim().toLowerCase();
  const found = photos.filter((photo) => photo.path.toLowerCase().includes(words));
  const counts = new Map();
  for (const { label } of found) counts.set(label, (counts.get(label) ?? 0) + 1);
  counts.set(ALL, found.length - (counts.get(NONE) ?? 0));
  for (const [label, button] of buttons) {
    button.replaceChildren(line(nameOf(label), number(counts.get(label) ?? 0)));
    button.ariaCurrent = label === chosen;
    button.hidden = !counts.get(label) && label !== chosen;
  }
  listed = found.filter(({ label }) => (chosen === ALL ? label !== NONE : label === chosen));
  turn(0);
}

function turn(to) {
  const pages = Math.max(1, Math.ceil(listed.length / PAGE));
  page = to;
  $("title").textContent = `${nameOf(chosen)}: ${number(listed.length)}`;
  $("page").textContent = `${number(page + 1)} of ${number(pages)}`;
  $("previous").disabled = page === 0;
  $("next").disabled = page === pages - 1;
  $("photos").replaceChildren(...listed.slice(page * PAGE, (page + 1) * PAGE).map(card));
  $("empty").hidden = listed.length > 0;
  document.querySelector("main").scrollTop = 0;
}

$("filter").oninput = list;
$("previous").onclick = () => turn(page - 1);
$("next").onclick = () => turn(page + 1);
list();
