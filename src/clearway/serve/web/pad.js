// The buttons with which a person plays: an aircraft or junction, and then what it is to do.

import { element, guarded, onKeys } from "./common.js";

const DIGITS = 10;  // later choices have no key

/** `act(pick, step)` plays the choice that `pick` takes from that step's frame, or with no step from the last. */
export function actionPad(player, task, act) {
  const heading = element("h2"), status = element("p");
  const [tabs, choices] = ["tabs", "choices"].map((className) => element("div", { className }));
  const keys = element("p", { className: "hint keys" });
  const node = element("div", { className: "pad" }, heading, tabs, status, choices, keys);
  let frame, chosen = 0, waiting = 0;

  const take = (place) => guarded(node, async () => {
    const panel = chosen, pick = (each) => [each.wait, ...each.panels[panel].choices][place];
    // A click that comes while others wait follows them, and not the step on screen.
    const step = waiting++ ? null : player.step;
    await act(pick, step).finally(() => waiting--);
  });

  /** A sector's row has no choices while it has no aircraft, so this goes on to the next that has. */
  function nextWithChoices(panel, by) {
    const { length } = frame.panels, inTurn = frame.panels.map((_, k) => (((panel + k * by) % length) + length) % length);
    return inTurn.find((k) => frame.panels[k].choices.length) ?? inTurn[0];
  }

  function choose(panel = chosen, by = 1) {
    chosen = nextWithChoices(panel, by);
    show(frame);
    if (task.has_networks) player.showLarge(chosen);
  }

  /** Buttons are kept from step to step, so that a click or the focus is never lost. */
  function buttons(parent, count, onclick) {
    while (parent.children.length > count) parent.lastChild.remove();
    while (parent.children.length < count) parent.append(element("button", { onclick: onclick(parent.children.length) }));
    return [...parent.children];
  }

  function headline() {
    const later = player.last - player.step;
    if (player.playing) return "Replaying your moves";
    if (later) return `An action here sets aside your ${later} later ${later === 1 ? "move" : "moves"}`;
    return frame.ending ? "The episode has ended, and is in Analytics" : "Your action";
  }

  function show(shown) {
    frame = shown;
    chosen = nextWithChoices(chosen, 1);
    const { panels } = frame, several = panels.length > 1, offered = [frame.wait, ...panels[chosen].choices];
    heading.textContent = headline();
    buttons(tabs, several ? panels.length : 0, (k) => () => choose(k)).forEach((button, k) => {
      const { name, urgent } = panels[k];
      Object.assign(button, { ariaLabel: name, ariaPressed: String(k === chosen), className: urgent ? "urgent" : "" });
      button.hidden = !panels[k].choices.length;
      button.textContent = name.replace(/^\S+ /, "") + (urgent ? " !" : "");
    });
    status.replaceChildren(element("b", {}, `${panels[chosen].name}. `), panels[chosen].status);
    buttons(choices, offered.length, take).forEach((button, k) => {
      const { label, refusal, note } = offered[k];
      Object.assign(button, { ariaLabel: label, title: refusal, disabled: Boolean(player.playing || frame.ending || refusal) });
      const key = k < DIGITS ? element("kbd", {}, String(k)) : "", count = note ? element("b", {}, note) : "";
      button.replaceChildren(key, label, count, element("small", {}, frame.ending ? "" : refusal));
    });
    keys.textContent = `Keys: the numbers act${several ? ", and A and D or a click on the picture choose whom for" : ""}. ← → step, and P plays.`;
    player.screens[0].repaint(several ? chosen : null);
  }

  const digits = Array.from({ length: DIGITS }, (_, k) => [k, () => choices.children[k]?.click()]);
  onKeys(node, { ...Object.fromEntries(digits), a: () => choose(chosen - 1, -1), d: () => choose(chosen + 1) });
  return { node, show, choose };
}
