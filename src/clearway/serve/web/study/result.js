// A study's result: its finding, its files, and films of before and after.

import { element, guarded, Offline, table } from "../common.js";
import { Film, Player } from "../player.js";
import { button, list } from "./fields.js";
import { download, fromBase64, keepFiles, keptFiles } from "./files.js";
import { redraw } from "./redraw.js";

const DOWNLOADS = {
  "report.html": "The report",
  "timing.csv": "The plan, for Synchro",
  "timing.toml": "The plan, as a project",
  "timing-sheets.csv": "Timing sheets",
  "model.csv": "Your edits alone, for Synchro",
  "project.toml": "The project as it was studied",
};

function partView({ headline, text, table: figures, cautions, tone }) {
  return element("div", { className: `part ${tone}` },
    element("p", {}, element("b", {}, headline), ` ${text}`),
    figures ? element("div", { className: "scroll" }, table(figures.headings, figures.rows, figures.in_words)) : "",
    figures?.note ? element("p", { className: "hint" }, figures.note) : "",
    list(cautions));
}

const filesOf = (reply) => Object.entries(reply.files).map((each) => fromBase64(...each));

/** The finding is in the tab's state, and the files are kept beside it. The films stay on the server. */
export class ResultView {
  constructor(node) {
    this.node = node;
    this.player = new Player(this.part("stage"), { showsReward: false });
  }

  part(name) {
    return this.node.querySelector(`.${name}`);
  }

  /** Returns what the state is to keep of a run that has ended. */
  async take(reply, run) {
    await keepFiles("result", filesOf(reply));
    this.showFilms(reply);
    return { run, parts: reply.parts, note: reply.export_note, names: Object.keys(reply.files) };
  }

  /** After a reload. `fetchReply` asks the server for the result again. */
  async restore(fetchReply) {
    const reply = await fetchReply().catch((error) => (error instanceof Offline ? Promise.reject(error) : null));
    this.part("no-films").hidden = Boolean(reply);
    if (!reply) return;
    await keepFiles("result", filesOf(reply));
    this.showFilms(reply);
  }

  showFilms({ films }) {
    this.part("no-films").hidden = true;
    this.player.load(films.map(({ title, frames }) => new Film(title, frames)));
  }

  async save(name) {
    const file = (await keptFiles("result"))?.find((each) => each.name === name);
    if (!file) throw new Error("The browser had no room to keep this file, and the server no longer has it. Run the study again");
    download(file);
  }

  /** `warning` says how the project or the choices now differ from those that were studied. */
  draw(result, warning) {
    this.node.hidden = !result;
    if (!result) return;
    const link = (name, className) => button(DOWNLOADS[name] ?? name, guarded(this.node, () => this.save(name)), { className });
    Object.assign(this.part("stale"), { hidden: !warning, textContent: warning });
    this.part("finding").classList.toggle("outdated", Boolean(warning));
    redraw(this.part("finding"), ...result.parts.map(partView));
    redraw(this.part("downloads"), ...Object.keys(DOWNLOADS).filter((name) => result.names.includes(name)).map((name) => link(name, "")));
    redraw(this.part("others"), ...result.names.filter((name) => !(name in DOWNLOADS)).map((name) => link(name, "link")));
    this.part("export-note").textContent = result.note;
  }
}
