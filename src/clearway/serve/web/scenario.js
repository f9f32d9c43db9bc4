// The fields of a form that choose a task, and its network or sector if it has several.

import { fill } from "./common.js";

/** Shows the network's fields only for a task that has them. */
export function offerScenarios(form, task) {
  fill(form.elements.scenario, task.scenarios);
  for (const [name, shown] of [["scenario", task.scenarios.length], ["network_seed", task.has_networks]]) {
    form.elements[name].disabled = form.elements[name].parentElement.hidden = !shown;
  }
}

export function chosenTask({ elements: { task, scenario, network_seed } }) {
  return {
    task: task.value,
    ...(!scenario.disabled && { scenario: scenario.value }),
    ...(!network_seed.disabled && { network_seed: +network_seed.value }),
  };
}

export const taskName = ({ task, scenario, network_seed }) => (scenario ? `${task}, ${scenario} ${network_seed ?? ""}`.trim() : task);
