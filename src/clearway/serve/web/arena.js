// Built-in agents on the same seeds.

import { api, element, fill, guarded, inTurn, latestOnly, table, words } from "./common.js";
import { recall, remember } from "./state.js";
import { Film, Player } from "./player.js";
import { longRun } from "./runs.js";
import { chosenTask, offerScenarios, taskName } from "./scenario.js";

function drawBoard(board, task) {
  const names = task.columns.map((column) => column.name);
  const cell = (row, name) => {
    const [value = "", detail = ""] = board.figures[row.agent][name];
    return [value, element("small", {}, detail)];
  };
  const rows = board.rows.map((row) => [String(row.rank ?? "*"), row.agent, ...[...names, "versus_next"].map((name) => cell(row, name))]);
  const notes = board.rows.filter((row) => row.note).map((row) => `${row.agent}: ${row.note}`);
  const meanings = names.filter((name) => task.meanings[name]).map((name) => `${words(name)}: ${task.meanings[name]}.`);
  return [
    element("h2", {}, `${taskName({ ...board.settings, task: board.task })}, ${board.seeds} seeds from ${board.seed0}`),
    element("div", { className: "scroll" }, table(["#", "agent", ...names.map(words), "ahead of next?"], rows, [0, 1])),
    ...[board.note, ...notes].map((note) => element("p", { className: "hint" }, note)),
    element("details", { className: "hint" }, element("summary", {}, "What the columns mean, for one episode"),
      ...meanings.map((meaning) => element("p", {}, meaning))),
  ];
}

export function setUpArena(section, tasks) {
  const [form, replay] = section.querySelectorAll("form"), fields = form.elements, card = section.querySelector(".board");
  const player = new Player(section.querySelector(".stage"), { closable: true });

  function offerAgents(ticked = tasks[fields.task.value].compared) {
    offerScenarios(form, tasks[fields.task.value]);
    form.querySelector(".agents").replaceChildren(...tasks[fields.task.value].agents.map((value) =>
      element("label", {}, element("input", { type: "checkbox", name: "agent", value, checked: ticked.includes(value) }), value)));
  }

  /** With null, it takes the last board away. */
  function show(board) {
    remember("arena", board);
    player.close();
    card.hidden = replay.hidden = !board;
    if (!board) return;
    card.replaceChildren(...drawBoard(board, tasks[board.task]));
    fill(replay.elements.seed, Array.from({ length: board.seeds }, (_, k) => String(BigInt(board.seed0) + BigInt(k))));
    const filmOf = (agent, k) => Film.fetched(agent, (step) => api(`episodes/${board.episodes[agent][k]}/frames?first_step=${step}`));
    const watch = latestOnly(
      (k) => Promise.all(board.rows.map((row) => filmOf(row.agent, k))),
      async (films) => {
        await player.load(films, tasks[board.task]);
        await player.play();
      },
    );
    replay.onsubmit = guarded(replay, () => watch(replay.elements.seed.selectedIndex));
  }

  fill(fields.task, Object.keys(tasks));
  const last = recall("arena order");
  if (last) fields.task.value = last.task;
  offerAgents(last?.agents);
  for (const name of ["scenario", "network_seed", "seed0", "seeds"]) if (last?.[name]) fields[name].value = last[name];
  fields.task.onchange = () => offerAgents();
  show(recall("arena"));

  const run = longRun("arena", section.querySelector(".progress"), show, { keptHere: true }), start = inTurn(run.start);
  form.onsubmit = guarded(form, () => {
    const order = { ...chosenTask(form), agents: new FormData(form).getAll("agent"), seeds: +fields.seeds.value, seed0: fields.seed0.value };
    remember("arena order", order);
    return start(order);
  });
}
