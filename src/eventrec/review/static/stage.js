// One photo, shown large. It can be answered only after it has been visible for a moment.

import { fill, h } from "./dom.js";
import { picture } from "./pictures.js";

const GLANCE = 200; // ms
const SWIPE = 60; // px

export class Stage {
  element = h("div.stage", { role: "img", "aria-label": "Photo" });
  #ahead = h("div", { hidden: true });
  #showing = null;

  /** `step(±1)` is called on a swipe. */
  constructor(step) {
    let start = 0;
    this.element.addEventListener("pointerdown", (event) => (start = event.clientX));
    this.element.addEventListener("pointerup", (event) => {
      const moved = event.clientX - start;
      if (event.pointerType === "touch" && Math.abs(moved) > SWIPE) step(-Math.sign(moved));
    });
  }

  get id() {
    return this.#showing?.id;
  }

  get ready() {
    return Boolean(this.#showing?.ready);
  }

  show(id) {
    if (id === this.id) return;
    const showing = (this.#showing = id === undefined ? null : { id });
    this.element.ariaBusy = true;
    const glanced = () => {
      showing.ready = true;
      if (showing === this.#showing) this.element.ariaBusy = false;
    };
    // The thumbnail stands in until the large picture covers it.
    const layers = showing && [
      picture(id),
      picture(id, "large", () => setTimeout(glanced, GLANCE)),
    ];
    fill(this.element, layers, this.#ahead);
  }

  preload(ids) {
    fill(
      this.#ahead,
      ids.map((id) => picture(id, "large")),
    );
  }
}
