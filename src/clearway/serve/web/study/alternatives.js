// A project's alternatives: their list in the tab's state, their part of the draft, and their form.

import { element, words } from "../common.js";
import { button, choice, hint, labelled, NUMBER, NUMBERS, PAIRS, row, TEXT, TEXTS, TICK } from "./fields.js";
import { BOUNDS, boundsOf, titleOf } from "./names.js";

// What the form offers to change. Any other change that a project file has is shown too, under its own keys.
const OF_AN_APPROACH = {
  lanes: { label: "lanes", kind: TEXT, example: "L(150) T TR" },
  protected: { label: "protected phases", kind: PAIRS, example: "L = 5, T = 2" },
  permitted: { label: "permitted phases", kind: PAIRS, example: "L = 2" },
  speed: { label: "speed", kind: NUMBER },
  turn_on_red: { label: "turn on red", kind: TICK },
  flashing_yellow: { label: "flashing yellow arrow", kind: TICK },
};

const newId = () => Math.random().toString(36).slice(2);
const newChange = (junction, keys, value) => ({ id: newId(), junction, keys, value });

/** The list for the state, with each alternative after the one that it starts from. */
export function alternativesIn(project) {
  const found = new Map();
  const add = (name) => {
    const { from, growth = 1, retime, junction = {} } = project.alternative[name];
    const changes = Object.entries(junction).flatMap(([place, table]) => changesIn(table).map((each) => newChange(place, ...each)));
    found.set(name, { id: newId(), name, from: found.get(from)?.id ?? from ?? "", growth, retime, changes });
  };
  const waiting = Object.keys(project.alternative ?? {});
  while (waiting.length) {
    const next = waiting.findIndex((name) => !waiting.includes(project.alternative[name].from));
    add(...waiting.splice(Math.max(next, 0), 1));
  }
  return [...found.values()];
}

/** Each value that an alternative gives a junction, after the keys that lead to it. */
function changesIn(table) {
  const within = (keys, values) => Object.entries(values).map(([key, value]) => [[...keys, key], value]);
  return within([], table).flatMap(([keys, value]) => {
    if (keys[0] === "period") return within(keys, value).flatMap((each) => within(...each));
    return keys[0] in BOUNDS || ["timing", "added"].includes(keys[0]) ? within(keys, value) : [[keys, value]];
  });
}

/** Each has the `value` that the junction has now. */
function changesOnOffer(junction) {
  const ofApproaches = boundsOf(junction).flatMap((bound) => Object.entries(OF_AN_APPROACH).map(([key, each]) =>
    ({ ...each, keys: [bound, key], label: `${BOUNDS[bound]} ${each.label}`, value: junction[bound][key] })));
  const ofPeriods = Object.entries(junction.period).flatMap(([name, { phases, split, offset }]) => [
    { keys: ["added", name], label: `${name}: added trips an hour`, kind: PAIRS, value: {}, example: "EBL = 40, NBT = 25" },
    { keys: ["period", name, "volumes"], label: `${name}: other volumes`, kind: PAIRS, value: {}, example: "EBL = 0" },
    ...(phases ? [
      { keys: ["period", name, "split"], label: `${name}: splits`, kind: NUMBERS, value: split },
      { keys: ["period", name, "offset"], label: `${name}: offset`, kind: NUMBER, value: offset },
    ] : []),
  ]);
  return [...ofApproaches, ...ofPeriods];
}

function kindOf(value) {
  if (Array.isArray(value)) return value.some((each) => typeof each === "string") ? TEXTS : NUMBERS;
  return { boolean: TICK, number: NUMBER, object: PAIRS }[typeof value] ?? TEXT;
}

function changeDraft(add, read, junctions) {
  const junction = add(["junction"], "Junction", choice(junctions.map((each) => [each.name, titleOf(each)])), read.junction);
  const table = junctions.find((each) => each.name === junction.value), asRead = JSON.stringify(read.keys);
  const offers = new Map((table ? changesOnOffer(table) : []).map((each) => [JSON.stringify(each.keys), each]));
  const what = add(["what"], "Change", choice([]), asRead), keys = JSON.parse(what.value);
  for (const id of [asRead, what.value].filter((each) => !offers.has(each))) {
    offers.set(id, { label: words(JSON.parse(id).join(" ")), kind: kindOf(read.value) });
  }
  what.kind = choice([...offers].map(([id, { label }]) => [id, label]));
  const offer = offers.get(what.value), isAsRead = !junction.isEdited && !what.isEdited;
  const value = add(["value", junction.value, ...keys], "To", offer.kind, (isAsRead ? read.value : null) ?? offer.value ?? "");
  return { id: read.id, junction, what, value, keys: [junction.value, ...keys], label: offer.label, example: offer.example };
}

