// A scrolling grid that has elements only for the rows near the viewport.

import { h } from "./dom.js";
import { Selection } from "./selection.js";
import { emit } from "./signals.js";

const TALLEST = 8_000_000; // browsers limit an element's height; past this, a pixel scrolls further
const SPARE_ROWS = 2;
const ZOOMS = [0.55, 0.75, 1, 1.4, 2];

/**
 * `kind` says what the tiles are: {width, caption, gap, make(id, loaded), paint(tile, id), near(ids)}.
 * Offsets called `top` are in the whole grid's pixels, which may be more than the scroller's.
 */
export class Grid {
  selection = new Selection();
  seen = new Set(); // ids whose picture has been on screen
  #tiles = new Map(); // index → element
  #canvas = h("div.canvas", { role: "presentation" });
  #zoom = 2;
  #touched = false;

  constructor(element, open) {
    this.element = element;
    this.open = open;
    element.append(this.#canvas);
    element.addEventListener("scroll", () => this.#draw(), { passive: true });
    element.addEventListener(
      "pointerdown",
      (event) => (this.#touched = event.pointerType === "touch"),
    );
    element.addEventListener("click", (event) => this.#click(event));
    new ResizeObserver(() => this.#resize()).observe(element);
  }

  show(kind, ids, { cursor = 0, top = 0 } = {}) {
    this.kind = kind;
    this.seen = new Set();
    this.#tiles.clear();
    this.#canvas.replaceChildren();
    this.selection.reset(ids, cursor);
    this.#layOut(top);
    emit("focus");
  }

  append(ids) {
    const top = this.top;
    this.selection.ids = this.selection.ids.concat(ids);
    this.#layOut(top);
  }

  zoom(step) {
    this.#zoom = Math.max(0, Math.min(this.#zoom + step, ZOOMS.length - 1));
    this.#resize();
  }

  get top() {
    return this.element.scrollTop * this.scale || 0;
  }

  get pageSize() {
    return this.columns * Math.max(1, Math.floor(this.height / this.rowHeight));
  }

  /** Whether most of a tile is in the viewport. */
  inView(index, top = this.top) {
    const middle = this.#topOf(index) + this.rowHeight / 2 - top;
    return middle > 0 && middle < this.height;
  }

  moveTo(index, extend = false) {
    this.selection.moveTo(index, extend);
    const top = this.#topOf(this.selection.cursor);
    const lowest = top + this.rowHeight + this.kind.gap - this.height;
    this.#scrollTo(Math.min(Math.max(this.top, lowest), top - this.kind.gap));
    this.select(() => {});
  }

  /** Change the selection, and show the change. */
  select(change) {
    change(this.selection);
    this.#draw();
    emit("focus");
  }

  repaint() {
    for (const [index, tile] of this.#tiles) this.kind.paint(tile, this.selection.ids[index]);
  }

  #topOf(index) {
    return this.kind.gap + Math.floor(index / this.columns) * this.rowHeight;
  }

  #scrollTo(top) {
    if (Math.abs(top - this.top) >= 1) this.element.scrollTop = top / this.scale;
  }

  /** Keep the same photos at the top when the number of columns changes. */
  #resize() {
    if (!this.kind) return;
    const [rows, columns] = [this.top / this.rowHeight || 0, this.columns];
    this.#measure();
    const row =
      columns === this.columns ? rows : Math.floor((Math.round(rows) * columns) / this.columns);
    this.#layOut(row * this.rowHeight || 0);
  }

  #measure() {
    const { width, caption, gap } = this.kind;
    const room = Math.max(this.#canvas.clientWidth, 100) + gap;
    const narrow = room < 600 ? 0.8 : 1;
    this.columns = Math.max(1, Math.round(room / (width * narrow * ZOOMS[this.#zoom])));
    this.columnWidth = room / this.columns;
    this.rowHeight = Math.round(0.75 * (this.columnWidth - gap)) + caption + gap;
    this.height = this.element.clientHeight;
  }

  #layOut(top) {
    this.#measure();
    const whole =
      Math.ceil(this.selection.ids.length / this.columns) * this.rowHeight + this.kind.gap;
    this.scale = whole > TALLEST ? (whole - this.height) / (TALLEST - this.height) : 1;
    this.#canvas.style.height = `${Math.min(whole, TALLEST)}px`;
    this.#canvas.style.setProperty("--width", `${this.columnWidth - this.kind.gap}px`);
    this.#canvas.style.setProperty("--height", `${this.rowHeight - this.kind.gap}px`);
    this.#scrollTo(top);
    this.#draw();
  }

  #draw() {
    if (!this.kind || !this.height) return;
    const { ids, cursor, chosen } = this.selection;
    const top = this.top;
    const shift = top - this.element.scrollTop;
    const first = Math.max(0, Math.floor(top / this.rowHeight) - SPARE_ROWS) * this.columns;
    const lastRow = Math.ceil((top + this.height) / this.rowHeight) + SPARE_ROWS;
    const end = Math.min(ids.length, lastRow * this.columns);
    for (const [index, tile] of this.#tiles) {
      if ((index < first || index >= end) && this.#tiles.delete(index)) tile.remove();
    }
    for (let index = first; index < end; index++) {
      const tile = this.#tiles.get(index) ?? this.#add(index);
      tile.style.left = `${(index % this.columns) * this.columnWidth}px`;
      tile.style.top = `${this.#topOf(index) - shift}px`;
      tile.classList.toggle("cursor", index === cursor);
      tile.ariaSelected = chosen.has(ids[index]);
      tile.ariaSetSize = ids.length;
      if (tile.loaded && this.inView(index, top)) this.seen.add(ids[index]);
    }
    this.element.classList.toggle("choosing", chosen.size > 0);
    if (this.#tiles.has(cursor))
      this.element.setAttribute("aria-activedescendant", `tile-${cursor}`);
    else this.element.removeAttribute("aria-activedescendant");
    this.kind.near(ids.slice(first, end));
  }

  #add(index) {
    const id = this.selection.ids[index];
    const tile = this.kind.make(id, () => {
      tile.loaded = true;
      if (tile.isConnected && this.inView(index)) this.seen.add(id);
    });
    Object.assign(tile, { id: `tile-${index}`, role: "option", ariaPosInSet: index + 1, index });
    tile.dataset.id = id;
    this.kind.paint(tile, id);
    this.#canvas.insertBefore(tile, this.#tiles.get(index + 1) ?? this.#after(index));
    this.#tiles.set(index, tile);
    return tile;
  }

  /** The first tile past an index, so that elements stay in reading order. */
  #after(index) {
    return [...this.#canvas.children].find((tile) => tile.index > index) ?? null;
  }

  #click(event) {
    const tile = event.target.closest(".tile");
    if (!tile) return;
    const tapped = this.#touched;
    const ticked = event.target.closest(".tick") || event.ctrlKey || event.metaKey;
    const toggles = !event.shiftKey && (ticked || (tapped && this.selection.chosen.size > 0));
    this.select((selection) => {
      if (!toggles && !event.shiftKey) selection.clear();
      selection.moveTo(tile.index, event.shiftKey);
      if (toggles) selection.toggle();
    });
    if (!toggles && !event.shiftKey && (tapped || event.detail === 2)) this.open();
  }
}
