// Asking the server about the draft, and showing what it says: the audit, the doubts and the assumptions.

import { element, report } from "../common.js";
import { counted, hint, list, sentence } from "./fields.js";

const PAUSE = 350;  // milliseconds without a keystroke

/**
 * Returns a function to call after every change. Once typing has paused, that calls `ask` if `isDue` says so.
 * There is one question at a time. One that fails is asked again only after the next change.
 */
export function whenIdle(isDue, ask) {
  let timer, isAsking = false;
  async function attempt() {
    if (isAsking || !isDue()) return;
    isAsking = true;
    await ask().catch(report).finally(() => (isAsking = false));
  }
  return () => {
    clearTimeout(timer);
    timer = setTimeout(attempt, PAUSE);
  };
}

/** Each finding once, with its periods if it is not in all. Those at the junction that is on show come first. */
export function findingsOf({ findings = [] }, periods, shown) {
  const inOrder = findings.toSorted((one, other) => (other.junction === shown) - (one.junction === shown));
  return [...Map.groupBy(inOrder, (each) => each.message)].map(([message, own]) =>
    (own.length < periods.length ? `${own.map((each) => each.period).join(", ")}: ${message}` : message));
}

/** `status` says why there is no audit of the draft as it is now, if there is none. */
export function checksView(checked, findings, status, lacks) {
  const verdict = findings.length ? `${counted(findings.length, "finding")}:` : "No findings.";
  const section = (title, texts) => element("div", { hidden: !texts.length }, element("h3", {}, title), list(texts.map(sentence), "doubts"));
  return [
    hint("The audit looks for conflicting greens, yellow traps, short yellows, short walks and neighbours out of step."),
    element("p", { className: "verdict" }, status || verdict),
    element("div", { className: status ? "outdated" : "" },
      list(findings, "doubts findings"), section("Doubts about the data", checked.doubts ?? [])),
    element("div", { className: "lacks" }, section("Edits that the Synchro model cannot hold", lacks),
      lacks.length ? hint("The study and the saved project have these. The files for Synchro have all your other edits.") : ""),
  ];
}
