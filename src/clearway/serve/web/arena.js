// Built-in agents on the same seeds.

import { api, element, fill, guarded, inTurn, latestOnly, recall, remember, table, words } from "./common.js";
import { Player } from "./player.js";

// As Python rounds. An exact test can give 0.0625, which toFixed would round the other way.
const P_VALUE = new Intl.NumberFormat("en", { minimumFractionDigits: 3, roundingMode: "halfEven" });

function verdict(test) {
  if (!test) return "";
  if (!test.column) return "tied";
  const chance = test.p_value < 0.001 ? "p<0.001" : `p=${P_VALUE.format(test.p_value)}`;
  return [test.ahead ? "yes" : test.differs ? "behind" : "unclear", element("small", {}, `${chance} on ${words(test.column)}`)];
}

function drawBoard(board, columns) {
  const figure = (row, column) => {
    const [value, interval = ""] = board.figures[row.agent][column.name];
    return [value, element("small", {}, interval)];
  };
  const rows = board.rows.map((row) => [
    String(row.rank ?? "*"), row.agent, ...columns.map((column) => figure(row, column)), verdict(row.versus_next),
  ]);
  const notes = board.rows.filter((row) => row.note).map((row) => `${row.agent}: ${row.note}`);
  return [
    element("h2", {}, `${board.task}, ${board.seeds} seeds from ${board.seed0}`),
    table(["#", "agent", ...columns.map((column) => words(column.name)), "ahead of next?"], rows, [0, 1]),
    ...["Under each figure, its 95% interval. Each row meets the next in paired tests, corrected for their number.", ...notes]
      .map((note) => element("div", { className: "hint" }, note)),
  ];
}

export function setUpArena(section, tasks) {
  const [form, replay] = section.querySelectorAll("form"), fields = form.elements, card = section.querySelector(".board");
  const player = new Player(section.querySelector(".stage"));

  fill(fields.task, Object.keys(tasks));
  fields.task.onchange = () => {
    const { agents, compared } = tasks[fields.task.value];
    form.querySelector(".agents").replaceChildren(...agents.map((value) =>
      element("label", {}, element("input", { type: "checkbox", name: "agent", value, checked: compared.includes(value) }), value)));
  };
  fields.task.onchange();

  /** With null, it takes the last board away. */
  function show(board) {
    remember("arena", board);
    player.pause();
    player.stage.replaceChildren();
    card.hidden = replay.hidden = !board;
    if (!board) return;
    card.replaceChildren(...drawBoard(board, tasks[board.task].columns));
    fill(replay.elements.seed, Array.from({ length: board.seeds }, (_, k) => String(BigInt(board.seed0) + BigInt(k))));
    const watch = latestOnly(
      (k) => Promise.all(board.rows.map((row) => api(`episodes/${board.episodes[row.agent][k]}/frames`))),
      (films) => {
        player.load(films);
        player.play();
      },
    );
    replay.onsubmit = guarded(replay, () => watch(replay.elements.seed.selectedIndex));
  }

  const run = inTurn(async (wanted) => {
    show(null);
    show(await api("arena", wanted));
  });
  form.onsubmit = guarded(form, () => {
    const agents = new FormData(form).getAll("agent");
    return run({ task: fields.task.value, agents, seeds: +fields.seeds.value, seed0: fields.seed0.value });
  });
  show(recall("arena"));
}
