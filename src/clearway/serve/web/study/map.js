// The map of a Synchro model. A view is the place at its centre and its `scale`, in pixels for a unit of length.

import { svg } from "../common.js";
import { withStreets } from "./names.js";

const MARGIN = 28, LETTER = 6.5, LINE = 14;  // pixels. The last two are a label's usual width for each letter, and its height
const ROOM_FOR_NUMBERS = 26;  // pixels between two signals
const BUTTONS = { x: 100, y: 20, width: 200, height: 40 };  // the corner that those for zooming cover
const FEW = 50;  // signals in view. Up to this, they have their numbers, and short streets their names
const NEAREST = 1500;  // feet or metres across the closest view that is chosen for the user

/** The view that shows all of some places. */
export function viewOf(places, { width, height }) {
  const [x, y] = [0, 1].map((axis) => {
    const values = places.map((place) => place[axis]), low = Math.min(...values), high = Math.max(...values);
    return { centre: (low + high) / 2, span: Math.max(high - low, NEAREST) };
  });
  return { x: x.centre, y: y.centre, scale: Math.min((width - 2 * MARGIN) / x.span, (height - 2 * MARGIN) / y.span) };
}

const overlaps = (one, other) => Math.abs(one.x - other.x) < (one.width + other.width) / 2 && Math.abs(one.y - other.y) < (one.height + other.height) / 2;

const extentOf = ({ from, to }, axis) => Math.abs(to[axis] - from[axis]);
const isUpright = (link) => extentOf(link, 1) > extentOf(link, 0);

/** The places where a label of this length could stand, on both sides of a link. */
function boxesBeside(link, length) {
  return [0.5, 0.25, 0.75, 0, 1].flatMap((along) => [-LINE, LINE].map((aside) => boxAt(link, length, along, 0, aside)));
}

/** And in line with a link that is too short for that, past its middle. */
const boxesPast = (link, length) => [1, -1].map((way) => boxAt(link, length, 0.5, way * (length / 2 + 2 * LINE), 0));

/** The box is `along` the link as a share of it, and then `ahead` and `aside` in pixels. */
function boxAt(link, length, along, ahead, aside) {
  const [x, y] = [0, 1].map((axis) => link.from[axis] + along * (link.to[axis] - link.from[axis]));
  if (isUpright(link)) return { x: x + aside, y: y + ahead, width: LINE, height: length, turn: -90 };
  return { x: x + ahead, y: y + aside, width: length, height: LINE, turn: 0 };
}

/** A name beside each street that has room for it. `streets` has each name with its links, the most important first. */
function streetLabels(streets, taken, { width, height }, isSparse) {
  const isInside = (box) => Math.abs(box.x - width / 2) < (width - box.width) / 2 && Math.abs(box.y - height / 2) < (height - box.height) / 2;
  const labels = [];
  for (const [name, links] of streets) {
    const length = name.length * LETTER;
    const [across, up] = [0, 1].map((axis) => links.reduce((sum, link) => sum + extentOf(link, axis), 0));
    const placesFor = across + up > length / 2 ? boxesBeside : isSparse ? boxesPast : () => [];
    const boxes = links.filter((link) => isUpright(link) === up > across).flatMap((link) => placesFor(link, length));
    const box = boxes.find((each) => isInside(each) && !taken.some((other) => overlaps(each, other)));
    if (!box) continue;
    taken.push(box);
    labels.push(svg("text", { class: "name", transform: `translate(${box.x} ${box.y}) rotate(${box.turn})` }, name));
  }
  return labels;
}

/** `street` is drawn boldly, and so are the signals that are `picked`. Each shape says what it is in its dataset. */
export function drawMap(map, view, size, street, picked) {
  const pixel = ([x, y]) => [size.width / 2 + (x - view.x) * view.scale, size.height / 2 - (y - view.y) * view.scale].map(Math.round);
  const links = map.links.map((link) => ({ street: link.street, from: pixel(link.start), to: pixel(link.end) }));
  const lengthOf = ({ from, to }) => Math.hypot(to[0] - from[0], to[1] - from[1]);
  const byStreet = Map.groupBy(links.sort((one, other) => lengthOf(other) - lengthOf(one)), (link) => link.street);
  const roads = [...byStreet].map(([name, own]) => {
    const d = own.map(({ from, to }) => `M${from}L${to}`).join("");
    return svg("g", { class: name && name === street ? "street chosen" : "street", "data-street": name },
      svg("title", {}, name), svg("path", { class: "reach", d }), svg("path", { d }));
  });

  const signals = map.signals.filter((each) => each.place).map((each) => ({ ...each, at: pixel(each.place) }));
  const hasRoom = ({ at }) => signals.every((other) => other.at === at || Math.hypot(other.at[0] - at[0], other.at[1] - at[1]) > ROOM_FOR_NUMBERS);
  const inView = signals.filter(({ at: [x, y] }) => x > 0 && x < size.width && y > 0 && y < size.height);
  const isSparse = inView.length <= FEW, taken = [BUTTONS];
  const dots = signals.toSorted((one, other) => picked.includes(one.id) - picked.includes(other.id)).map((signal) => {
    const { id, streets, has_volumes: hasVolumes, at: [x, y] } = signal, isNumbered = isSparse && hasRoom(signal), r = isNumbered ? 11 : isSparse ? 6 : 4;
    taken.push({ x, y, width: 2 * r, height: 2 * r });
    const kind = ["signal", picked.includes(id) && "picked", !hasVolumes && "uncounted"].filter(Boolean).join(" ");
    return svg("g", { class: kind, "data-signal": id, transform: `translate(${x} ${y})` },
      svg("title", {}, withStreets(id, streets)), svg("circle", { r }), svg("text", {}, isNumbered ? id : ""));
  });

  const importance = ([name, ids]) => (name === street ? Infinity : ids.length);
  const named = map.streets.toSorted((one, other) => importance(other) - importance(one)).map(([name]) => [name, byStreet.get(name) ?? []]);
  return svg("svg", { viewBox: `0 0 ${size.width} ${size.height}`, role: "img", "aria-label": "Map of the model" },
    svg("g", {}, ...roads, ...dots, ...streetLabels(named, taken, size, isSparse)));
}

/** Calls `onclick` with the dataset of a shape, or `ondrag` with the pixels by which the map was dragged. */
export function onMapGestures(node, onclick, ondrag) {
  let start = null;
  const moved = (event) => [event.clientX - start.clientX, event.clientY - start.clientY];
  const shift = ([x, y]) => node.querySelector("svg > g").setAttribute("transform", `translate(${x} ${y})`);
  node.onpointerdown = (event) => {
    start = event;
    node.setPointerCapture(event.pointerId);
  };
  node.onpointermove = (event) => start && shift(moved(event));
  node.onpointercancel = () => {
    start = null;
    shift([0, 0]);
  };
  node.onpointerup = (event) => {
    if (!start) return;
    const by = moved(event), { target } = start;
    node.onpointercancel();
    if (Math.hypot(...by) > 5) ondrag(by);
    else onclick(target.closest("[data-signal], [data-street]")?.dataset ?? {});
  };
}
