// Building the page and calling the server. Text always goes in as text nodes, never as markup.

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** `text` lists the columns that are set to the left. */
export function table(headings, rows, text = [0]) {
  const line = (tag, cells) =>
    element("tr", {}, ...cells.map((cell, k) => element(tag, { className: text.includes(k) ? "text" : "" }, ...[cell].flat())));
  return element("table", {}, ...(headings ? [line("th", headings)] : []), ...rows.map((cells) => line("td", cells)));
}

/** Keeps the choice if it is still there. `blank` labels an empty first choice. */
export function fill(select, values, blank) {
  const chosen = select.value;
  select.replaceChildren(...(blank ? [new Option(blank, "")] : []), ...values.map((value) => new Option(value, value)));
  if (values.includes(chosen)) select.value = chosen;
}

export const words = (name) => name.replaceAll("_", " ");

export function number(value) {
  if (value === undefined) return "";
  return Number.isInteger(value) ? String(value) : value.toFixed(Math.abs(value) < 10 ? 3 : 1);
}

// A seed can have 63 bits, and a JavaScript number has 53. So in the page a seed is text, and in JSON a number.
const SEEDS = ["seed", "seed0"];

function readSeed(key, value, context) {
  if (!SEEDS.includes(key) || typeof value !== "number") return value;
  return Number.isSafeInteger(value) ? String(value) : context.source;
}

function writeSeed(key, value) {
  if (!SEEDS.includes(key)) return value;
  return Number.isSafeInteger(+value) ? +value : JSON.rawJSON(String(BigInt(value)));
}

export async function api(path, body) {
  const response = await fetch(`/api/${path}`, body && { method: "POST", body: JSON.stringify(body, writeSeed) });
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).detail ?? response.statusText);
  const text = await response.text();
  return JSON.parse(text, text.includes('"seed') ? readSeed : undefined);  // frames are long, and have no seed
}

/** Keeps a value through a reload, for this browser tab alone. */
export const remember = (name, value) => sessionStorage.setItem(name, JSON.stringify(value));
export const recall = (name) => JSON.parse(sessionStorage.getItem(name));

/** An event handler that marks `node` as busy while it runs, and shows any error. */
export function guarded(node, work) {
  let running = 0;
  return async (event) => {
    event?.preventDefault();
    const problem = document.querySelector("#problem");
    problem.hidden = true;
    running++;
    node.ariaBusy = "true";
    try {
      await work(event);
    } catch (error) {
      Object.assign(problem, { textContent: error.message, hidden: false });
    } finally {
      node.ariaBusy = String(--running > 0);
    }
  };
}

/** `work`, made so that each call waits for those before it. */
export function inTurn(work) {
  let last = Promise.resolve();
  return (...values) => (last = last.catch(() => {}).then(() => work(...values)));
}

/** Calls `load(value)` and then `show(result, value)`, unless there has been a later call meanwhile. */
export function latestOnly(load, show) {
  let calls = 0;
  return async (value) => {
    const call = ++calls, result = await load(value);
    if (call === calls) show(result, value);
  };
}
