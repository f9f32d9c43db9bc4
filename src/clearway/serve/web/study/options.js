// The two sets of options: how to read the files, and how to run the study.

import { choice, Fields, hint, labelled, NUMBER, row, TEXT, TICK } from "./fields.js";
import { BOUNDS, boundsOf, titleOf } from "./names.js";

const UNITS = choice([["", "the file's, or metres"], ["feet", "feet and mph"], ["metres", "metres and km/h"]]);
const DATE_ORDERS = choice([["", "as the file shows"], ["dmy", "day first"], ["mdy", "month first"]]);
const EFFORTS = choice([["0.3", "quick"], ["1", "usual"], ["2", "thorough"]]);

/** Those that are not blank, by name. */
function given(fields) {
  const filled = Object.entries(fields).filter(([, field]) => field && String(field.text).trim());
  return Object.fromEntries(filled.map(([name, field]) => [name, field.value]));
}

/** `values` are for the server. Options that name a part of the files are forgotten with those files. */
export function readingOptions(state) {
  const lasting = new Fields(state, "options"), ofTheFiles = new Fields(state, "part");
  const units = lasting.add(["units"], "Units", UNITS, "");
  const nodes = ofTheFiles.add(["nodes"], "Nodes", TEXT, "");
  const counts = {
    site: ofTheFiles.add(["site"], "Site", TEXT, ""),
    day: ofTheFiles.add(["day"], "Day", TEXT, ""),
    date_order: lasting.add(["date_order"], "Date order", DATE_ORDERS, ""),
    drives_on: lasting.add(["drives_on"], "Traffic keeps", choice(["right", "left"]), "right"),
    add_repeats: lasting.add(["add_repeats"], "Add repeats", TICK, false),
    time_of_day: lasting.add(["time_of_day"], "Time of day", TICK, false),
  };
  const ofCounts = [
    labelled(counts.site, { placeholder: "if there are several" }), labelled(counts.day, { placeholder: "2025-03-18, or all" }),
    labelled(counts.date_order), labelled(counts.drives_on),
    labelled(counts.add_repeats, { caption: "Add repeats: add up rows that have the same time and movement" }),
    labelled(counts.time_of_day, { caption: "Time of day: split a count of six hours or more into periods that each need a plan" }),
  ];
  const mayBeCounts = !state.map && !state.chosen?.names.some((name) => /\.toml$/i.test(name));
  return { nodes, values: given({ units, nodes, ...counts }), form: [labelled(units), ...(mayBeCounts ? ofCounts : [])] };
}

/** The choices of `clearway study`. Those that name a part of the project are forgotten with the project. */
export function studyChoices(state, draft) {
  const lasting = new Fields(state, "options"), ofTheProject = new Fields(state, "choices");
  const junctions = draft.project.junction, periods = Object.keys(junctions[0].period);
  const signals = draft.junctions.filter((each) => each.timings.get(periods[0]));
  const directions = Object.entries(BOUNDS).filter(([bound]) => junctions.some((each) => boundsOf(each).includes(bound)));

  const effort = lasting.add(["effort"], "Search", EFFORTS, "1");
  const period = periods.length > 1 && ofTheProject.add(["period"], "Periods to study", choice([["", "all"], ...periods]), "");
  const cycles = ["Shortest", "Longest"].map((end) => ofTheProject.add([end], `${end} cycle, s`, NUMBER, ""));
  const favour = ofTheProject.add(["favour"], "Direction to favour", choice([["", "none"], ...directions]), "");
  const locks = signals.length < 2 ? [] : signals.map(({ name, table }) =>
    ({ name, caption: titleOf(table), field: ofTheProject.add(["lock", name], `Keep the timing of ${name}`, TICK, false) }));
  const neighbours = state.source.isModel && ofTheProject.add(["neighbours"], "Simulate the coordinated neighbours too, on their own timing", TICK, true);
  const alternatives = draft.alternatives.length > 0 && ofTheProject.add(["alternatives"], "Study the alternatives too", TICK, true);
  const report = {
    title: ofTheProject.add(["title"], "Title", TEXT, ""),
    firm: lasting.add(["firm"], "Firm", TEXT, ""),
    date: lasting.add(["date"], "Date", TEXT, ""),
    value_of_time: lasting.add(["value_of_time"], "Worth of a vehicle-hour", NUMBER, ""),
    days_a_year: lasting.add(["days_a_year"], "Days like this in a year", NUMBER, ""),
  };
  const unstated = { title: draft.project.title ?? "", firm: draft.project.firm ?? "", date: "today", value_of_time: "20", days_a_year: "250" };

  return {
    values: {
      ...given({ period, favour, neighbours, alternatives }), effort: +effort.value, cycle_range: Object.values(given(cycles)),
      lock: locks.filter((each) => each.field.value).map((each) => each.name), report: given(report),
    },
    form: [
      row(...[effort, period, ...cycles, favour].filter(Boolean).map((each) => labelled(each))),
      hint("With both cycles given, the report has a table of delay by cycle. A favoured direction's through traffic counts three times in the search."),
      row(locks.length > 0 && hint("Keep the timing of:"), ...locks.map(({ field, caption }) => labelled(field, { caption }))),
      row(...[neighbours, alternatives].filter(Boolean).map((each) => labelled(each))),
    ],
    reportForm: Object.entries(report).map(([name, field]) => labelled(field, { placeholder: unstated[name] })),
  };
}
