// What a tab of the dashboard keeps through a reload, for this browser tab alone.

export const remember = (name, value) => sessionStorage.setItem(name, JSON.stringify(value));
export const recall = (name) => JSON.parse(sessionStorage.getItem(name));

// A page clears this mark as it goes. So one that finds it set has a copy of the storage of a page that is still open.
export const isDuplicate = Boolean(recall("open"));
addEventListener("pagehide", () => remember("open", false));
addEventListener("pageshow", () => remember("open", true));
remember("open", true);

/** The one state of a tab. It is read as `now`, and changed only by `update`, which saves it and draws it. */
export class State {
  /** `draw` is given the state, and must be able to make the page from that alone. */
  constructor(name, initial, draw) {
    Object.assign(this, { name, draw, now: { ...initial, ...recall(name) } });
  }

  update(changes = {}) {
    this.now = { ...this.now, ...changes };
    this.draw(this.now);
    remember(this.name, this.now);
  }
}
