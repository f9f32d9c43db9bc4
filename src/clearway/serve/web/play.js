// Drive a task yourself, or watch an agent.

import { api, element, fill, guarded, inTurn, latestOnly, recall, remember } from "./common.js";
import { Player } from "./player.js";

const beginsWith = (game, start) =>
  game.task === start.task && game.seed === start.seed && start.actions.every((action, k) => game.actions[k] === action);

export function setUpPlay(section, tasks) {
  const form = section.querySelector("form"), fields = form.elements, player = new Player(section.querySelector(".stage"));
  const caption = section.querySelector(".caption"), shelf = section.querySelector(".shelf");

  // A game is { task, seed, agent, actions }, and its agent is null if it is played by hand.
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
      const label = `Resume ${game.task}, seed ${game.seed}, after move ${game.actions.length}`;
      const resume = () => {
        fillForm(game);
        return open(game);
      };
      return element("button", { onclick: guarded(shelf, resume) }, label);
    }));
  }

  function describeTask() {
    fill(fields.agent, tasks[fields.task.value].agents, "you");
    form.querySelector(".hint").textContent = tasks[fields.task.value].summary;
  }

  function fillForm(game) {
    fields.task.value = game.task;
    describeTask();
    fields.seed.value = game.seed;
    fields.agent.value = game.agent ?? "";
  }

  const open = latestOnly(
    (game) => api("play", { ...game, every_frame: true }),
    (film, game) => {
      makeCurrent(game);
      caption.textContent = `${game.task}, seed ${game.seed}, driven by ${game.agent ?? "you"}`;
      player.onshow = null;
      if (game.agent) {
        player.load([film]);
        player.play();
      } else {
        player.load([film], [pad(game, film)], tasks[game.task].horizon);
        player.seek(player.last);
      }
    },
  );

  /** A button per action. Acting on an earlier step goes on from there. */
  function pad(game, film) {
    const node = element("div", { className: "pad" }), heading = element("h2"), rows = new Map();

    const act = inTurn(async (action, name, step) => {
      if (current !== game) return;
      step ??= game.actions.length;
      if (!film[step].legal.includes(action)) throw new Error(`${name} was not taken: step ${step} does not allow it`);
      const longer = { ...game, actions: [...game.actions.slice(0, step), action] };
      const [frame] = await api("play", longer);
      if (current !== game) return;
      makeCurrent((game = longer));
      film.splice(frame.step, Infinity, frame);
      player.seek(frame.step);
    });

    let waiting = 0;
    const buttons = tasks[game.task].actions.map((name, action) => {
      const [label, group = ""] = name.split(": ").reverse();
      const onclick = guarded(node, async () => {
        // A click that comes while others wait follows them, and not the step on screen.
        const step = waiting++ ? null : player.step;
        await act(action, name, step).finally(() => waiting--);
      });
      if (!rows.has(group)) rows.set(group, element("div", {}, ...(group ? [element("span", {}, group)] : [])));
      return rows.get(group).appendChild(element("button", { onclick, ariaLabel: name }, label));
    });

    player.onshow = () => {
      const { legal } = film[player.step], later = player.last - player.step;
      buttons.forEach((button, action) => (button.disabled = player.playing || !legal.includes(action)));
      if (player.playing) heading.textContent = "Replaying your moves";
      else if (later) heading.textContent = `An action here sets aside your ${later} later ${later === 1 ? "move" : "moves"}`;
      else heading.textContent = legal.length ? "Your action" : "The episode has ended, and is in Analytics";
    };
    node.append(heading, ...rows.values());
    return node;
  }

  fill(fields.task, Object.keys(tasks));
  fields.task.onchange = describeTask;
  describeTask();
  drawShelf();
  if (current) fillForm(current);

  const chosenGame = () => ({ task: fields.task.value, seed: fields.seed.value, agent: fields.agent.value || null, actions: [] });
  form.onsubmit = guarded(form, () => open(chosenGame()));
  // A reload must not run an agent again unasked: llm costs money.
  const first = () => (current && !current.agent ? current : { ...chosenGame(), agent: null });
  return guarded(form, () => player.films || open(first()));
}
