// A long job on the server, with its progress and a way to cancel it. It lasts through a reload.

import { api, element, guarded, Offline, recall, remember, report } from "./common.js";

const POLL = 400;  // milliseconds

/**
 * `name` is the first part of its routes. `show(result)` is called with null when a run starts or is given up.
 * With `keptHere`, `show` keeps the result, and it is not fetched again after a reload.
 */
export function longRun(name, node, show, { keptHere = false } = {}) {
  const label = element("span"), bar = element("progress", { ariaLabel: "Progress" });
  let run = recall(`${name} run`);
  const call = (own, path = "", method = "GET") =>
    api(`${name}/runs/${own.id}${path}`, null, { method, headers: { "X-Run-Token": own.token } });

  function keep(next) {
    remember(`${name} run`, (run = next));
    node.hidden = !run;
  }

  async function discard() {
    const old = run;
    keep(null);
    show(null);
    if (old) await call(old, "", "DELETE").catch(() => {});  // the server may have forgotten it already
  }

  async function follow(own) {
    while (run === own) {
      try {
        const { state, detail, ...progress } = await call(own);
        const result = state === "done" && (await call(own, "/result"));
        if (run !== own) return;
        if (state === "failed") throw new Error(detail);
        node.hidden = Boolean(result);
        if (result && keptHere) keep(null);
        if (result) return show(result);
        label.textContent = `${Math.round(progress.seconds)} s: ${progress.label}`;
        if (progress.share === null) bar.removeAttribute("value");
        else bar.value = progress.share;
      } catch (error) {
        if (run !== own) return;
        report(error);
        if (!(error instanceof Offline)) return keep(null);
      }
      await new Promise((wake) => setTimeout(wake, POLL));
    }
  }

  node.replaceChildren(bar, label, element("button", { type: "button", onclick: guarded(node, discard) }, "Cancel"));
  if (run) follow(run);
  return {
    discard,
    async start(order) {
      await discard();
      keep(await api(`${name}/runs`, order));
      follow(run);
    },
  };
}
