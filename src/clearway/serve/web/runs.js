// A long job on the server, with its progress and a way to cancel it. It lasts through a reload.

import { api, element, guarded, Offline, report } from "./common.js";
import { isDuplicate, State } from "./state.js";

const POLL = 400;  // milliseconds

/**
 * `name` is the first part of its routes. `button` starts a run, and is disabled while one is under way.
 * `onresult(result, run)` is called only when a run has ended well, so a failure leaves the last result alone.
 * That `run` has the `about` that it was started with, and `resultOf(run)` fetches its result again.
 */
export function longRun(name, node, button, onresult) {
  const label = element("span", { role: "status" }), bar = element("progress", { ariaLabel: "Progress" });
  const stop = element("button", { type: "button", onclick: guarded(node, cancel) });
  const call = (run, path = "", method = "GET") =>
    api(`${name}/runs/${run.id}${path}`, null, { method, headers: { "X-Run-Token": run.token } });
  const resultOf = (run) => call(run, "/result");

  const state = new State(`${name} run`, { run: null, failure: "" }, ({ run, failure }) => {
    node.hidden = !run && !failure;
    node.classList.toggle("failed", Boolean(failure));
    bar.hidden = !run;
    bar.removeAttribute("value");
    label.textContent = failure || "Starting";
    stop.textContent = run ? "Cancel" : "Dismiss";
    button.ariaDisabled = String(Boolean(run));
  });

  async function cancel() {
    const { run } = state.now;
    if (run) await call(run, "", "DELETE").catch((error) => error instanceof Offline && Promise.reject(error));
    state.update({ run: null, failure: "" });
  }

  async function follow(run) {
    const isCurrent = () => state.now.run === run && node.ariaBusy !== "true";  // it is busy while it cancels
    while (state.now.run === run) {
      try {
        const { state: stage, detail, ...progress } = await call(run);
        if (stage === "failed") throw new Error(detail);
        const result = stage === "done" && (await resultOf(run));
        if (result && isCurrent()) {
          state.update({ run: null });
          return await guarded(node, () => onresult(result, run))();
        }
        if (stage === "running" && isCurrent()) showProgress(progress);
      } catch (error) {
        if (error instanceof Offline) report(error);
        else if (isCurrent()) state.update({ run: null, failure: `The run has no result, because ${error.message}.` });
      }
      await new Promise((wake) => setTimeout(wake, POLL));
    }
  }

  function showProgress({ seconds, label: doing, share }) {
    label.textContent = `${Math.round(seconds)} s: ${doing}`;
    if (share === null) bar.removeAttribute("value");
    else bar.value = share;
  }

  node.replaceChildren(bar, label, stop);
  state.update(isDuplicate ? { run: null } : {});  // the run is the other tab's, to follow and to cancel
  if (state.now.run) follow(state.now.run);
  let isStarting = false;
  return {
    resultOf,
    async start(order, about = null) {
      if (isStarting) return;
      if (state.now.run) throw new Error("A run is under way. Wait for it, or cancel it");
      isStarting = true;
      const started = await api(`${name}/runs`, order).finally(() => (isStarting = false));
      state.update({ run: { ...started, about }, failure: "" });
      follow(state.now.run);
    },
  };
}
