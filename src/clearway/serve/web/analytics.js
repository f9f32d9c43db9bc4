// The stored episodes: filter, chart, replay and export.

import { api, element, fill, guarded, inTurn, latestOnly, number, svg, table, words } from "./common.js";
import { Film, Player, storedFrames } from "./player.js";
import { recall, remember } from "./state.js";

const PAGE = 200;
const COLOURS = ["#2563eb", "#e8930c", "#16a34a", "#d92d20", "#7c3aed", "#0891b2", "#db2777", "#475569"];

/** A dot per episode, oldest on the left. `width` is in pixels. */
function chart(episodes, column, replay, width) {
  const values = episodes.map((each) => each.outcome[column]), agents = [...new Set(episodes.map((each) => each.agent))].sort();
  const low = Math.min(...values), span = Math.max(...values) - low || 1;
  const colour = (agent) => COLOURS[agents.indexOf(agent) % COLOURS.length];
  const y = (value) => 210 - (200 * (value - low)) / span;
  const grid = [0, 0.25, 0.5, 0.75, 1].map((share) => low + share * span).flatMap((value) => [
    svg("line", { x1: 60, x2: width, y1: y(value), y2: y(value), stroke: "#dde3ea" }),
    svg("text", { x: 54, y: y(value) + 4, "text-anchor": "end", fill: "#667585" }, number(value)),
  ]);
  const dots = episodes.map((each, k) => {
    const place = { cx: width - ((width - 60) * (k + 0.5)) / episodes.length, cy: y(values[k]), r: 3.5, fill: colour(each.agent) };
    const dot = svg("circle", place, svg("title", {}, `${each.agent}, episode ${each.id}: ${number(values[k])}`));
    return Object.assign(dot, { onclick: replay(each) });
  });
  const legend = agents.map((agent) => element("span", {}, `● ${agent}`));
  legend.forEach((entry, k) => (entry.style.color = colour(agents[k])));
  return [
    element("h2", {}, `${words(column)} in the latest ${episodes.length} episodes, oldest first`),
    svg("svg", { viewBox: `0 0 ${width} 220` }, ...grid, ...dots),
    element("div", { className: "legend" }, ...legend),
  ];
}

const FILTERS = ["task", "scenario", "agent", "source"];
const columnsOf = (task) => task.columns.map((column) => column.name);
const taskOf = (episode) => (episode.scenario ? `${episode.task}, ${episode.scenario}` : episode.task);

/** A table for each task and scenario, since means of different ones cannot be compared. */
function means(groups, tasks) {
  return [...Map.groupBy(groups, taskOf)].flatMap(([name, own]) => {
    const columns = columnsOf(tasks[own[0].task]);
    const rows = own.map((group) => [group.agent, String(group.episodes), ...columns.map((column) => number(group.means[column]))]);
    return [element("h3", {}, name), table(["agent", "episodes", ...columns.map(words)], rows)];
  });
}

export function setUpAnalytics(section, tasks) {
  const part = (name) => section.querySelector(`.${name}`), form = section.querySelector("form"), fields = form.elements;
  const player = new Player(part("stage"), { closable: true });
  let episodes = [], chosen = recall("analytics");

  const query = (names, more = {}) =>
    new URLSearchParams({ ...Object.fromEntries(names.map((name) => [name, fields[name].value]).filter(([, value]) => value)), ...more });

  const watch = latestOnly(
    (each) => Film.fetched(`${taskOf(each)}, seed ${each.seed}, driven by ${each.agent}`, storedFrames(each.id)),
    (film, episode) => player.replay([film], tasks[episode.task]),
  );
  const replay = (episode) => guarded(part("stage"), () => watch(episode));

  /** Offers the values that these groups have, and returns the groups that have the chosen one. */
  function narrow(groups, name) {
    fill(fields[name], [...new Set(groups.map((group) => group[name]).filter(Boolean))], "all");
    if (groups.some((group) => group[name] === chosen?.[name])) fields[name].value = chosen[name] ?? "";
    return groups.filter((group) => [group[name], ""].includes(fields[name].value));
  }

  async function refresh() {
    const task = tasks[fields.task.value];
    watch.cancel();
    player.close();
    const groups = narrow(narrow(await api(`summary?${query(["task", "source"])}`), "scenario"), "agent");
    fields.scenario.parentElement.hidden = fields.scenario.length < 2;
    fields.column.parentElement.hidden = part("chart").hidden = !task;
    fill(fields.column, task ? columnsOf(task) : []);
    if (task && columnsOf(task).includes(chosen?.column)) fields.column.value = chosen.column;
    part("export").href = `/api/episodes.csv?${query(FILTERS)}`;
    part("summary").replaceChildren(element("h2", {}, "Means per episode, with repeats counted once"), ...means(groups, tasks));
    episodes = [];
    await showMore();
  }

  async function showMore() {
    const task = tasks[fields.task.value];
    const page = await api(`episodes?${query(FILTERS, { limit: PAGE, ...(episodes.length && { before: episodes.at(-1).id }) })}`);
    episodes.push(...page);
    part("more").hidden = page.length < PAGE;
    const width = Math.max(part("chart").clientWidth - 24, 200);
    part("chart").replaceChildren(...(task && episodes.length ? chart(episodes, fields.column.value, replay, width) : ["No finished episode matches."]));
    // Across tasks, each episode shows the column that its own board ranks by first.
    const headline = (episode) => columnsOf(tasks[episode.task]).slice(0, 1).map((name) => `${words(name)} ${number(episode.outcome[name])}`);
    const rows = episodes.map((each) => [
      element("button", { onclick: replay(each) }, "Replay"), new Date(each.finished).toLocaleString(), each.agent, each.source, each.seed,
      String(each.steps), taskOf(each), ...(task ? columnsOf(task).map((name) => number(each.outcome[name])) : headline(each)),
    ]);
    const headings = ["", "finished", "agent", "source", "seed", "steps", "task", ...(task ? columnsOf(task).map(words) : ["result"])];
    part("episodes").replaceChildren(table(headings, rows, [0, 1, 2, 3]));
  }

  fill(fields.task, Object.keys(tasks), "all tasks");
  if (chosen) for (const name of ["task", "source"]) fields[name].value = chosen[name];
  const update = inTurn((work) => work());  // so that the last change is what shows
  form.onchange = guarded(form, () => {
    remember("analytics", (chosen = Object.fromEntries([...FILTERS, "column"].map((name) => [name, fields[name].value]))));
    return update(refresh);
  });
  part("more").onclick = guarded(part("more"), () => update(showMore));
  return guarded(section, async () => {
    const [latest] = await api("episodes?limit=1");
    if (latest && !chosen) fields.task.value = latest.task;
    await update(refresh);
  });
}
