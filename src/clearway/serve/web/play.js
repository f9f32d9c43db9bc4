// Drive a task yourself, or watch an agent.

import { api, element, fill, guarded, inTurn, latestOnly } from "./common.js";
import { recall, remember } from "./state.js";
import { actionPad } from "./pad.js";
import { Film, Player } from "./player.js";
import { chosenTask, offerScenarios, taskName } from "./scenario.js";

const gameName = (game) => `${taskName(game)}, seed ${game.seed}`;
const beginsWith = (game, start) =>
  gameName(game) === gameName(start) && start.actions.every((action, k) => String(game.actions[k]) === String(action));

export function setUpPlay(section, tasks) {
  const form = section.querySelector("form"), fields = form.elements, player = new Player(section.querySelector(".stage"));
  const aim = section.querySelector(".aim"), shelf = section.querySelector(".shelf");

  // A game is what /api/play takes, and its agent is null if it is played by hand.
  // No move is ever discarded: a game that another takes the place of is set aside, and can be resumed.
  let { current = null, setAside = [] } = recall("play") ?? {};

  function makeCurrent(game) {
    if (current?.actions.length) setAside.unshift(current);
    current = game;
    setAside = setAside.filter((each, k) => ![game, ...setAside.slice(0, k)].some((other) => beginsWith(other, each)));
    remember("play", { current, setAside });
    drawShelf();
  }

  function drawShelf() {
    shelf.hidden = !setAside.length;
    shelf.replaceChildren(element("h2", {}, "Games set aside"), ...setAside.map((game) => {
      const resume = () => {
        fillForm(game);
        return open(game);
      };
      return element("button", { onclick: guarded(shelf, resume) }, `Resume ${gameName(game)}, after move ${game.actions.length}`);
    }));
  }

  function describeTask() {
    const task = tasks[fields.task.value];
    fill(fields.agent, task.drivers, "you");
    offerScenarios(form, task);
    aim.querySelector("summary span").textContent = task.aim;
    aim.querySelector("ul").replaceChildren(...task.rules.map((rule) => element("li", {}, rule)));
  }

  function fillForm(game) {
    fields.task.value = game.task;
    describeTask();
    for (const name of ["seed", "agent", "scenario", "network_seed"]) if (name in game) fields[name].value = game[name] ?? "";
  }

  /** An agent's later frames come from its stored episode, so that it plays only once. */
  async function filmOf(game) {
    const title = `${gameName(game)}, driven by ${game.agent ?? "you"}`;
    if (!game.agent) return Film.fetched(title, (first_step) => api("play", { ...(first_step ? current : game), first_step }));
    let stored;
    const frames = await api("play", game, { onreply: (reply) => (stored = reply.headers.get("Location")) });
    return new Film(title, frames, (step) => api(`${stored.replace("/api/", "")}/frames?first_step=${step}`));
  }

  const load = latestOnly(filmOf, async (film, game) => {
    makeCurrent(game);
    const pad = game.agent ? null : actionPad(player, moves(game, film));
    player.onshow = pad?.show;
    await player.load([film], tasks[game.task], pad ? [pad.node] : []);
    await (pad ? player.seek(player.last) : player.play());
  });

  function open(game) {
    player.close();
    player.stage.append(element("p", { className: "card" }, `Loading ${gameName(game)} ... The first game of a task can take a minute.`));
    return load(game);
  }

  /** Acting on an earlier step goes on from there. */
  function moves(game, film) {
    return inTurn(async (pick, step) => {
      if (current !== game) return;
      const before = await film.frame(step ?? game.actions.length), { label, action, refusal } = pick(before);
      if (refusal || before.ending) throw new Error(`“${label}” was not taken in step ${before.step + 1}. ${refusal || before.ending}`);
      const longer = { ...game, actions: [...game.actions.slice(0, before.step), action] };
      const [frame] = await api("play", longer);
      if (current !== game) return;
      makeCurrent((game = longer));
      film.endWith(frame);
      if (player.films?.[0] === film) await player.seek(frame.step);
    });
  }

  const chosenGame = () => ({ ...chosenTask(form), seed: fields.seed.value, agent: fields.agent.value || null, actions: [] });
  fill(fields.task, Object.keys(tasks));
  describeTask();
  drawShelf();
  // A reload must not run an agent again unasked: llm costs money.
  if (current) fillForm({ ...current, agent: null });

  form.onsubmit = guarded(form, () => open(chosenGame()));
  fields.task.onchange = fields.scenario.onchange = guarded(form, () => {  // so that the picture is always of the form's task
    describeTask();
    fields.agent.value = "";
    return form.reportValidity() ? open(chosenGame()) : player.close();
  });
  return guarded(form, () => player.films || open(current && !current.agent ? current : chosenGame()));
}
