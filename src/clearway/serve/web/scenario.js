// The fields of a form that choose a task, and for street its network.

import { fill } from "./common.js";

/** Shows the network's fields only for a task that has them. */
export function offerScenarios(form, task) {
  fill(form.elements.scenario, task.scenarios);
  for (const name of ["scenario", "network_seed"]) {
    form.elements[name].disabled = form.elements[name].parentElement.hidden = !task.scenarios.length;
  }
}

export function chosenTask({ elements: { task, scenario, network_seed } }) {
  return { task: task.value, ...(!scenario.disabled && { scenario: scenario.value, network_seed: +network_seed.value }) };
}

export const taskName = ({ task, scenario, network_seed }) => (scenario ? `${task}, ${scenario} ${network_seed}` : task);
