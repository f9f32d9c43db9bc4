// Built-in agents on the same seeds.

import { element, fill, guarded, latestOnly, setFields, table, typedIn, words } from "./common.js";
import { Film, Player, storedFrames } from "./player.js";
import { longRun } from "./runs.js";
import { chosenTask, offerScenarios, taskName } from "./scenario.js";
import { State } from "./state.js";

function drawBoard(board, task) {
  const names = task.columns.map((column) => column.name);
  const cell = (row, name) => {
    const [value = "", detail = ""] = board.figures[row.agent][name];
    return [value, element("small", {}, detail)];
  };
  const rows = board.rows.map((row) => [String(row.rank ?? "*"), row.agent, ...[...names, "versus_next"].map((name) => cell(row, name))]);
  const headings = { ...Object.fromEntries(names.map((name) => [name, words(name)])), versus_next: "ahead of next?" };
  const meanings = Object.entries(board.meanings).map(([name, meaning]) => `${headings[name]}: ${meaning}`);
  return [
    element("h2", {}, `${taskName({ ...board.settings, task: board.task })}, ${board.seeds} seeds from ${board.seed0}`),
    element("div", { className: "scroll" }, table(["#", "agent", ...Object.values(headings)], rows, [0, 1])),
    ...[board.note, ...board.row_notes].map((note) => element("p", { className: "hint" }, note)),
    element("details", { className: "hint" }, element("summary", {}, "What the columns mean"),
      ...meanings.map((meaning) => element("p", {}, meaning))),
  ];
}

export function setUpArena(section, tasks) {
  const [form, replay] = section.querySelectorAll("form"), fields = form.elements, card = section.querySelector(".board");
  const player = new Player(section.querySelector(".stage"), { closable: true });

  const usualFor = (name) => ({ task: name, agent: tasks[name].compared });
  fill(fields.task, Object.keys(tasks));

  let drawn = {};  // the task and the board that the page has
  const state = new State("arena", { typed: usualFor(fields.task.value), board: null }, ({ typed, board }) => {
    if (typed.task !== drawn.task) offerChoices(tasks[typed.task]);
    setFields(form, typed);
    if (board !== drawn.board) showBoard(board);
    drawn = { task: typed.task, board };
  });

  function offerChoices(task) {
    const box = (value) => element("label", {}, element("input", { type: "checkbox", name: "agent", value }), value);
    offerScenarios(form, task);
    form.querySelector(".agents").replaceChildren(...task.agents.map(box));
  }

  const filmsOf = ({ board, place }) =>
    Promise.all(board.rows.map(({ agent }) => Film.fetched(agent, storedFrames(board.episodes[agent][place]))));
  const watch = latestOnly(filmsOf, (films, { board }) => player.replay(films, tasks[board.task]));

  function showBoard(board) {
    watch.cancel();
    player.close();
    card.hidden = replay.hidden = !board;
    if (!board) return;
    card.replaceChildren(...drawBoard(board, tasks[board.task]));
    fill(replay.elements.seed, Array.from({ length: board.seeds }, (_, k) => String(BigInt(board.seed0) + BigInt(k))));
  }

  state.update();
  const run = longRun("arena", section.querySelector(".progress"), form.querySelector("button"), (board) => state.update({ board }));
  form.oninput = (event) => {
    const { scenario, ...rest } = typedIn(form);
    state.update({ typed: event.target === fields.task ? { ...rest, ...usualFor(rest.task) } : typedIn(form) });
  };
  form.onsubmit = guarded(form, () => {
    const agents = typedIn(form).agent;
    if (!agents) throw new Error("Tick at least one agent");
    return run.start({ ...chosenTask(form), agents, seeds: +fields.seeds.value, seed0: fields.seed0.value });
  });
  replay.onsubmit = guarded(replay, () => watch({ board: state.now.board, place: replay.elements.seed.selectedIndex }));
}
