// Building the page and calling the server. Text always goes in as text nodes, never as markup.

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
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

export class Offline extends Error {}

/** With a `body` it posts that. `onreply` is given the response, and other options are those of fetch. */
export async function api(path, body, { onreply, ...options } = {}) {
  const sent = body ? { method: "POST", body: JSON.stringify(body, writeSeed) } : {};
  const response = await fetch(`/api/${path}`, { ...sent, ...options }).catch(() => {
    throw new Offline("The server is not answering. Your work here is kept, and this note goes when it is back");
  });
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).detail ?? response.statusText);
  onreply?.(response);
  const text = await response.text();
  return JSON.parse(text, text.includes('"seed') ? readSeed : undefined);  // frames are long, and have no seed
}

let watching = null;

/** Shows an error at the top. One about a stopped server goes once the server answers again. */
export function report(error) {
  const problem = document.querySelector("#problem"), { message } = error;
  Object.assign(problem, { textContent: message[0].toUpperCase() + message.slice(1), hidden: false });
  clearTimeout(watching);
  if (!(error instanceof Offline)) return;
  const isBack = () => {
    problem.hidden = true;
    window.onhashchange ? window.onhashchange() : location.reload();  // which loads what the tab lacks
  };
  watching = setTimeout(() => fetch("/health").then(isBack, () => report(error)), 1000);
}

/** Shortcut keys, for as long as `node` is on show and nothing is being typed. */
export function onKeys(node, handlers) {
  addEventListener("keydown", (event) => {
    const handler = handlers[event.key] ?? handlers[event.key?.toLowerCase()];
    const elsewhere = event.ctrlKey || event.metaKey || event.altKey || event.target.closest?.("input:not([type=range]), select, textarea");
    if (!handler || elsewhere || !node.offsetParent) return;
    event.preventDefault();
    handler();
  });
}

/** An event handler that marks `node` as busy while it runs, and shows any error. */
export function guarded(node, work) {
  let running = 0;
  return async (event) => {
    event?.preventDefault();
    document.querySelector("#problem").hidden = true;
    running++;
    node.ariaBusy = "true";
    try {
      await work(event);
    } catch (error) {
      report(error);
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

/** Calls `load(value)` and then `show(result, value)`, unless there has been a later call or a `cancel` meanwhile. */
export function latestOnly(load, show) {
  let calls = 0;
  async function latest(value) {
    const call = ++calls, result = await load(value);
    if (call === calls) await show(result, value);
  }
  return Object.assign(latest, { cancel: () => calls++ });
}

/** What is in a form's named fields, as it was typed. Ticked boxes give a list. */
export function typedIn(form) {
  const data = new FormData(form), isBox = (name) => form.querySelector(`[name="${name}"]`).type === "checkbox";
  return Object.fromEntries([...data].map(([name, value]) => [name, isBox(name) ? data.getAll(name) : value]));
}

/** Leaves alone a field that has the value already, so that the cursor stays where it is. */
export function setFields(form, values) {
  for (const field of form.querySelectorAll("[name]")) {
    const value = values[field.name];
    if (field.type === "checkbox") field.checked = Boolean(value?.includes(field.value));
    else if (value !== undefined && field.value !== String(value)) field.value = value;
  }
}