/** Returns false if the table already has a value there. */
function put(table, [key, ...rest], value) {
  if (rest.length) return put((table[key] ??= Object.create(null)), rest, value);
  if (key in table) return false;
  table[key] = value;
  return true;
}

/** It has a `fault` only for what a project file could not even say: the same key twice. */
export function alternativesDraft(fields, listed, junctions) {
  const alternatives = [], table = Object.create(null);
  let fault = null;
  for (const read of listed) {
    const add = (keys, ...rest) => fields.add(["alternative", read.id, ...keys], ...rest);
    const name = add(["name"], "Name", TEXT, read.name);
    const earlier = choice([["", "the streets as they are"], ...alternatives.map((each) => [each.id, each.name.value])]);
    const from = add(["from"], "Starts from", earlier, read.from), parent = alternatives.find((each) => each.id === from.value);
    const growth = add(["growth"], "Growth factor", NUMBER, read.growth);
    const inherited = parent?.retime.value ?? false, retime = add(["retime"], "Search for a new plan", TICK, read.retime ?? inherited);
    const changes = read.changes.map((each) => changeDraft((keys, ...rest) => add([each.id, ...keys], ...rest), each, junctions));
    const own = { from: parent?.name.value ?? (from.value || undefined), growth: growth.value, retime: retime.value, junction: Object.create(null) };
    for (const change of changes) {
      if (put(own.junction, change.keys, change.value.value)) continue;
      fault = { cause: `the alternative “${name.value}” changes “${change.label}” at ${change.keys[0]} twice; remove one`, fields: [change.what] };
    }
    if (!put(table, [name.value], own)) fault = { cause: `two alternatives have the name “${name.value}”; rename one`, fields: [name] };
    alternatives.push({ id: read.id, name, from, growth, retime, changes });
  }
  return { alternatives, table, fault };
}

/** `replace` is given the new list for the state, whenever one is added or removed. */
export function alternativesForm(draft, listed, replace) {
  const setChanges = (id, changed) => replace(listed.map((each) => (each.id === id ? { ...each, changes: changed(each.changes) } : each)));

  function addAlternative() {
    let number = listed.length + 1;
    while (`Alternative ${number}` in draft.project.alternative) number++;
    replace([...listed, { id: newId(), name: `Alternative ${number}`, from: "", growth: 1, changes: [] }]);
  }

  function addChange({ id }) {
    const [junction] = draft.project.junction, [bound] = boundsOf(junction);
    const taken = draft.alternatives.find((each) => each.id === id).changes.map((each) => each.what.value);
    const free = changesOnOffer(junction).find((each) => !taken.includes(JSON.stringify(each.keys)));
    setChanges(id, (changes) => [...changes, newChange(junction.name, free?.keys ?? [bound, "lanes"])]);
  }

  function card(alternative) {
    const { id, name, from, growth, retime, changes } = alternative;
    const child = draft.alternatives.find((each) => each.from.value === id);
    const remove = () => (!changes.length || confirm(`Remove “${name.value}” and its changes?`)) && replace(listed.filter((each) => each.id !== id));
    const changeRow = (change) => row(
      labelled(change.junction), labelled(change.what), labelled(change.value, { placeholder: change.example ?? "" }),
      button("Remove the change", () => setChanges(id, (own) => own.filter((each) => each.id !== change.id))));
    return element("div", { className: "alternative", role: "group", ariaLabel: name.value },
      row(...[name, from, growth, retime].map((each) => labelled(each))),
      element("div", { className: "changes" }, ...changes.map(changeRow)),
      row(button("Add a change", () => addChange(alternative)),
        button("Remove the alternative", remove, { disabled: Boolean(child) }),
        child && hint(`It stays while “${child.name.value}” starts from it.`)));
  }

  return [...draft.alternatives.map(card), row(button("Add an alternative", addAlternative))];
}
