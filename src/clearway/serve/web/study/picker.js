// Picking signals or a corridor from a Synchro model. The field "Nodes" holds the pick, and the map only shows it.

import { element } from "../common.js";
import { button, choice, counted, Fields, hint, labelled, row } from "./fields.js";
import { drawMap, onMapGestures, viewOf } from "./map.js";
import { withStreets } from "./names.js";
import { readingOptions } from "./options.js";
import { redraw } from "./redraw.js";

const ZOOM = 1.8;

/** `update` changes the tab's state, and `type` puts texts in fields. Returns the function that draws the state. */
export function setUpPicker(node, update, type) {
  const part = (name) => node.querySelector(`.${name}`), frame = part("map");
  let shown;  // what was last drawn, for the gestures to start from

  const look = (view) => update({ view: { ...view, of: shown.stretch.join() } });
  const pick = (ids) => type([shown.nodes, ids.join(", ")]);
  const toggle = (id) => pick(shown.picked.includes(id) ? shown.picked.filter((each) => each !== id) : [...shown.picked, id]);
  const zoom = (factor) => look({ ...shown.view, scale: shown.view.scale * factor });

  onMapGestures(frame, ({ signal, street }) => {
    if (signal) toggle(signal);
    else if (shown.streets.has(street)) type([shown.street, street]);
  }, ([right, down]) => {
    const { x, y, scale } = shown.view;
    look({ x: x - right / scale, y: y + down / scale, scale });
  });
  part("zoom-in").onclick = () => zoom(ZOOM);
  part("zoom-out").onclick = () => zoom(1 / ZOOM);
  part("zoom-all").onclick = () => look(shown.whole);
  new ResizeObserver(() => frame.clientWidth && requestAnimationFrame(() => update())).observe(frame);

  /** The `stretch` of signals between two on the chosen street, and the `form` that chooses it. */
  function corridorOf(fields, street, along, title) {
    if (!along.length) return { stretch: [], form: [labelled(street)] };
    const signals = choice(along.map((id) => [id, title(id, street.value)]));
    const ends = [["From", along[0]], ["To", along.at(-1)]].map(([label, id]) => fields.add([label, street.value], label, signals, id));
    const [first, last] = ends.map((each) => along.indexOf(each.value)).sort((one, other) => one - other);
    const stretch = along.slice(first, last + 1);
    const pickAll = button(`Pick this corridor (${counted(stretch.length, "signal")})`, () => pick(stretch));
    return { stretch, form: [...[street, ...ends].map((each) => labelled(each)), pickAll] };
  }

  return (state) => {
    const { map } = state, fields = new Fields(state, "part"), { nodes } = readingOptions(state);
    const signals = new Map(map.signals.map((each) => [each.id, each])), streets = new Map(map.streets);
    const title = (id, but) => withStreets(id, signals.get(id)?.streets.filter((each) => each !== but) ?? []);
    const picked = nodes.text.split(/[,;]|(?<=\d)\s+(?=\d)/).map((each) => each.trim()).filter(Boolean);
    const names = map.streets.map(([name, ids]) => [name, `${name} (${ids.length})`]);
    const street = fields.add(["street"], "Street", choice([["", "choose one"], ...names]), "");
    const { stretch, form } = corridorOf(fields, street, streets.get(street.value) ?? [], title);

    const placesOf = (ids) => [...ids].map((id) => signals.get(id).place).filter(Boolean);
    const everywhere = placesOf(signals.keys()), ofStretch = placesOf(stretch);
    part("atlas").hidden = !everywhere.length;
    const size = { width: frame.clientWidth, height: frame.clientHeight }, whole = viewOf(everywhere, size);
    const fitted = ofStretch.length ? viewOf(ofStretch, size) : whole;
    const view = state.view?.of === stretch.join() ? state.view : fitted;  // the user's own, until another corridor is chosen
    shown = { nodes, picked, street, streets, stretch, view, whole };
    if (size.width) redraw(frame, drawMap(map, view, size, street.value, picked));

    const isTooMany = picked.length > map.most_signals;
    const chip = (id) => element("li", {}, button("×", () => toggle(id), { ariaLabel: `Remove ${id}` }), title(id));
    part("how-many").textContent = `This model has ${counted(map.signals.length, "signal")}, and up to ${map.most_signals} can be studied here.`;
    redraw(part("corridor"), ...form);
    redraw(part("the-pick"),
      row(labelled(nodes, { placeholder: "such as 94, 93, 82", className: "long" })),
      row(element("button", { className: "primary", disabled: !picked.length || isTooMany }, "Open these signals"),
        button("Clear", () => pick([]), { disabled: !picked.length })),
      isTooMany ? element("p", { className: "doubts" }, `${picked.length} are picked. Pick a shorter corridor, or remove some.`) : hint(`${picked.length || "None"} picked.`),
      element("ul", {}, ...picked.map(chip)));
  };
}
