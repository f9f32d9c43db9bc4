// The form's fields. What is typed is kept as typed, and a field's value is worked out from it afresh each time.

import { element } from "../common.js";

export const listOf = (value) => [value ?? []].flat();
export const rounded = (value) => (typeof value === "number" ? +value.toFixed(4) : value);  // as in a project file

/** What is not a number stays text, for the server to say what is wrong with it. */
const numberOrText = (text) => (/^\s*-?(\d{1,15}\.?\d*|\.\d+)\s*$/.test(text) ? +text : text);
export const numbersIn = (text) => text.split(/[\s,]+/).filter(Boolean).map(numberOrText);
const showNumbers = (value) => listOf(value).map(rounded).join(" ");

function readPairs(text) {
  const pairs = text.split(",").filter((each) => each.trim()).map((each) => each.match(/^\s*(\w+)[\s=:]+(\S.*)$/));
  if (pairs.includes(null)) return text;
  return Object.fromEntries(pairs.map(([, name, values]) => {
    const numbers = numbersIn(values);
    return [name.toUpperCase(), numbers.length === 1 ? numbers[0] : numbers];
  }));
}

function showPairs(value) {
  if (typeof value === "string") return value;
  return Object.entries(value ?? {}).map(([name, each]) => `${name} = ${showNumbers(each)}`).join(", ");
}

// A kind of field has `show`, which gives the text for a value, and `read`, which gives the value of a text.
export const TEXT = { className: "words", show: (value) => String(value ?? ""), read: (text) => text };
export const NUMBER = { className: "figure", inputMode: "decimal", show: (value) => String(rounded(value) ?? ""), read: numberOrText };
export const NUMBERS = { className: "figure", show: showNumbers, read: numbersIn };
export const TEXTS = { className: "words", show: (value) => listOf(value).join(", "), read: (text) => text.split(",").map((each) => each.trim()) };
export const PAIRS = { className: "words", show: showPairs, read: readPairs };  // like "L = 5, T = 2"
export const TICK = { show: Boolean, read: Boolean };

/** Each option is a value, or a value and its label. */
export const choice = (options) => ({ ...TEXT, options: options.map((each) => (Array.isArray(each) ? each : [each, each])) });

export const idOf = (keys) => JSON.stringify(keys);

/** Makes the fields whose texts are in one `group` of the tab's state. */
export class Fields {
  all = [];

  constructor(state, group) {
    Object.assign(this, { group, typed: state[group] });
  }

  /** `keys` tell the field from all others. It has the value `initial` until something else is typed. */
  add(keys, label, kind, initial) {
    const id = idOf(keys), initialText = kind.show(initial), text = this.typed[id] ?? initialText;
    const isEdited = text !== initialText, value = isEdited ? kind.read(text) : initial;
    const field = { group: this.group, id, keys, label, kind, text, value, initialText, isEdited };
    this.all.push(field);
    return field;
  }
}

/** The change to the state that puts texts in fields. Each of `entries` is a field and its text. */
export function typing(state, ...entries) {
  const changes = {};
  for (const [{ group, id }, text] of entries) changes[group] = { ...(changes[group] ?? state[group]), [id]: text };
  return changes;
}

/** Calls `ontyped(field, text)` at each keystroke, tick or choice within `node`. */
export function onTyping(node, ontyped) {
  node.addEventListener("input", ({ target }) => {
    const { group } = target.dataset;
    if (group) ontyped({ group, id: target.name }, target.type === "checkbox" ? target.checked : target.value);
  });
}

export function control({ group, id, label, kind, text, initialText, isEdited, isFaulty }, properties = {}) {
  let node;
  if (kind.options) {
    const options = kind.options.some(([value]) => value === text) ? kind.options : [...kind.options, [text, text]];
    node = element("select", {}, ...options.map(([value, name]) => new Option(name, value)));
    node.value = text;
  } else if (kind === TICK) {
    node = element("input", { type: "checkbox", checked: text });
  } else {
    const { className, inputMode = "text" } = kind;
    node = element("input", { value: text, size: text.length + 2, className, inputMode, autocomplete: "off", spellcheck: false });
  }
  Object.assign(node, { name: id, ariaLabel: label, ariaInvalid: isFaulty ? "true" : null }, properties);
  node.dataset.group = group;
  if (isEdited && group === "edits") {
    node.classList.add("edited");
    if (kind !== TICK) node.title = initialText ? `It was ${initialText}` : "It was blank";
  }
  return node;
}

/** A field with its label, or with a shorter `caption`. */
export function labelled(field, { caption = field.label, ...properties } = {}) {
  const input = control(field, properties);
  return field.kind === TICK ? element("label", { className: "tick" }, input, caption) : element("label", {}, caption, input);
}

export const button = (label, onclick, properties = {}) => element("button", { type: "button", onclick, ...properties }, label);
export const hint = (text) => element("p", { className: "hint" }, text);
export const row = (...children) => element("div", { className: "fields" }, ...children.filter(Boolean));
export const list = (texts, className = "") => element("ul", { className }, ...texts.map((text) => element("li", {}, text)));
export const counted = (count, noun) => `${count || "No"} ${noun}${count === 1 ? "" : "s"}`;
export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}${text.endsWith(".") ? "" : "."}`;
