// Showing the page that the address names.

import * as browse from "./browse.js";
import * as discover from "./discover.js";
import { $ } from "./dom.js";
import * as large from "./large.js";
import { LISTS } from "./lists.js";
import * as router from "./route.js";
import { showQuery } from "./search.js";
import { markCurrent } from "./sidebar.js";
import { emit } from "./signals.js";
import { state } from "./store.js";
import * as teach from "./teach.js";

const PAGES = { browse, teach, discover };

/** What has the keyboard: "browse", "large", "teach" or "discover". */
export let mode;

/** Its module. Each has focus(); those with photos also have move(key), target() and currentPhoto(). */
export const page = () => (mode === "large" ? large : PAGES[mode]);

function setMode(name) {
  mode = document.body.dataset.mode = name;
  if (name !== "large") large.hide();
  for (const covered of ["#sidebar", "#top", "main"]) $(covered).inert = name === "large";
  page().focus();
  emit("focus");
}

export async function showRoute() {
  const route = router.current();
  const name = Object.hasOwn(LISTS, route.view) ? "browse" : route.view;
  if (!Object.hasOwn(PAGES, name)) {
    return router.go({ view: state.events.length ? "all" : "discover" }, { replace: true });
  }
  for (const other of Object.values(PAGES)) if (other !== PAGES[name]) other.leave();
  for (const other of Object.values(PAGES)) other.element.hidden = other !== PAGES[name];
  markCurrent();
  showQuery(route);
  setMode(name);
  const hash = location.hash;
  await PAGES[name].enter(route);
  if (name !== "browse" || !route.open || hash !== location.hash) return;
  if (large.open(Number(route.open))) setMode("large");
}
