// An engineer's words for the keys of a project.

export const BOUNDS = {
  NB: "Northbound", NE: "Northeastbound", EB: "Eastbound", SE: "Southeastbound",
  SB: "Southbound", SW: "Southwestbound", WB: "Westbound", NW: "Northwestbound",
};
export const TURNS = { U: "U-turn", L2: "sharp left", L: "left", T: "through", R: "right", R2: "sharp right" };
export const UNITS = { feet: { length: "ft", speed: "mph" }, metres: { length: "m", speed: "km/h" } };

export const boundsOf = (junction) => Object.keys(BOUNDS).filter((bound) => junction[bound]);

/** Such as "94: Rural Road & Broadway Road". */
export const withStreets = (name, streets) => (streets.length ? `${name}: ${streets.join(" & ")}` : name);

/** A junction that has only a number is told by its streets. */
export function titleOf(junction) {
  const streets = new Set(boundsOf(junction).map((bound) => junction[bound].street).filter(Boolean));
  return withStreets(junction.name, /^\d+$/.test(junction.name) ? [...streets] : []);
}
