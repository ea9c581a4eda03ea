// The view, kept in the address's hash so that Back and reload work: #view=event&event=parade

import { query } from "./api.js";

export const current = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** The link to a view. "Unchecked only" stays on from one view to the next. */
export const link = (route) => `#${query({ unchecked: current().unchecked, ...route })}`;

export function go(route, { replace = false, state = null } = {}) {
  const hash = link(route);
  if (hash !== location.hash) history[replace ? "replaceState" : "pushState"](state, "", hash);
  dispatchEvent(new Event("hashchange"));
}

/** Whether two routes lead to the same place, however it is filtered and whichever photo is open. */
export function samePlace(a, b) {
  return ["view", "event", "month", "photo", "text"].every((name) => `${a[name]}` === `${b[name]}`);
}
