// Opening files: from those that are dropped in to a project in the tab's state.

import { api, words } from "../common.js";
import { alternativesIn } from "./alternatives.js";
import { draftOf } from "./draft.js";
import { copyOf, forServer, keepFiles, keptFiles } from "./files.js";
import { readingOptions } from "./options.js";

const MOST_BYTES = 10e6;

/** A project comes with its counts, and any other file alone. */
export const mainFile = ({ names }) => names.find((name) => /\.toml$/i.test(name)) ?? names[0];

/** The files, with the options that they were read with, as the server takes them. */
export async function uploadOf(name, { names }, options) {
  const files = await keptFiles(name);
  if (!files) throw new Error(`The browser had no room to keep ${names.join(", ")} through the reload. Drop it in again`);
  return { files: await forServer(files), ...options };
}

/** `state` is the tab's. A project that is open stays so until another has been read. */
export function opener(state) {
  let latest = 0;  // of two readings under way, only the later counts

  async function choose(dropped) {
    if (!dropped.length) return;
    if (dropped.reduce((sum, file) => sum + file.size, 0) > MOST_BYTES) throw new Error(`The files may have ${MOST_BYTES / 1e6} MB in all`);
    const turn = ++latest, files = await Promise.all(dropped.map(copyOf));
    const chosen = { names: files.map((file) => file.name), id: files.map((file) => `${file.name} ${file.size}`).join() };
    const map = await api("study/map", { files: await forServer(files) });
    if (turn !== latest) return;
    await keepFiles("chosen", files);
    const isOther = state.now.chosen && state.now.chosen.id !== chosen.id;
    state.update({ chosen, map, isPicking: false, ...(isOther && { part: {}, view: null }) });
    await read();
  }

  async function read() {
    const { chosen, map } = state.now, options = readingOptions(state.now).values, turn = ++latest;
    if (!chosen) throw new Error("Choose a file first");
    if (map?.signals.length > map?.most_signals && !options.nodes) return state.update({ isPicking: true });
    const upload = await uploadOf("chosen", chosen, options);
    const { project, text, ...described } = await api("study/read", upload).catch((error) => {
      state.update(map ? { isPicking: true } : { showsOptions: true });
      error.message = error.message.replace(/--([a-z-]+)/g, (_, name) => `“${words(name.replaceAll("-", "_"))}”, under Options,`);
      throw error;
    });
    if (turn === latest) await open(project, described, { ...chosen, options, isModel: Boolean(map) });
  }

  async function open(project, described, source) {
    const before = state.now, fresh = { project, edits: {}, choices: {}, alternatives: alternativesIn(project) };
    const asRead = draftOf(fresh).json;
    // Other signals of the same model leave the edits as they are, since each is kept under its junction's name.
    const keepsEdits = source.isModel && before.source?.id === source.id && before.project.units === project.units;
    const isUnsaved = before.project && ![before.asRead, before.asSaved].includes(draftOf(before).json);
    if (isUnsaved && !keepsEdits && !confirm("Opening this replaces the edits that you have not saved. Go on?")) {
      return state.update({ isPicking: false });
    }
    await keepFiles("model", source.isModel ? await keptFiles("chosen") : []);
    state.update({
      ...(keepsEdits ? { project } : fresh), source, asRead, asSaved: null, shown: {}, isPicking: false,
      checked: { ...described, of: null }, lacking: null,
    });
  }

  return { choose, read };
}
