// Shows films side by side, with pause, step and scrub. A frame is one of clearway.evaluate.frames.

import { api, element, number, onKeys, report, table, words } from "./common.js";
import { paint } from "./paint.js";

const SYMBOL = 22;  // pixels across

export class Film {
  /**
   * With `fetchFrom(query)`, `frames` need only be the first few, and more are fetched as they are shown.
   * The query has their `first_step`, and `close_up` if a junction is shown large.
   */
  constructor(title, frames, fetchFrom = null) {
    Object.assign(this, { title, frames, fetchFrom, last: fetchFrom ? frames[0].last_step : frames.length - 1 });
    this.closeUp = frames[0].close_up?.place;
  }

  static async fetched(title, fetchFrom, query = {}) {
    return new Film(title, await fetchFrom({ first_step: 0, ...query }), fetchFrom);
  }

  /** The part of a query that asks for the chosen close-up. */
  get view() {
    return this.closeUp === undefined ? {} : { close_up: this.closeUp };
  }

  async frame(step) {
    step = Math.min(step, this.last);
    const kept = this.frames[step];
    if (kept && kept.close_up?.place === this.closeUp) return kept;
    const { frames } = this, fetched = await this.fetchFrom({ first_step: step, ...this.view });
    for (const frame of fetched) frames[frame.step] = frame;
    return fetched[0];
  }

  /** Make this frame the last. The list is a new one, so that frames still on their way do not get into it. */
  endWith(frame) {
    this.frames = this.frames.slice(0, frame.step);
    this.frames[(this.last = frame.step)] = frame;
  }
}

/** The `fetchFrom` of a film of a stored episode. */
export const storedFrames = (id) => (query) => api(`episodes/${id}/frames?${new URLSearchParams(query)}`);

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
  /** `onchoose` is given the number of the aircraft or junction that is clicked, or nothing for a close-up. */
  constructor(film, task, extra, onchoose) {
    this.task = task;
    this.canvas = element("canvas", { role: "img", onclick: (event) => this.frame.places.length && onchoose(this.nearest(event)) });
    this.closeUp = element("canvas", { role: "img", className: "close-up", ariaLabel: "The chosen junction", onclick: () => onchoose() });
    for (const part of ["status", "ending", "score", "terms"]) this[part] = element("div", { className: part });
    this.ending.role = "status";
    this.hint = element("p", { className: "hint" }, "Click a junction to see it large, and click that to go back.");
    const key = element("div", { className: "key" }, ...Object.entries(film.frames[0].key).map(keyEntry));
    this.node = element("div", { className: "screen card" },
      element("h2", { className: "caption" }, film.title),
      element("div", { className: "picture" }, this.canvas, this.status, this.hint),
      element("div", { className: "readout" }, this.ending, ...extra, key, this.score, this.terms));
    new ResizeObserver(() => requestAnimationFrame(() => this.repaint())).observe(this.node);
  }

  show(frame) {
    this.frame = frame;
    const reward = Object.values(frame.terms).reduce((sum, term) => sum + term);
    this.canvas.ariaLabel = `The episode at step ${frame.step}`;
    this.status.textContent = frame.status;
    if (frame.close_up) this.canvas.before(this.closeUp);
    else this.closeUp.remove();
    this.ending.textContent = frame.ending;
    this.ending.classList.toggle("failed", frame.ending.startsWith("Failed"));
    this.score.replaceChildren(...figures("Score so far", frame.score, this.task.meanings));
    this.terms.replaceChildren(...figures("Reward this step", { ...frame.terms, reward }, this.task.term_meanings));
    this.repaint();
  }

  /** `marked` is the aircraft or junction that has a ring around it, unless one is shown large. */
  repaint(marked = this.marked) {
    this.marked = marked;
    if (!this.frame) return;
    const { places, shapes, view, close_up } = this.frame, place = places[close_up?.place ?? marked];
    const ring = place ? [["circle", [...place, close_up ? 34 : 20], "#2563eb", close_up ? 6 : 2, false]] : [];
    paint(this.canvas, [...(close_up ? shapes.filter(([kind]) => kind !== "text") : shapes), ...ring], view);
    if (close_up) paint(this.closeUp, close_up.shapes, view);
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
    this.speed = element("select", { ariaLabel: "Speed", onchange: () => this.changeSpeed() },
      ...[2, 5, 15, 40].map((rate) => new Option(`${rate} steps/s`, rate, false, rate === 5)));
    this.counter = element("output");
    const button = (label, title, onclick) => element("button", { title, onclick }, label);
    const back = () => this.seek(this.step - 1), forward = () => this.seek(this.step + 1);
    this.transport = element("div", { className: "transport" }, this.toggle, button("Back", "Key: ←", back), button("Step", "Key: →", forward),
      this.slider, this.counter, this.speed, ...(closable ? [button("Close", "", () => this.close())] : []));
    onKeys(this.transport, { p: () => this.playOrPause(), ArrowLeft: back, ArrowRight: forward });
    addEventListener("hashchange", () => this.pause());
  }

  /**
   * `task` explains the figures, if it is given. A `pad` of actions goes above them, and takes clicks on the picture.
   * Without one, a click on a network's junction shows it large.
   */
  load(films, task = {}, pad = null) {
    this.stopTimer();
    Object.assign(this, { films, pad });
    const onchoose = pad?.choose ?? ((place) => task.has_networks && this.showLarge(place));
    this.screens = films.map((film) => new Screen(film, films.length > 1 ? {} : task, pad ? [pad.node] : [], onchoose));
    for (const screen of this.screens) screen.hint.hidden = Boolean(pad) || !task.has_networks;
    for (const screen of this.screens) screen.terms.hidden = !this.showsReward;
    const className = films.length > 1 ? "screens several" : "screens";
    this.stage.replaceChildren(this.transport, element("div", { className }, ...this.screens.map((screen) => screen.node)));
    return this.show(0);
  }

  /** Load films and play them, where they can be seen. */
  async replay(films, task) {
    await this.load(films, task);
    if (!this.stage.offsetParent) return;  // another tab is open
    const { top } = this.stage.getBoundingClientRect(), { bottom } = this.screens[0].node.querySelector(".picture").getBoundingClientRect();
    if (top < 0 || bottom > innerHeight) this.stage.scrollIntoView();
    await this.play();
  }

  /** With no junction, the whole network. */
  showLarge(junction) {
    for (const film of this.films) film.closeUp = junction;
    return this.show(this.step);
  }

  changeSpeed() {
    this.speed.blur();  // or it would take the keys
    if (this.playing) this.play();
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
    this.timer = setInterval(() => this.isWaiting || advance(), 1000 / this.speed.value);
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
    const { films } = this, request = (this.request = {});
    this.step = step;
    this.isWaiting = true;
    Object.assign(this.slider, { max: this.last, value: step });
    const frames = await Promise.all(films.map((film) => film.frame(step))).catch((error) => {
      this.stopTimer();
      report(error);
    });
    if (!frames || films !== this.films || request !== this.request) return;
    this.isWaiting = false;
    this.counter.value = `step ${Math.max(...frames.map((frame) => frame.step))} of ${frames[0].horizon}`;
    frames.forEach((frame, k) => this.screens[k].show(frame));
    this.pad?.show(frames[0]);
  }
}
