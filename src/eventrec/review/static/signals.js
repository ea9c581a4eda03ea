// How modules tell each other that something happened.
//
//   state       the server's state was read
//   connection  the server went away, or came back
//   details     what tiles should show has changed
//   focus       the page, the current photo or the selection has changed
//   undone      an action was undone or redone

const target = new EventTarget();

export function on(name, listener) {
  target.addEventListener(name, (event) => listener(event.detail));
}

export function emit(name, detail) {
  target.dispatchEvent(new CustomEvent(name, { detail }));
}

export const next = (name) =>
  new Promise((done) => target.addEventListener(name, done, { once: true }));

export const pause = (ms) => new Promise((done) => setTimeout(done, ms));

/** Wrap an async job so that it never overlaps itself: calls made meanwhile share one later run. */
export function oneAtATime(job, rest = 0) {
  let last = Promise.resolve();
  let waiting = null;
  return () => {
    if (waiting) return waiting;
    const run = last.then(() => {
      waiting = null;
      return job();
    });
    last = run.catch(() => {}).then(() => rest && pause(rest));
    return (waiting = run);
  };
}
