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
export const number = (value) => (Number.isInteger(value) ? String(value) : value.toFixed(Math.abs(value) < 10 ? 3 : 1));

export async function api(path, body) {
  const response = await fetch(`/api/${path}`, body && { method: "POST", body: JSON.stringify(body) });
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).detail ?? response.statusText);
  return response.json();
}

/** An event handler that marks `node` as busy while it runs, ignores events meanwhile, and shows any error. */
export function guarded(node, work) {
  return async (event) => {
    event?.preventDefault();
    if (node.ariaBusy === "true") return;
    const problem = document.querySelector("#problem");
    problem.hidden = true;
    node.ariaBusy = "true";
    try {
      await work(event);
    } catch (error) {
      Object.assign(problem, { textContent: error.message, hidden: false });
    } finally {
      node.ariaBusy = "false";
    }
  };
}
