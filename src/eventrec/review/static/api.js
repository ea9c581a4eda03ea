// Requests to the server, and the queue that keeps changes in order.

import { emit, next, pause } from "./signals.js";

/** The server understood, and said no. The message is a sentence for the person. */
export class Refused extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export class Gone extends Error {
  constructor(message = "The server isn't answering.") {
    super(message);
  }
}

/** `unsaved` has the changes that the server has yet to acknowledge. */
export const connection = { gone: false, unsaved: new Set() };

function setGone(gone) {
  if (connection.gone === gone) return;
  connection.gone = gone;
  emit("connection");
}

/** Fetch, and read the body as "json" or "blob". While the server is not ready, ask again. */
export async function request(path, options = {}, read = "json") {
  for (let wait = 100; ; wait = Math.min(1.5 * wait, 600)) {
    let response, body;
    try {
      response = await fetch(path, options);
      body = await (response.ok ? response[read]() : response.json().catch(() => ({})));
    } catch (error) {
      if (error.name === "AbortError" && options.signal?.aborted) throw error;
    }
    if (body === undefined || response.status === 403) {
      setGone(true);
      throw new Gone();
    }
    if (path === "api/state") setGone(false);
    if (response.ok) return body;
    if (response.status !== 503) {
      throw new Refused(body.error ?? `The server failed (${response.status}).`, response.status);
    }
    await pause(wait);
  }
}

export function query(parameters) {
  return new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)).toString();
}

export function get(name, parameters = {}, signal) {
  const text = query(parameters);
  return request(`api/${name}${text && "?"}${text}`, { signal });
}

export function post(name, body = {}, signal) {
  const headers = { "Content-Type": "application/json" };
  return request(`api/${name}`, { method: "POST", headers, body: JSON.stringify(body), signal });
}

/** Run a job. If the server goes away, run it again when it is back, as after a dropped tunnel. */
export async function patiently(job) {
  for (;;) {
    try {
      return await job();
    } catch (error) {
      if (!(error instanceof Gone)) throw error;
      if (connection.gone) await next("connection");
    }
  }
}

let lastChange = Promise.resolve();

export const allSaved = () => (connection.gone ? Promise.reject(new Gone()) : lastChange);

/** Run a job that changes the library, after all those before it. */
export function inOrder(description, job) {
  if (connection.gone) return Promise.reject(new Gone("Not saved: the server isn't answering."));
  const change = { description };
  connection.unsaved.add(change);
  const result = lastChange
    .then(() => patiently(job))
    .finally(() => connection.unsaved.delete(change));
  lastChange = result.catch(() => {});
  return result;
}
