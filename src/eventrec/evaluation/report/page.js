"use strict";
const NONE = -1;
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const number = (n) => n.toLocaleString("en");
const percent = (score) => `${Math.round(100 * score)}%`;

// Strings among the children become text, never markup.
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function picture(src) {
  const blank = () => make("div", { className: "picture" }, "No picture");
  if (!src) return blank();
  const image = make("img", { className: "picture", alt: "", loading: "lazy", src });
  image.onerror = () => image.replaceWith(blank());
  return image;
}

// A name, cut short if need be, with a figure at the right.
function line(name, figure, className = "") {
  return make("div", { className: `line ${className}` },
    make("span", { className: "cut", title: name }, name), make("span", {}, figure));
}

function fileName(path) {
  return make("small", { className: "file", title: path }, path.split(/[\\/]/).pop());
}
