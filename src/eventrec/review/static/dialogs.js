// Modal dialogs, on the native element, which traps focus and closes on Esc.

import { button, fill, h, iconButton } from "./dom.js";
import { isExpected } from "./messages.js";

/** → {element, show(content, buttons), close(value), closed: a promise of that value, attempt(job)} */
export function dialog(title, look = "narrow") {
  let result;
  const body = h("div.body");
  const problem = h("p.problem", { role: "alert" });
  const foot = h("div.buttons");
  const close = (value) => {
    result = value;
    element.close();
  };
  const head = h(
    "div.head",
    h("h2", title),
    iconButton("Close", "cross", () => close()),
  );
  // Enter in a field presses the submit button, whose own handler does the work.
  const form = h(
    "form",
    { onsubmit: (event) => event.preventDefault() },
    head,
    body,
    problem,
    foot,
  );
  const element = h(`dialog.${look}`, { "aria-label": title }, form);
  const closed = new Promise((done) => {
    element.addEventListener("close", () => {
      element.remove();
      done(result);
    });
  });
  let busy = false;
  return {
    element,
    close,
    closed,
    show(content, buttons = []) {
      fill(body, content);
      fill(foot, buttons);
      if (!element.isConnected) document.body.appendChild(element).showModal();
      element.querySelector("[autofocus]")?.focus();
    },
    /** Wrap a handler so that it runs one at a time, and the server's refusal shows in the dialog. */
    attempt: (job) => async () => {
      if (busy) return;
      busy = true;
      fill(problem);
      try {
        await job();
      } catch (error) {
        if (!isExpected(error) || !element.open) throw error;
        fill(problem, error.message);
      } finally {
        busy = false;
      }
    },
  };
}

export const submit = (label, onclick, more) =>
  button(label, onclick, { look: "primary", type: "submit", ...more });

export const cancel = (box) => button("Cancel", () => box.close());

export function field(label, control, hint) {
  return h("div.field", h("label", h("b", label), control), hint && h("small", hint));
}

export function confirm(title, text, verb) {
  const box = dialog(title);
  box.show(h("p", text), [cancel(box), submit(verb, () => box.close(true), { autofocus: true })]);
  return box.closed;
}
