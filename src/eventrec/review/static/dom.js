// Making elements. Strings always become text, never markup.

import { icon } from "./icons.js";

export const $ = (selector) => document.querySelector(selector);

const present = (children) => children.flat(Infinity).filter(Boolean);

/** h("a.link.quiet", {href, onclick}, "text", child). Attributes are optional; falsy children are skipped. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
}

/** Fill an element only if `data` has changed, so that polling disturbs neither focus nor a click. */
export function fillFor(element, data, make) {
  const signature = JSON.stringify(data);
  if (element.filledFor === signature) return;
  element.filledFor = signature;
  fill(element, make());
}

export const key = (name) => h("kbd", { "aria-hidden": "true" }, name);

export function button(label, onclick, { look = "plain", symbol, shortcut, ...attributes } = {}) {
  const parts = [symbol && icon(symbol), h("span", label), shortcut && key(shortcut)];
  return h(`button.${look}`, { type: "button", onclick, ...attributes }, parts);
}

export function iconButton(label, symbol, onclick, attributes = {}) {
  const named = { type: "button", "aria-label": label, title: label };
  return h("button.round", { ...named, onclick, ...attributes }, icon(symbol));
}

/** A thin bar that is `share` (0 to 1) full. It always stands beside the figure in words. */
export function meter(share) {
  const level = h("span");
  level.style.width = `${100 * (share || 0)}%`;
  return h("span.meter", { "aria-hidden": "true" }, level);
}

/** What stands in for a page's content while it is empty or loading. */
export function notice(symbol, title, text, ...buttons) {
  const sign = symbol === "wait" ? h("span.spinner") : icon(symbol);
  return [h("div.sign", sign), h("h2", title), text && h("p", text), buttons];
}

export function download(name, href) {
  h("a", { href, download: name }).click();
}
