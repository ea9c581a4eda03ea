const BATCH = 120;
const shot = ([path, truth, said, trueScore, saidScore, filedAs, thumbnail]) => (
  { path, truth, said, trueScore, saidScore, filedAs, thumbnail: data.thumbnails[thumbnail] });
const mistakes = data.mistakes.map(shot);
const nothing = () => make("p", {}, "No photos.");
const pairName = (truth, said) => `${data.names[truth]} \u2192 ${data.names[said]}`;

function card({ path, truth, said, trueScore, saidScore, filedAs, thumbnail }) {
  const lines = truth === said ? [line(data.names[said], percent(saidScore), "label good")] : [
    line(`Got ${data.names[said]}`, said === NONE ? "" : percent(saidScore), "label bad"),
    line(`True: ${data.names[truth]}`, percent(trueScore)),
  ];
  if (filedAs) lines.push(line(`Filed as ${filedAs}`, ""));
  const caption = make("figcaption", {}, ...lines, fileName(path));
  return thumbnail ? make("figure", {}, picture(thumbnail), caption) : make("figure", { className: "bare" }, caption);
}

// Long lists grow on request, so that opening one takes no time.
function growing(items, draw, className, first = BATCH) {
  const list = make("div", { className }), more = make("button", { className: "more" });
  const add = (count) => {
    list.append(...items.slice(list.children.length, list.children.length + count).map(draw));
    const left = items.length - list.children.length;
    Object.assign(more, { hidden: !left, textContent: `Show more (${number(left)} left)` });
  };
  more.onclick = () => add(BATCH);
  add(first);
  return [list, more];
}

function cards(shots) {
  if (!shots.length) return [nothing()];
  const pictured = shots.filter((s) => s.thumbnail), bare = shots.filter((s) => !s.thumbnail);
  const parts = pictured.length ? growing(pictured, card, "grid") : [];
  if (bare.length) {
    parts.push(make("p", { className: "aside" }, `${number(bare.length)} with no thumbnail in this page:`));
    parts.push(...growing(bare, card, "grid"));
  }
  return parts;
}

function show(heading, lists) {
  $("heading").textContent = heading;
  $("lists").replaceChildren(...lists.map(([title, shots]) => make(
    "section", {}, make("h3", {}, `${title}: ${number(shots.length)}`), ...cards(shots))));
  $("mistakes").showModal();
  $("lists").scrollTop = 0;
}

function openClass(k) {
  const [missed, given] = k === NONE
    ? ["Photos of no event that got a label", "Photos of an event that got no label"]
    : ["Its photos that got another label or none", "Other photos that got this label"];
  show(data.names[k], [
    [missed, mistakes.filter((mistake) => mistake.truth === k)],
    [given, mistakes.filter((mistake) => mistake.said === k)],
  ]);
}

const ofPair = new Map([...data.pairs, ...data.pairsWithNone].map((pair) => [String(pair), []]));
for (const mistake of mistakes) ofPair.get(String([mistake.truth, mistake.said])).push(mistake);

function pairButton(pair) {
  const shots = ofPair.get(String(pair)), name = pairName(...pair);
  const examples = shots.filter((s) => s.thumbnail).slice(0, 3).map((s) => picture(s.thumbnail));
  return make("button", { onclick: () => show(name, [["Photos", shots]]) },
    make("span", { className: "name" }, name), make("b", {}, number(shots.length)),
    make("span", { className: "examples" }, ...examples));
}

const pairList = (pairs) => (pairs.length ? growing(pairs, pairButton, "pairs", data.shownPairs) : [nothing()]);
$("pairs").append(...pairList(data.pairs));
$("pairs-with-none").append(...pairList(data.pairsWithNone));
$("hits").append(...cards(data.hits.map(shot)));
$("surest").append(...cards(mistakes.slice(0, data.shown)));
for (const row of $("classes").tBodies[0].rows) row.onclick = () => openClass(Number(row.dataset.class));
$("mistakes").onclick = ({ target }) => { if (target === $("mistakes")) target.close(); };  // the backdrop
