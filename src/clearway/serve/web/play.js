// Drive a task yourself, or watch an agent.

import { api, element, fill, guarded } from "./common.js";
import { Player } from "./player.js";

export function setUpPlay(section, tasks) {
  const form = section.querySelector("form"), fields = form.elements, player = new Player(section.querySelector(".stage"));

  fill(fields.task, Object.keys(tasks));
  fields.task.onchange = () => {
    fill(fields.agent, tasks[fields.task.value].agents, "you");
    form.querySelector(".hint").textContent = tasks[fields.task.value].summary;
  };
  fields.task.onchange();

  form.onsubmit = guarded(form, async () => {
    const episode = { task: fields.task.value, seed: +fields.seed.value }, agent = fields.agent.value || null;
    const film = await api("play", { ...episode, agent });
    player.onshow = null;
    player.load([film], agent ? [] : [pad(episode, film)]);
    if (agent) player.play();
  });

  /** A button per action. Acting on an earlier step goes on from there. */
  function pad(episode, film) {
    const node = element("div", { className: "pad" }), heading = element("h2"), rows = new Map();
    let actions = [];
    const buttons = tasks[episode.task].actions.map((name, action) => {
      const [label, group = ""] = name.split(": ").reverse();
      const onclick = guarded(node, async () => {
        const longer = [...actions.slice(0, player.step), action];
        const [frame] = await api("play", { ...episode, actions: longer });
        actions = longer;
        film.splice(frame.step, Infinity, frame);
        player.seek(frame.step);
      });
      if (!rows.has(group)) rows.set(group, element("div", {}, ...(group ? [element("span", {}, group)] : [])));
      return rows.get(group).appendChild(element("button", { onclick, ariaLabel: name }, label));
    });
    player.onshow = () => {
      const { legal } = film[player.step];
      buttons.forEach((button, action) => (button.disabled = !legal.includes(action)));
      heading.textContent = legal.length ? "Your action" : "The episode has ended, and is in Analytics";
    };
    node.append(heading, ...rows.values());
    return node;
  }

  return () => player.films || form.onsubmit();
}
