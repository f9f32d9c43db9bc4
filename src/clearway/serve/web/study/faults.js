// Telling a fault of the project in the form's own words, and finding the fields that can clear it.

import { words } from "../common.js";
import { TIMES } from "./draft.js";
import { listOf, sentence } from "./fields.js";
import { BOUNDS } from "./names.js";

const startsWith = (keys, start) => start.every((key, k) => key === keys[k]);
const overlap = (one, other) => startsWith(one, other) || startsWith(other, one);

/** `keys` lead to the fault in the project. The result has its `text`, its `fields`, and the `junction` and `period` to show. */
export function explain({ keys = [], cause, fields = [] }, draft) {
  const plain = cause.replace(/^\w+(?= must)/, words).replace(/, not ''$/, ", and is blank");
  if (keys[0] === "junction" && draft.junctions[keys[1]]) return atJunction(draft.junctions[keys[1]], keys.slice(2), plain, draft);
  const alternative = keys[0] === "alternative" && draft.alternatives.find((each) => each.name.value === keys[1]);
  return alternative ? inAlternative(alternative, keys.slice(2), plain) : { text: sentence(plain), fields };
}

/** The server tells of this with no key, so it is looked for here: a turn whose phase some period does not use. */
function untimedPhase(junction, draft) {
  const controller = draft.junctions.find((each) => each.name === junction.table.controller) ?? junction;
  const fields = junction.movements.filter((each) => each.hasLane).flatMap((each) => [each.protected, each.permitted]);
  for (const [period, timing] of controller.timings) {
    const isUntimed = (phase) => timing && !timing.table.phases.includes(phase);
    const field = fields.find((each) => listOf(each.value).some(isUntimed));
    if (!field) continue;
    const cause = `the ${field.label.toLowerCase()} is ${listOf(field.value).find(isUntimed)}, which is not among the phases in use`;
    return { text: `At ${junction.name}, ${period}: ${cause}.`, fields: [timing.fields.phases, field], junction: controller.name, period };
  }
  return null;
}

function atJunction(junction, keys, cause, draft) {
  const untimed = !keys.length && untimedPhase(junction, draft);
  if (untimed) return untimed;
  const period = keys[0] === "period" ? keys[1] : undefined, [, , key, item] = keys;
  const laneless = key === "volumes" && junction.movements.find((each) => each.name === item && !each.hasLane);
  if (laneless) cause = `${laneless.label.toLowerCase()} has traffic and no lane. Give it a lane, or make its volume 0 in each period`;
  // The server counts along the list of phases, and a field has the phase's number.
  const phase = period && key in TIMES ? listOf(junction.table.period[period]?.phases)[item] : undefined;
  const own = ["junction", junction.name, ...(phase === undefined ? keys : [...keys.slice(0, 3), phase])];
  const fields = keys.length > (period ? 2 : 1) ? draft.fields.filter((each) => overlap(each.keys, own)) : [];
  const place = [junction.name, BOUNDS[keys[0]], period, phase !== undefined && `phase ${phase}`].filter(Boolean).join(", ");
  const text = sentence(cause.startsWith("at ") ? cause : `at ${place}: ${cause}`);
  return { text, fields, junction: junction.name, period };
}

function inAlternative(alternative, [key, ...keys], cause) {
  // A change can be at odds with a key that it leaves alone, so the nearest are taken: on the approach, or at the junction.
  const within = (depth) => alternative.changes.filter((each) => overlap(each.keys, keys.slice(0, depth)));
  const changes = (key === "junction" && [keys.length, 2, 1].map(within).find((each) => each.length)) || [];
  const fields = changes.length ? changes.map((each) => each.value) : [["from", "growth"].includes(key) ? alternative[key] : alternative.name];
  const text = sentence(cause.startsWith("in the alternative") ? cause : `in the alternative “${alternative.name.value}”, ${cause}`);
  const isInherited = ["protected", "permitted"].includes(keys[2]) && !within(3).length;
  return { text: isInherited ? `${text} Add a change for the ${BOUNDS[keys[1]].toLowerCase()} ${keys[2]} phases too.` : text, fields };
}
