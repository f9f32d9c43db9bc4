// Shows films side by side, with pause, step and scrub. A frame is one of clearway.evaluate.frames.

import { element, number, onKeys, report, table, words } from "./common.js";
import { paint } from "./paint.js";

const SYMBOL = 22;  // pixels across

export class Film {
  /** With `fetchFrom(step)`, `frames` need only be the first few, and more are fetched as they are shown. */
  constructor(title, frames, fetchFrom = null) {
    Object.assign(this, { title, frames, fetchFrom, last: fetchFrom ? frames[0].last_step : frames.length - 1 });
  }

  static async fetched(title, fetchFrom) {
    return new Film(title, await fetchFrom(0), fetchFrom);
  }

  async frame(place) {
    place = Math.min(place, this.last);
    if (!this.frames[place]) for (const frame of await this.fetchFrom(place)) this.frames[frame.step] = frame;
    return this.frames[place];
  }

  /** Make this frame the last. */
  endWith(frame) {
    this.frames.length = this.last = frame.step;
    this.frames.push(frame);
  }
}

function figures(title, values, meanings = {}) {
  const rows = Object.entries(values).map(([name, value]) => [[words(name), element("small", {}, meanings[name] ?? "")], number(value)]);
  return [element("h2", {}, title), table(null, rows)];
}

function keyEntry([meaning, shapes]) {
  const canvas = element("canvas");
  paint(canvas, shapes, [-SYMBOL / 2, -SYMBOL / 2, SYMBOL, SYMBOL], SYMBOL);
  return element("span", {}, canvas, meaning);
}

/** One film's picture, words and figures. */
class Screen {
  constructor(film, task, extra) {
    this.task = task;
    this.canvas = element("canvas", { role: "img" });
    for (const part of ["status", "ending", "score", "terms"]) this[part] = element("div", { className: part });
    this.ending.role = "status";
    const key = element("div", { className: "key" }, ...Object.entries(film.frames[0].key).map(keyEntry));
    this.node = element("div", { className: "screen card" },
      element("h2", { className: "caption" }, film.title),
      element("div", { className: "picture" }, this.canvas, this.status),
      element("div", { className: "readout" }, this.ending, ...extra, key, this.score, this.terms));
    new ResizeObserver(() => requestAnimationFrame(() => this.repaint())).observe(this.node);
  }

  show(frame) {
    this.frame = frame;
    const reward = Object.values(frame.terms).reduce((sum, term) => sum + term);
    this.canvas.ariaLabel = `The episode at step ${frame.step}`;
    this.status.textContent = frame.status;
    this.ending.textContent = frame.ending;
    this.ending.classList.toggle("failed", frame.ending.startsWith("Failed"));
    this.score.replaceChildren(...figures("Score so far", frame.score, this.task.meanings));
    this.terms.replaceChildren(...figures("Reward this step", { ...frame.terms, reward }, this.task.term_meanings));
    this.repaint();
  }

  /** `marked` is the aircraft or junction that has a ring around it. */
  repaint(marked = this.marked) {
    this.marked = marked;
    if (!this.frame) return;
    const place = this.frame.places[marked];
    const ring = place ? [["circle", [...place, 20], "#2563eb", 2, false]] : [];
    paint(this.canvas, [...this.frame.shapes, ...ring], this.frame.view);
  }

  /** The aircraft or junction that is nearest to a click. */
  nearest({ offsetX, offsetY }) {
    const [left, top, width] = this.frame.view, scale = width / this.canvas.clientWidth;
    const distances = this.frame.places.map(([x, y]) => Math.hypot(x - left - offsetX * scale, y - top - offsetY * scale));
    return distances.indexOf(Math.min(...distances));
  }
}

export class Player {
  constructor(stage, { closable = false, showsReward = true } = {}) {
    Object.assign(this, { stage, showsReward });
    this.toggle = element("button", { title: "Key: P", onclick: () => this.playOrPause() }, "Play");
    this.slider = element("input", { type: "range", min: 0, ariaLabel: "Step", oninput: () => this.seek(+this.slider.value) });
    this.speed = element("select", { ariaLabel: "Speed", onchange: () => this.playing && this.play() },
      ...[2, 5, 15, 40].map((rate) => new Option(`${rate} steps/s`, rate, false, rate === 5)));
    this.counter = element("output");
    const button = (label, title, onclick) => element("button", { title, onclick }, label);
    const back = () => this.seek(this.step - 1), forward = () => this.seek(this.step + 1);
    this.transport = element("div", { className: "transport" }, this.toggle, button("Back", "Key: ←", back), button("Step", "Key: →", forward),
      this.slider, this.counter, this.speed, ...(closable ? [button("Close", "", () => this.close())] : []));
    onKeys(this.transport, { p: () => this.playOrPause(), ArrowLeft: back, ArrowRight: forward });
    addEventListener("hashchange", () => this.pause());
  }

  /** `task` explains the figures, if it is given. `extra` goes above them. */
  load(films, task = {}, extra = []) {
    this.stopTimer();
    this.films = films;
    this.screens = films.map((film) => new Screen(film, films.length > 1 ? {} : task, extra));
    for (const screen of this.screens) screen.terms.hidden = !this.showsReward;
    const className = films.length > 1 ? "screens several" : "screens";
    this.stage.replaceChildren(this.transport, element("div", { className }, ...this.screens.map((screen) => screen.node)));
    return this.show(0);
  }

  close() {
    this.stopTimer();
    this.films = null;
    this.stage.replaceChildren();
  }

  get last() {
    return Math.max(...this.films.map((film) => film.last));
  }

  get playing() {
    return Boolean(this.timer);
  }

  play() {
    this.stopTimer();
    const advance = () => (this.step < this.last ? this.show(this.step + 1) : this.pause());
    this.timer = setInterval(() => this.shown === this.step && advance(), 1000 / this.speed.value);
    this.toggle.textContent = "Pause";
    return this.show(this.step === this.last ? 0 : this.step);
  }

  pause() {
    if (this.films) this.seek(this.step);
  }

  playOrPause() {
    if (this.playing) this.pause();
    else this.play();
  }

  seek(step) {
    this.stopTimer();
    return this.show(Math.min(Math.max(step, 0), this.last));
  }

  stopTimer() {
    this.timer = clearInterval(this.timer);
    this.toggle.textContent = "Play";
  }

  async show(step) {
    const { films } = this;
    this.step = step;
    Object.assign(this.slider, { max: this.last, value: step });
    const frames = await Promise.all(films.map((film) => film.frame(step))).catch((error) => {
      this.stopTimer();
      report(error);
    });
    if (!frames || films !== this.films || step !== this.step) return;
    this.shown = step;
    this.counter.value = `step ${Math.max(...frames.map((frame) => frame.step))} of ${frames[0].horizon}`;
    frames.forEach((frame, k) => this.screens[k].show(frame));
    this.onshow?.(frames[0]);
  }
}
