// The draft: the project as it was read, with what has been typed laid over it. Neither of the two is ever changed.
// Each part gives its fields for the page and its table for the project together, so the two cannot differ.

import { alternativesDraft } from "./alternatives.js";
import { choice, Fields, idOf, listOf, NUMBER, NUMBERS, numbersIn, rounded, TEXT, TICK } from "./fields.js";
import { BOUNDS, boundsOf, TURNS } from "./names.js";

const CONTROLS = choice(["pretimed", ["coordinated", "actuated and coordinated"], ["actuated", "actuated, running free"]]);
const OFFSET_TO = choice(["first green", "last green", "yellow", "end"]);
// Each time of a phase. It is `unstated` where the project has none, and `added` in a phase that is added.
export const TIMES = {
  split: { heading: "Split", added: 15 },
  min_green: { heading: "Minimum green", added: 5 },
  yellow: { heading: "Yellow", added: 3 },
  red: { heading: "Red clearance", added: 1 },
  walk: { heading: "Walk", unstated: 0 },
  pedestrian_clearance: { heading: "Pedestrian clearance", unstated: 0 },
  leading_walk: { heading: "Leading walk", unstated: 0 },
  passage: { heading: "Passage", unstated: 3 },
  min_split: { heading: "Minimum split", unstated: 0 },
  recall: { heading: "Recall", unstated: "none", kind: choice(["none", "min", ["pedestrian", "ped"], "max"]) },
};

const total = (values) => values.reduce((sum, each) => sum + each, 0);
const turnsIn = (lanes) => String(lanes ?? "").toUpperCase().replace(/\(.*?\)/g, "").match(/L2|R2|[ULTR]/g) ?? [];
const only = (table, isKept) => Object.fromEntries(Object.entries(table ?? {}).filter(([key]) => isKept(key)));
const valuesOf = (fields) => Object.fromEntries(Object.entries(fields).map(([key, field]) => [key, field.value]));

/** `state` has the `project` as it was read, the `edits` that were typed, and the list of `alternatives`. */
export function draftOf(state) {
  const fields = new Fields(state, "edits");
  const junctions = state.project.junction.map((read) => junctionDraft(fields, read));
  const tables = junctions.map((each) => each.table);
  const { alternatives, table, fault } = alternativesDraft(fields, state.alternatives, tables);
  const project = { ...state.project, junction: tables, alternative: table };
  return { project, json: JSON.stringify(project), junctions, alternatives, fault, fields: fields.all };
}

/** The same field of a timing as this one, in another period. */
export const inPeriod = ({ group, keys }, period) => ({ group, id: idOf(keys.with(keys.indexOf("period", 2) + 1, period)) });

function junctionDraft(fields, read) {
  const add = (keys, ...rest) => fields.add(["junction", read.name, ...keys], ...rest);
  const approaches = boundsOf(read).map((bound) => approachDraft(add, read, bound));
  const movements = approaches.flatMap((each) => each.movements);
  const table = { ...read, ...Object.fromEntries(approaches.map((each) => [each.bound, each.table])), period: {} };
  const timings = new Map();
  for (const [name, period] of Object.entries(read.period)) {
    const timing = period.phases && timingDraft((keys, ...rest) => add(["period", name, ...keys], ...rest), period);
    const { cycle, ...rest } = period;  // the cycle follows from the splits
    table.period[name] = { ...rest, ...trafficOf(period, name, movements, timing), ...timing?.table };
    timings.set(name, timing);
  }
  return { name: read.name, approaches, movements, timings, table };
}

function approachDraft(add, junction, bound) {
  const read = junction[bound], name = BOUNDS[bound];
  const fields = {
    street: add([bound, "street"], `${name} street`, TEXT, read.street),
    speed: add([bound, "speed"], `${name} speed`, NUMBER, read.speed),
    lanes: add([bound, "lanes"], `${name} lanes`, TEXT, read.lanes ?? ""),
    turn_on_red: add([bound, "turn_on_red"], `${name} turn on red`, TICK, read.turn_on_red ?? false),
    flashing_yellow: add([bound, "flashing_yellow"], `${name} flashing yellow arrow`, TICK, read.flashing_yellow ?? false),
    walk_phase: add([bound, "walk_phase"], `${name} walk phase`, NUMBER, read.walk_phase),
  };
  const turns = turnsIn(fields.lanes.value), hasLane = (turn) => turns.includes(turn);
  const movements = Object.keys(TURNS)
    .map((turn) => movementDraft(add, junction, bound, turn, hasLane(turn)))
    .filter((each) => each.hasLane || each.volumes.some((volume) => volume.value || volume.isEdited));
  const phases = (kind) => Object.fromEntries(movements
    .filter((each) => each.hasLane && listOf(each[kind].value).length)
    .map(({ turn, [kind]: { value } }) => [turn, value.length === 1 ? value[0] : value]));
  const table = {
    ...read, ...valuesOf(fields), protected: phases("protected"), permitted: phases("permitted"),
    walk_phase: fields.walk_phase.text.trim() ? fields.walk_phase.value : undefined,
    free: read.free && listOf(read.free).filter(hasLane), to: only(read.to, hasLane),
  };
  return { bound, fields, movements, table };
}

