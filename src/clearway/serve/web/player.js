// Shows frames from the server, with pause, step and scrub. The shapes are those of clearway.core.picture.

import { element, number, table, words } from "./common.js";

const SIZE = 640, SHARPNESS = 2;

function trace(pen, numbers) {
  for (let k = 0; k < numbers.length; k += 2) pen.lineTo(numbers[k], numbers[k + 1]);
}

function stroke(pen, width, dashed) {
  pen.lineWidth = width;
  pen.setLineDash(dashed ? [5, 5] : []);
  pen.stroke();
}

const SHAPES = {
  line: (pen, numbers, width, dashed) => (trace(pen, numbers), stroke(pen, width, dashed)),
  polygon: (pen, numbers) => (trace(pen, numbers), pen.fill()),
  box: (pen, numbers, radius) => (pen.roundRect(...numbers, radius), pen.fill()),
  circle(pen, numbers, width, dashed) {
    pen.arc(...numbers, 0, 2 * Math.PI);
    width ? stroke(pen, width, dashed) : pen.fill();
  },
  text(pen, numbers, text, size, align, bold) {
    Object.assign(pen, { font: `${bold ? "bold " : ""}${size}px system-ui, sans-serif`, textAlign: align, textBaseline: "middle" });
    pen.fillText(text, ...numbers);
  },
};

function paint(canvas, shapes) {
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.scale(SHARPNESS, SHARPNESS);
  for (const [kind, numbers, colour, ...rest] of shapes) {
    pen.beginPath();
    pen.fillStyle = pen.strokeStyle = colour;
    SHAPES[kind](pen, numbers, ...rest);
  }
}

const figures = (title, values) => [
  element("h2", {}, title),
  table(null, Object.entries(values).map(([name, value]) => [words(name), number(value)])),
];

export class Player {
  constructor(stage) {
    this.stage = stage;
    this.toggle = element("button", { onclick: () => (this.playing ? this.pause() : this.play()) });
    this.slider = element("input", { type: "range", min: 0, ariaLabel: "Step", oninput: () => this.seek(+this.slider.value) });
    this.speed = element("select", { ariaLabel: "Speed", onchange: () => this.playing && this.play() },
      ...[2, 5, 15, 40].map((rate) => new Option(`${rate} steps/s`, rate, false, rate === 5)));
    this.counter = element("output");
    addEventListener("hashchange", () => this.pause());
  }

  /**
   * `films` has a list of frames per screen. `extra` goes above the first one's figures.
   * `horizon` is the most steps that an episode can have, for one that is still being played.
   */
  load(films, extra = [], horizon = null) {
    this.stopTimer();
    this.films = films;
    this.horizon = horizon;
    this.screens = films.map(() => ({
      canvas: element("canvas", { width: SIZE * SHARPNESS, height: SIZE * SHARPNESS, role: "img" }),
      score: element("div", { className: "score" }),
      terms: element("div", { className: "terms" }),
    }));
    const button = (label, by) => element("button", { onclick: () => this.seek(this.step + by) }, label);
    this.stage.replaceChildren(
      element("div", { className: "transport" }, this.toggle, button("Back", -1), button("Step", 1), this.slider, this.counter, this.speed),
      element("div", { className: "screens" }, ...this.screens.map(({ canvas, score, terms }) =>
        element("div", { className: "screen card" }, canvas, element("div", { className: "readout" }, ...extra, score, terms)))),
    );
    this.show(0);
  }

  get last() {
    return Math.max(...this.films.map((film) => film.length)) - 1;
  }

  get playing() {
    return Boolean(this.timer);
  }

  play() {
    this.stopTimer();
    this.timer = setInterval(() => (this.step < this.last ? this.show(this.step + 1) : this.pause()), 1000 / this.speed.value);
    this.toggle.textContent = "Pause";
    this.show(this.step === this.last ? 0 : this.step);
  }

  pause() {
    if (this.films) this.seek(this.step);
  }

  seek(step) {
    this.stopTimer();
    this.show(Math.min(Math.max(step, 0), this.last));
  }

  stopTimer() {
    this.timer = clearInterval(this.timer);
    this.toggle.textContent = "Play";
  }

  show(step) {
    this.step = step;
    Object.assign(this.slider, { max: this.last, value: step });
    const goesOn = this.films[0].at(-1).legal.length > 0;
    const longest = this.films.find((film) => film.length > this.last);  // its frames may skip steps
    this.counter.value = `step ${longest[step].step} of ${goesOn ? this.horizon : longest.at(-1).step}`;
    this.films.forEach((film, k) => {
      const frame = film[step] ?? film.at(-1), { canvas, score, terms } = this.screens[k];
      const reward = Object.values(frame.terms).reduce((sum, term) => sum + term);
      paint(canvas, frame.shapes);
      canvas.ariaLabel = `The episode at step ${frame.step}`;
      score.replaceChildren(...figures("Score so far", frame.score));
      terms.replaceChildren(...figures("Reward this step", { ...frame.terms, reward }));
    });
    this.onshow?.();
  }
}
