// The stored episodes: filter, chart, replay and export.

import { api, element, fill, guarded, inTurn, latestOnly, number, table, words } from "./common.js";
import { Player } from "./player.js";

const PAGE = 200;
const COLOURS = ["#2563eb", "#e8930c", "#16a34a", "#d92d20", "#7c3aed", "#0891b2", "#db2777", "#475569"];

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** A dot per episode, oldest on the left. */
function chart(episodes, column, replay) {
  const values = episodes.map((each) => each.outcome[column]), agents = [...new Set(episodes.map((each) => each.agent))].sort();
  const low = Math.min(...values), span = Math.max(...values) - low || 1;
  const colour = (agent) => COLOURS[agents.indexOf(agent) % COLOURS.length];
  const y = (value) => 210 - (200 * (value - low)) / span;
  const grid = [0, 0.25, 0.5, 0.75, 1].map((share) => low + share * span).flatMap((value) => [
    svg("line", { x1: 60, x2: 600, y1: y(value), y2: y(value), stroke: "#dde3ea" }),
    svg("text", { x: 54, y: y(value) + 4, "text-anchor": "end", fill: "#667585" }, number(value)),
  ]);
  const dots = episodes.map((each, k) => {
    const place = { cx: 600 - (540 * (k + 0.5)) / episodes.length, cy: y(values[k]), r: 3.5, fill: colour(each.agent) };
    const dot = svg("circle", place, svg("title", {}, `${each.agent}, episode ${each.id}: ${number(values[k])}`));
    return Object.assign(dot, { onclick: replay(each.id) });
  });
  const legend = agents.map((agent) => element("span", {}, `● ${agent}`));
  legend.forEach((entry, k) => (entry.style.color = colour(agents[k])));
  return [
    element("h2", {}, `${words(column)} in the latest ${episodes.length} episodes, oldest first`),
    svg("svg", { viewBox: "0 0 600 220" }, ...grid, ...dots),
    element("div", { className: "legend" }, ...legend),
  ];
}

export function setUpAnalytics(section, tasks) {
  const part = (name) => section.querySelector(`.${name}`), form = section.querySelector("form"), fields = form.elements;
  const player = new Player(part("stage"));
  let episodes = [];

  const query = (names, more = {}) =>
    new URLSearchParams({ ...Object.fromEntries(names.map((name) => [name, fields[name].value]).filter(([, value]) => value)), ...more });
  const filter = (more) => query(["task", "agent", "source"], more);

  const watch = latestOnly((id) => api(`episodes/${id}/frames`), (film) => {
    player.load([film]);
    player.stage.scrollIntoView({ block: "nearest" });
    player.play();
  });
  const replay = (id) => guarded(part("stage"), () => watch(id));

  async function refresh() {
    const columns = tasks[fields.task.value].columns.map((column) => column.name);
    const everyone = await api(`summary?${query(["task", "source"])}`);
    fill(fields.agent, everyone.map((group) => group.agent), "all");
    const groups = everyone.filter((group) => [group.agent, ""].includes(fields.agent.value));
    fill(fields.column, columns);
    part("export").href = `/api/episodes.csv?${filter()}`;
    const rows = groups.map((group) => [group.agent, String(group.episodes), ...columns.map((name) => number(group.means[name]))]);
    part("summary").replaceChildren(element("h2", {}, "Means per episode, with repeats counted once"), table(["agent", "episodes", ...columns.map(words)], rows));
    episodes = [];
    await showMore();
  }

  async function showMore() {
    const columns = tasks[fields.task.value].columns.map((column) => column.name);
    const page = await api(`episodes?${filter({ limit: PAGE, ...(episodes.length && { before: episodes.at(-1).id }) })}`);
    episodes.push(...page);
    part("more").hidden = page.length < PAGE;
    part("chart").replaceChildren(...(episodes.length ? chart(episodes, fields.column.value, replay) : ["No finished episode matches."]));
    const rows = episodes.map((each) => [
      element("button", { onclick: replay(each.id) }, "Replay"), new Date(each.finished).toLocaleString(), each.agent, each.source,
      each.seed, String(each.steps), ...columns.map((name) => number(each.outcome[name])),
    ]);
    part("episodes").replaceChildren(table(["", "finished", "agent", "source", "seed", "steps", ...columns.map(words)], rows, [0, 1, 2, 3]));
  }

  fill(fields.task, Object.keys(tasks));
  const update = inTurn((work) => work());  // so that the last change is what shows
  form.onchange = guarded(form, () => update(refresh));
  part("more").onclick = guarded(part("more"), () => update(showMore));
  let chosen = false;
  form.oninput = () => (chosen = true);
  return guarded(section, async () => {
    const [latest] = await api("episodes?limit=1");
    if (latest && !chosen) fields.task.value = latest.task;
    await form.onchange();
  });
}
