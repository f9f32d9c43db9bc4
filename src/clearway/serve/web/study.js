// From a count, UTDF or project file to a report and a timing plan.

import { api, element, guarded, latestOnly } from "./common.js";
import { recall, remember } from "./state.js";
import { Film, Player } from "./player.js";
import { projectForm } from "./project.js";
import { longRun } from "./runs.js";

const MOST_BYTES = 10e6;
const DOWNLOADS = {
  "report.html": "The report",
  "timing.toml": "The plan, as a project",
  "timing.csv": "The plan, for Synchro",
  "timing-sheets.csv": "Timing sheets",
  "project.toml": "The project file",
};

function encoded(file) {
  return new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), {
      onload: () => resolve({ name: file.name, content: reader.result.split(",")[1] ?? "" }),
      onerror: () => reject(new Error(`${file.name} could not be read; it may be a folder`)),
    });
    reader.readAsDataURL(file);
  });
}

function download(name, bytes, label = DOWNLOADS[name] ?? name) {
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  return element("a", { download: name, href }, label);
}

const list = (texts, className) => element("ul", { className }, ...texts.map((text) => element("li", {}, text)));

export function setUpStudy(section) {
  const part = (name) => section.querySelector(`.${name}`), [source, order] = section.querySelectorAll("form.source, form.order");
  const player = new Player(part("stage"), { showsReward: false });
  // The `upload` is kept until the project is edited, since a Synchro model is then studied as it is.
  let { project = null, described = null, upload = null, lastRun = null } = recall("study") ?? {};
  let files = upload?.files ?? [];

  function keep() {
    try {
      remember("study", { project, described, lastRun, upload });
    } catch {  // the browser has no room for the files
      remember("study", { project, described, lastRun });
    }
  }

  function showResult(result) {
    player.close();
    part("result").hidden = !result;
    if (!result) return;
    const bytes = (name) => Uint8Array.from(atob(result.files[name]), (character) => character.charCodeAt(0));
    const names = new Set([...Object.keys(DOWNLOADS), ...Object.keys(result.files)].filter((name) => name in result.files));
    part("finding").textContent = result.finding;
    part("export-note").textContent = result.export_note;
    part("downloads").replaceChildren(...[...names].map((name) => download(name, bytes(name))));
    player.load(result.films.map(({ title, frames }) => new Film(title, frames)));
    part("result").scrollIntoView();
  }

  const run = longRun("study", part("progress"), order.elements.run, (result, ended) => {
    lastRun = ended;
    keep();
    showResult(result);
  });
  if (lastRun) run.resultOf(lastRun).then(showResult, () => {});

  function showChecks() {
    const { fault, doubts, assumptions, text } = described;
    part("checks").replaceChildren(list(doubts, "doubts"), list(assumptions, "hint"));
    part("save").replaceChildren(...(fault ? [] : [download("project.toml", text, "Save the project")]));
    order.elements.run.disabled = Boolean(fault);
    form.show(described);
  }

  const check = latestOnly(() => api("study/check", { project }), (reply) => {
    described = { ...described, fault: null, ...reply };
    keep();
    showChecks();
  });
  const form = projectForm(part("project"), guarded(part("save"), () => {
    upload = null;
    keep();
    part("stale").hidden = false;
    return check();
  }));

  function showProject() {
    part("what").hidden = !project;
    if (!project) return;
    form.load(project);
    showChecks();
  }

  const read = latestOnly((sent) => api("study/read", sent), async (reply, sent) => {
    ({ project, ...described } = reply);
    upload = sent;
    lastRun = null;
    keep();
    showResult(null);
    showProject();
  });

  function readFiles() {
    if (!files.length) throw new Error("Choose a file first");
    if (project && !upload && !confirm("Reading a file replaces your edits. Go on?")) return;
    const options = [...new FormData(source)].filter(([name, value]) => name !== "files" && value);
    return read({ files, ...Object.fromEntries(options) }).catch((error) => {
      source.querySelector("details").open = true;
      throw new Error(error.message.replace(/--([a-z-]+)/g, (_, name) => `“${name.replace("-", " ")}”, under Options,`));
    });
  }

  async function take(chosen) {
    if (!chosen.length) return;
    if (chosen.reduce((sum, file) => sum + file.size, 0) > MOST_BYTES) throw new Error(`The files may have ${MOST_BYTES / 1e6} MB in all`);
    files = await Promise.all(chosen.map(encoded));
    part("chosen").textContent = files.map((file) => file.name).join(", ");
    source.elements.files.value = "";  // so that choosing the same file again reads it again
    return readFiles();
  }

  source.elements.files.onchange = guarded(source, (event) => take([...event.target.files]));
  section.ondragover = (event) => event.preventDefault();
  section.ondrop = guarded(source, (event) => take([...event.dataTransfer.files]));
  source.onsubmit = guarded(source, readFiles);
  order.onsubmit = guarded(order, () => {
    part("stale").hidden = true;
    return run.start({ project, upload, effort: +order.elements.effort.value });
  });
  showProject();
}
