// The server's state (events, counts, scan and model), kept fresh by polling.

import { Gone, Refused, get } from "./api.js";
import { folded } from "./format.js";
import { emit, on, oneAtATime, pause } from "./signals.js";

const PATIENCE = 20_000; // a tunnel can hang without failing

export let state = null;

export const refresh = oneAtATime(async () => {
  try {
    state = await get("state", {}, AbortSignal.timeout(PATIENCE));
    emit("state");
  } catch (error) {
    if (!(error instanceof Gone || error instanceof Refused)) throw error;
  }
});

export async function poll() {
  for (;;) {
    await refresh();
    await pause(document.hidden ? 3000 : state?.model.status === "fitting" ? 400 : 1000);
  }
}

/** Call `listener(now, before)` whenever a part of the state changes. `before` starts undefined. */
export function watch(pick, listener) {
  let before;
  on("state", () => {
    const [now, was] = [pick(state), before];
    before = now;
    if (JSON.stringify(now) !== JSON.stringify(was)) listener(now, was);
  });
}

export const eventNames = () => state.events.map((event) => event.name);

export const findEvent = (name) =>
  state.events.find((event) => folded(event.name) === folded(name));