function movementDraft(add, junction, bound, turn, hasLane) {
  const label = `${BOUNDS[bound]} ${TURNS[turn]}`, name = bound + turn;
  const volumes = Object.entries(junction.period).map(([period, { volumes: given }]) => {
    const hourly = Array.isArray(given?.[name]) ? rounded(total(given[name])) : given?.[name] ?? 0;
    return Object.assign(add(["period", period, "volumes", name], `${label} volume, ${period}`, NUMBER, hourly), { period });
  });
  const phases = (kind) => add([bound, kind, turn], `${label} ${kind} phase`, NUMBERS, junction[bound][kind]?.[turn]);
  return { name, label, turn, hasLane, volumes, protected: phases("protected"), permitted: phases("permitted") };
}

/** What a period says of a movement with no lane, or of a phase that is not in use, is left out. */
function trafficOf(read, period, movements, timing) {
  const hasLane = (name) => movements.some((each) => each.name === name && each.hasLane);
  const byMovement = (value) => (typeof value === "object" ? only(value, hasLane) : value);
  const volumes = {};
  for (const { name, volumes: fields } of movements) {
    const { value } = fields.find((each) => each.period === period);
    if (hasLane(name) || value !== 0) volumes[name] = spreadLike(read.volumes?.[name], value);
  }
  const observed = read.observed && {
    ...read.observed,
    greens: only(read.observed.greens, (phase) => timing?.table.phases.includes(+phase) ?? true),
    queues: only(read.observed.queues, hasLane),
  };
  return { volumes, peak_hour_factor: byMovement(read.peak_hour_factor), heavy: byMovement(read.heavy), observed };
}

/** A volume in the same parts of the hour as those that were counted, each with the share that it had. */
function spreadLike(counted, hourly) {
  if (!Array.isArray(counted) || typeof hourly !== "number") return hourly;
  const whole = total(counted);
  if (rounded(whole) === hourly) return counted;
  if (!whole || hourly <= 0) return hourly;
  const upTo = (end) => rounded((total(counted.slice(0, end)) * hourly) / whole);  // so that they add up exactly
  return counted.map((_, k) => rounded(upTo(k + 1) - upTo(k)));
}

function timingDraft(add, read) {
  const fields = {
    on_the_street: add(["on_the_street"], "This is the timing on the street", TICK, read.on_the_street ?? true),
    locked: add(["locked"], "This timing is locked", TICK, read.locked ?? false),
    control: add(["control"], "Control", CONTROLS, read.control ?? "coordinated"),
    phases: add(["phases"], "Phases in use", NUMBERS, read.phases),
    coordinated: add(["coordinated"], "Coordinated phases", NUMBERS, read.coordinated ?? [2, 6]),
    offset: add(["offset"], "Offset", NUMBER, read.offset ?? 0),
    offset_to: add(["offset_to"], "Offset to", OFFSET_TO, read.offset_to ?? "first green"),
  };
  const phases = listOf(fields.phases.value);
  const placed = phases.filter(Number.isInteger).reduce(placeInRings, listOf(read.rings ?? ["1 2 | 3 4", "5 6 | 7 8"]));
  const rings = placed.map((ring, k) => add(["rings", k], `Ring ${k + 1}`, TEXT, ring));
  const times = Object.fromEntries(Object.entries(TIMES).map(([name, { heading, kind = NUMBER }]) =>
    [name, phases.map((phase) => add([name, phase], `Phase ${phase} ${heading.toLowerCase()}`, kind, timeAsRead(read, name, phase)))]));
  const table = { ...valuesOf(fields), phases, rings: rings.map((each) => each.value) };
  for (const [name, own] of Object.entries(times)) table[name] = own.map((each) => each.value);
  return { fields, rings, times, table };
}

function timeAsRead(read, name, phase) {
  const { unstated, added = unstated } = TIMES[name], place = listOf(read.phases).indexOf(phase);
  if (place < 0) return added;
  return Array.isArray(read[name]) ? read[name][place] : read[name] ?? unstated;
}

/** Puts a phase in its usual place: 1 to 4 in the first ring, and 1, 2, 5 and 6 before the barrier. */
function placeInRings(rings, phase) {
  const sides = rings.map((ring) => ring.split("|").map(numbersIn));
  if (sides.flat(2).includes(phase)) return rings;
  const ring = sides[Math.min(phase > 4 ? 1 : 0, sides.length - 1)];
  const side = ring[Math.min((phase - 1) % 4 < 2 ? 0 : 1, ring.length - 1)];
  side.splice(phase % 2 ? 0 : side.length, 0, phase);
  return sides.map((each) => each.map((phases) => phases.join(" ")).join(" | "));
}
