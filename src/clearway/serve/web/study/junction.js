// The form for one junction of the draft: its sketch, approaches, movements and timing.

import { element, svg, table } from "../common.js";
import { inPeriod, TIMES } from "./draft.js";
import { button, control, hint, labelled, row } from "./fields.js";
import { BOUNDS, UNITS } from "./names.js";

/** All its columns are set to the left. */
const grid = (headings, rows) => element("div", { className: "scroll" }, table(headings, rows, [...headings.keys()]));

export function sketchOf({ size, roads, road_width, arrows }, name) {
  const tip = svg("marker", { id: "tip", viewBox: "0 0 6 6", refX: 1, refY: 3, markerWidth: 3, markerHeight: 3, orient: "auto" },
    svg("polygon", { points: "0,0 6,3 0,6" }));
  return svg("svg", { viewBox: `0 0 ${size} ${size}`, role: "img", "aria-label": `Sketch of ${name}` }, tip,
    svg("path", { class: "road", d: roads, "stroke-width": road_width }), ...arrows.map((d) => svg("path", { class: "arrow", d })));
}

export function approachesForm({ approaches }, units) {
  const columns = {
    lanes: `Lanes, with bays in ${UNITS[units].length}`, speed: `Speed, ${UNITS[units].speed}`, street: "Street",
    turn_on_red: "Turn on red", flashing_yellow: "Flashing yellow arrow",
  };
  if (approaches.some((each) => each.fields.walk_phase.initialText)) columns.walk_phase = "Walk phase";
  const rows = approaches.map(({ bound, fields }) => [BOUNDS[bound], ...Object.keys(columns).map((key) => control(fields[key]))]);
  return grid(["Approach", ...Object.values(columns)], rows);
}

/** `type` is given fields with their new texts. */
export function movementsForm({ movements, table: junction }, type) {
  const hasSignal = junction.signal !== false;
  const rows = movements.map((movement) => {
    const { label, hasLane, volumes } = movement;
    const ban = button("Ban it", () => type(...volumes.map((each) => [each, "0"])), { ariaLabel: `Ban ${label.toLowerCase()}` });
    const withNoLane = ["No lane", volumes.some((each) => each.value !== 0) ? ban : ""];
    const withLane = hasSignal ? [control(movement.protected), control(movement.permitted)] : ["", ""];
    return [label, ...volumes.map((each) => control(each)), ...(hasLane ? withLane : withNoLane)];
  });
  const periods = Object.keys(junction.period).map((name) => `${name[0].toUpperCase()}${name.slice(1)} volume`);
  return grid(["Movement", ...periods, ...(hasSignal ? ["Protected phase", "Permitted phase"] : ["", ""])], rows);
}

/** The texts that give the other periods this one's phases and times, and leave them their splits and offsets. */
function copiesOf({ fields, rings, times: { split, ...times } }, periods) {
  const shared = [fields.phases, fields.coordinated, fields.offset_to, ...rings, ...Object.values(times).flat()];
  return periods.flatMap((period) => shared.map((field) => [inPeriod(field, period), field.text]));
}

export function timingForm(junction, period, type) {
  const timing = junction.timings.get(period), { controller } = junction.table;
  if (!timing) return [hint(controller ? `The controller of ${controller} runs this junction too.` : "This junction has no signal.")];
  const { fields, rings, times, table: { phases } } = timing;
  const shown = [...phases.keys()].filter((k) => Number.isInteger(phases[k]) && phases.indexOf(phases[k]) === k);
  const rows = Object.entries(TIMES).map(([name, { heading }]) => [heading, ...shown.map((k) => control(times[name][k]))]);
  const explained = (field, more) => labelled(field, { caption: `${field.label}. ${more}` });
  const others = [...junction.timings.keys()].filter((each) => each !== period);
  const copy = () => type(...copiesOf(timing, others));
  return [
    junction.table.period[period].neighbour_only && hint("This signal is only a neighbour. It is simulated on its own timing, and not studied."),
    explained(fields.on_the_street, "Without this tick, it is only a plan to start from."),
    explained(fields.locked, "Every new plan then leaves it as it is."),
    row(...[fields.control, fields.phases, ...rings, fields.coordinated, fields.offset, fields.offset_to].map((each) => labelled(each))),
    grid(["Seconds", ...shown.map((k) => `Phase ${phases[k]}`)], rows),
    others.length > 0 && row(button(`Copy to ${others.join(", ")}`, copy), hint("This copies the phases, the rings and every time but the splits and the offset.")),
  ];
}
