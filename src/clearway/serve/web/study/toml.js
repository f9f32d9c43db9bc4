// The draft as a project file. It is written here, so that it has just what is on the screen and needs no server.

// The server knows such a file by its first line, and opens it in the form even if a value is wrong.
const INTRODUCTION = [
  "# A Clearway project, saved from the Study tab.",
  "# Drop it into that tab to go on, or run: clearway study --project FILE",
];

const isTable = (value) => typeof value === "object" && !Array.isArray(value);
const entriesOf = (table) => Object.entries(table).filter(([, value]) => value !== undefined);
const quoted = (text) => JSON.stringify(text.toWellFormed()).replaceAll("\x7f", "\\u007f");
const dotted = (keys) => keys.map((key) => (/^[\w-]+$/.test(key) ? key : quoted(key))).join(".");

function inline(value) {
  if (Array.isArray(value)) return `[${value.map(inline).join(", ")}]`;
  if (!isTable(value)) return typeof value === "string" ? quoted(value) : String(value);
  const pairs = entriesOf(value).map(([key, each]) => `${dotted([key])} = ${inline(each)}`);
  return pairs.length ? `{ ${pairs.join(", ")} }` : "{}";
}

/** A line for each value. An empty table says nothing at the top, but further down it replaces what is inherited. */
function lines(table, above = []) {
  return entriesOf(table).flatMap(([key, value]) => {
    const keys = [...above, key], inner = isTable(value) ? entriesOf(value) : null;
    if (inner?.some(([, each]) => isTable(each))) return lines(value, keys);
    return inner?.length === 0 && !above.length ? [] : [`${dotted(keys)} = ${inline(value)}`];
  });
}

const section = (keys, table) => ["", `[${dotted(keys)}]`, ...lines(table)];

function junctionLines({ period, ...rest }) {
  const approaches = entriesOf(rest).filter(([, value]) => isTable(value));
  return [
    "", "[[junction]]", ...lines(Object.fromEntries(entriesOf(rest).filter(([, value]) => !isTable(value)))),
    ...approaches.flatMap(([bound, table]) => section(["junction", bound], table)),
    ...entriesOf(period).flatMap(([name, table]) => section(["junction", "period", name], table)),
  ];
}

export function projectText({ junction, alternative, ...top }) {
  const alternatives = entriesOf(alternative).flatMap(([name, table]) => section(["alternative", name], table));
  return [...INTRODUCTION, "", ...lines(top), ...junction.flatMap(junctionLines), ...alternatives, ""].join("\n");
}
