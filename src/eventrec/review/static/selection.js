// The cursor and the selection in a list of ids.

export class Selection {
  ids = [];
  cursor = 0; // an index
  chosen = new Set(); // ids
  #range = null; // while Shift is extending: where it began, and what was chosen before

  reset(ids, cursor = 0) {
    this.ids = ids;
    this.clear();
    this.moveTo(cursor);
  }

  get current() {
    return this.ids[this.cursor];
  }

  /** What an action applies to: the selection, or else the item under the cursor. */
  get targets() {
    return this.chosen.size ? [...this.chosen] : this.ids.slice(this.cursor, this.cursor + 1);
  }

  moveTo(index, extend = false) {
    this.#range = extend ? (this.#range ?? { from: this.cursor, before: this.chosen }) : null;
    this.cursor = Math.max(0, Math.min(index, this.ids.length - 1));
    if (!extend) return;
    const { from, before } = this.#range;
    const range = this.ids.slice(Math.min(from, this.cursor), Math.max(from, this.cursor) + 1);
    this.chosen = new Set([...before, ...range]);
  }

  toggle() {
    this.#range = null;
    if (this.ids.length && !this.chosen.delete(this.current)) this.chosen.add(this.current);
  }

  chooseAll() {
    this.#range = null;
    this.chosen = new Set(this.ids);
  }

  clear() {
    this.#range = null;
    this.chosen = new Set();
  }
}
