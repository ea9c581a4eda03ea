// Loading pictures, three at a time. A browser opens six connections, so an answer never waits.

import { Gone, Refused, connection, request } from "./api.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";
import { on } from "./signals.js";

const AT_ONCE = 3;
const KEPT = { thumbnail: 800, large: 12 };

const cache = { thumbnail: new Map(), large: new Map() }; // id → blob URL, least recently used first
const waiting = new Set();
const loading = new Set(); // paths
let planned = false;

/** An element that will show a photo. `done()` is called when it does, or shows why it can't. */
export function picture(id, size = "thumbnail", done = () => {}) {
  const element = h("span.picture", { "data-state": "loading" });
  const job = { id, size, element, done, path: `photos/${id}/${size}` };
  if (cache[size].has(id)) show(job);
  else waiting.add(job);
  plan();
  return element;
}

function plan() {
  if (planned) return;
  planned = true;
  setTimeout(startSome);
}

/** Lower goes first: the large photo on show, then what is on screen, then the rest. */
function rank({ element, size }) {
  const box = element.getBoundingClientRect();
  if (box.width && box.bottom > 0 && box.top < innerHeight && box.right > 0)
    return size === "large" ? 0 : 2;
  return size === "large" ? 1 : 3;
}

function startSome() {
  planned = false;
  for (const job of waiting) if (!job.element.isConnected) waiting.delete(job);
  if (loading.size >= AT_ONCE || connection.gone) return;
  const ranked = [...waiting].map((job) => [rank(job), job]).sort((a, b) => a[0] - b[0]);
  for (const [, job] of ranked) if (loading.size < AT_ONCE && !loading.has(job.path)) load(job);
}

async function load({ id, size, path }) {
  const finish = (how) => {
    for (const job of waiting) if (job.path === path && waiting.delete(job)) how(job);
  };
  loading.add(path);
  try {
    keep(cache[size], id, URL.createObjectURL(await request(path, {}, "blob")), KEPT[size]);
    finish(show);
  } catch (error) {
    if (error instanceof Refused) finish((job) => fail(job, error.status));
    else if (!(error instanceof Gone)) throw error;
  } finally {
    loading.delete(path);
    startSome();
  }
}

function keep(urls, id, url, limit) {
  urls.delete(id);
  urls.set(id, url);
  if (urls.size <= limit) return;
  const [[oldest, itsUrl]] = urls;
  urls.delete(oldest);
  URL.revokeObjectURL(itsUrl);
}

function show(job) {
  const url = cache[job.size].get(job.id);
  keep(cache[job.size], job.id, url, Infinity);
  const onload = () => {
    job.element.dataset.state = "loaded";
    job.done();
  };
  const onerror = () => fail(job);
  job.element.append(
    h("img", { src: url, alt: "", draggable: "false", decoding: "async", onload, onerror }),
  );
}

function fail({ element, done }, status) {
  element.dataset.state = "failed";
  element.replaceChildren(
    icon("missing"),
    h("span", status === 404 ? "File is missing" : "Can't be read"),
  );
  done();
}

on("connection", plan);
