// Drive a task yourself, or watch an agent.

import { api, element, fill, guarded, inTurn, latestOnly, setFields, typedIn } from "./common.js";
import { actionPad } from "./pad.js";
import { Film, Player, storedFrames } from "./player.js";
import { chosenTask, offerScenarios, taskName } from "./scenario.js";
import { State } from "./state.js";

const gameName = (game) => `${taskName(game)}, seed ${game.seed}`;
const beginsWith = (game, start) =>
  gameName(game) === gameName(start) && start.actions.every((action, k) => String(game.actions[k]) === String(action));
const fieldsFor = ({ actions, agent, ...rest }) => ({ ...rest, agent: agent ?? "" });

export function setUpPlay(section, tasks) {
  const form = section.querySelector("form"), fields = form.elements, player = new Player(section.querySelector(".stage"));
  const aim = section.querySelector(".aim"), shelf = section.querySelector(".shelf");
  fill(fields.task, Object.keys(tasks));

  // A game is what /api/play takes, and its agent is null if it is played by hand.
  // No move is ever discarded: a game that another takes the place of is set aside, and can be resumed.
  const state = new State("play", { typed: typedIn(form), current: null, setAside: [] }, ({ typed, setAside }) => {
    drawForm(typed);
    drawShelf(setAside);
  });

  let described;
  function drawForm(typed) {
    const task = tasks[typed.task];
    if (task !== described) {
      fill(fields.agent, task.drivers, "you");
      offerScenarios(form, task);
      aim.querySelector("summary span").textContent = task.aim;
      aim.querySelector("ul").replaceChildren(...task.rules.map((rule) => element("li", {}, rule)));
    }
    described = task;
    setFields(form, typed);
  }

  function drawShelf(games) {
    const entry = (game) =>
      element("button", { onclick: guarded(shelf, () => open(game)) }, `Resume ${gameName(game)}, after move ${game.actions.length}`);
    shelf.hidden = !games.length;
    shelf.replaceChildren(element("h2", {}, "Games set aside"), ...games.map(entry));
  }

  function makeCurrent(game) {
    const { current, setAside } = state.now, games = current?.actions.length ? [current, ...setAside] : setAside;
    const isContained = (each, k) => [game, ...games.slice(0, k)].some((other) => beginsWith(other, each));
    state.update({ current: game, setAside: games.filter((each, k) => !isContained(each, k)) });
  }

  /** An agent's later frames come from its stored episode, so that it plays only once. */
  async function filmOf(game) {
    const title = `${gameName(game)}, driven by ${game.agent ?? "you"}`;
    if (!game.agent) {
      const fetchFrom = (query) => api("play", { ...state.now.current, ...query });
      return Film.fetched(title, fetchFrom, tasks[game.task].has_networks ? { close_up: 0 } : {});
    }
    let stored;
    const frames = await api("play", game, { onreply: (reply) => (stored = reply.headers.get("Location")) });
    return new Film(title, frames, storedFrames(stored.split("/").at(-1)));
  }

  const load = latestOnly(filmOf, async (film, game) => {
    const task = tasks[game.task];
    if (game.agent) return player.replay([film], task);
    await player.load([film], task, actionPad(player, task, moves(game, film)));
    await player.seek(player.last);
  });

  /** The form and the picture always change together. */
  async function open(game) {
    state.update({ typed: fieldsFor(game) });
    makeCurrent(game);
    player.close();
    const note = element("p", { className: "card" }, `Loading ${gameName(game)} ... The first game of a task can take a minute.`);
    player.stage.append(note);
    if (form.contains(document.activeElement)) document.activeElement.blur();  // or the form would take the keys
    await load(game).finally(() => note.remove());
  }

  /** Acting on an earlier step goes on from there. */
  function moves(game, film) {
    return inTurn(async (pick, step) => {
      if (state.now.current !== game) return;
      const before = await film.frame(step ?? game.actions.length), { label, action, refusal } = pick(before);
      if (refusal || before.ending) throw new Error(`“${label}” was not taken in step ${before.step + 1}. ${refusal || before.ending}`);
      const longer = { ...game, actions: [...game.actions.slice(0, before.step), action] };
      const [frame] = await api("play", { ...longer, ...film.view });
      if (state.now.current !== game) return;
      makeCurrent((game = longer));
      film.endWith(frame);
      if (player.films?.[0] === film) await player.seek(frame.step);
    });
  }

  const chosenGame = () => ({ ...chosenTask(form), seed: fields.seed.value, agent: fields.agent.value || null, actions: [] });
  // A reload must not run an agent again unasked: llm costs money.
  const { current } = state.now;
  state.update({ typed: current ? fieldsFor({ ...current, agent: null }) : { ...state.now.typed, agent: "" } });

  form.oninput = (event) => event.target === fields.task || state.update({ typed: typedIn(form) });
  form.onsubmit = guarded(form, () => open(chosenGame()));
  fields.task.onchange = fields.scenario.onchange = guarded(form, (event) => {
    const { scenario, ...typed } = typedIn(form);
    state.update({ typed: { ...typed, agent: "", ...(event.target === fields.scenario && { scenario }) } });
    if (form.reportValidity()) return open(chosenGame());
    load.cancel();
    player.close();
  });
  return guarded(form, () => {
    if (player.stage.hasChildNodes()) return;  // a game is there, or on its way
    const { current } = state.now;
    return open(current && !current.agent ? current : { ...chosenGame(), agent: null });
  });
}
