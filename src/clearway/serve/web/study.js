// The Study tab: from a count, UTDF or project file to a report and a timing plan.
// It has one state. The page is drawn from that, and what is checked, saved and studied is worked out from it.

import { api, guarded, words } from "./common.js";
import { longRun } from "./runs.js";
import { State } from "./state.js";
import { alternativesForm, alternativesIn } from "./study/alternatives.js";
import { checksView, findingsOf, whenIdle } from "./study/checks.js";
import { draftOf } from "./study/draft.js";
import { explain } from "./study/faults.js";
import { choice, counted, Fields, labelled, list, onTyping, sentence, typing } from "./study/fields.js";
import { download, fromBase64 } from "./study/files.js";
import { approachesForm, movementsForm, sketchOf, timingForm } from "./study/junction.js";
import { titleOf } from "./study/names.js";
import { mainFile, opener, uploadOf } from "./study/opening.js";
import { readingOptions, studyChoices } from "./study/options.js";
import { setUpPicker } from "./study/picker.js";
import { redraw } from "./study/redraw.js";
import { ResultView } from "./study/result.js";
import { projectText } from "./study/toml.js";

const EMPTY = {
  // What was typed, as it was typed, by each field's id:
  options: {},  // those that outlast a project
  part: {},  // which part of the chosen files to read
  edits: {},  // to the project
  choices: {},  // for the study of this project
  shown: {},  // the junction and the period that are on show
  // The files:
  chosen: null,  // the names of those that were last dropped in
  map: null,  // of those, if they are a Synchro model
  view: null,  // where that map is looked at
  isPicking: false,
  showsOptions: false,
  // The project:
  source: null,  // the files and the options that it was read from
  project: null,  // as it was read
  alternatives: [],
  asRead: null,  // the draft's JSON with no edit
  asSaved: null,  // and when it was last saved
  // What the server has said. Each has the draft that it is `of`, or that its run is `about`:
  checked: null,
  lacking: null,  // the edits that a Synchro model cannot hold
  result: null,
};

/** Which junction and period are on show, and the fields that choose them. */
function placeShown(now, draft) {
  const fields = new Fields(now, "shown"), junctions = draft.project.junction, periods = Object.keys(junctions[0].period);
  return {
    junction: fields.add(["junction"], "Junction", choice(junctions.map((each) => [each.name, titleOf(each)])), junctions[0].name),
    period: fields.add(["period"], "Period", choice(periods), periods[0]),
    periods,
  };
}

function faultOf({ checked }, draft) {
  const fault = draft.fault ?? (checked.of === draft.json && checked.fault);
  return fault ? explain(fault, draft) : null;
}

/** All that decides a study's result. */
const aboutStudy = (now, draft) => ({ source: now.source, draft: draft.json, choices: JSON.stringify(studyChoices(now, draft).values) });

function warningOn({ run: { about } }, current) {
  if (JSON.stringify(about.source) !== JSON.stringify(current.source)) return `This finding is from an earlier study of ${mainFile(about.source)}, and not of the project above.`;
  const changed = about.draft !== current.draft ? "edited the project" : about.choices !== current.choices ? "changed the choices" : "";
  return changed && `You have ${changed} since this finding. Run the study again to see what that changes.`;
}

export function setUpStudy(section) {
  const part = (name) => section.querySelector(`.${name}`);
  const state = new State("study tab", EMPTY, draw);
  const update = (changes) => state.update(changes), type = (...entries) => update(typing(state.now, ...entries));
  const drawPicker = setUpPicker(part("picker"), update, type), resultView = new ResultView(part("result")), files = opener(state);
  let draft = null;  // of the state as it was last drawn

  // Drawing

  function draw(now) {
    draft = now.project && draftOf(now);
    part("chosen").textContent = now.chosen?.names.join(", ") ?? "";
    part("reading").open = now.showsOptions;
    redraw(part("reading-options"), ...readingOptions(now).form);
    part("pick").hidden = now.isPicking || !(now.map?.signals.length > 1);
    part("picker").hidden = !now.isPicking;
    part("keep-open").hidden = !draft;
    if (now.isPicking) drawPicker(now);
    part("what").hidden = !draft;
    if (draft) drawProject(now);
    resultView.draw(now.result, now.result && warningOn(now.result, aboutStudy(now, draft)));
    askWhatIsDue();
  }

  function drawProject(now) {
    const { checked, source } = now, shown = placeShown(now, draft), fault = faultOf(now, draft);
    const junction = draft.junctions.find((each) => each.name === shown.junction.value), period = shown.period.value;
    const status = fault ? "The audit waits until the fault is cleared." : checked.of === draft.json ? "" : "The project as it is now has not been checked yet.";
    const cycle = !status && checked.cycles[period]?.[junction.name], sketch = checked.sketches?.[junction.name];
    const findings = findingsOf(checked, shown.periods, junction.name), choices = studyChoices(now, draft);
    for (const field of fault?.fields ?? []) field.isFaulty = true;

    part("opened").textContent = mainFile(source);
    part("guessed").hidden = !now.project.junction.some((each) => Object.values(each.period).some((own) => own.on_the_street === false));
    redraw(part("which-junction"), labelled(shown.junction));
    redraw(part("which-period"), shown.periods.length > 1 && labelled(shown.period));
    part("to-audit").textContent = `Audit: ${status ? "…" : counted(findings.length, "finding").toLowerCase()}`;
    part("save-model").hidden = !source.isModel;
    part("undo").disabled = draft.json === now.asRead;
    redraw(part("sketch"), sketch && sketchOf(sketch, junction.name));
    part("sketch").classList.toggle("outdated", Boolean(status));
    redraw(part("approaches"), approachesForm(junction, draft.project.units));
    redraw(part("movements"), movementsForm(junction, type));
    part("cycle").textContent = cycle ? `Timing, with a cycle of ${cycle} s` : "Timing";
    redraw(part("timing"), ...timingForm(junction, period, type));
    redraw(part("checks"), ...checksView(checked, findings, status, now.lacking?.of === draft.json ? now.lacking.lacks : []));
    redraw(part("assumptions"), list(checked.assumptions ?? [], "hint"));
    redraw(part("alternatives"), ...alternativesForm(draft, now.alternatives, (alternatives) => update({ alternatives })));
    redraw(part("study-choices"), ...choices.form);
    redraw(part("report-choices"), ...choices.reportForm);
    part("run").disabled = Boolean(fault);
    part("fault").hidden = !fault;
    part("cause").textContent = fault?.text ?? "";
    part("to-fault").hidden = !fault?.junction && !fault?.fields.length;
  }

  /** A fault is told at the foot of the window, where it could hide the field that is being typed in. */
  function uncoverField() {
    const field = document.activeElement, { top, bottom } = field.getBoundingClientRect();
    const isCovered = bottom > part("fault").getBoundingClientRect().top && top < innerHeight;
    if (field.dataset.group && isCovered) field.scrollIntoView({ block: "nearest" });
  }

  // Asking the server about the draft

  async function check() {
    const { project, json } = draft, { text, ...reply } = await api("study/check", { project });
    if (json !== draft.json) return askWhatIsDue();
    update({ checked: { ...state.now.checked, fault: null, ...reply, of: json } });
    if (reply.fault) uncoverField();
  }

  /** The Synchro model with the draft's edits. */
  async function editedModel() {
    const { project, json } = draft, { source } = state.now;
    const { content, lacks } = await api("study/model", { project, upload: await uploadOf("model", source, source.options) });
    update({ lacking: { lacks, of: json } });
    return { content, lacks };
  }

  const isChecked = () => state.now.checked.of === draft.json;
  const questions = [
    whenIdle(() => draft && !draft.fault && !isChecked(), check),
    whenIdle(() => {
      const { source, checked, asRead, lacking } = state.now;
      return source?.isModel && isChecked() && !checked.fault && ![asRead, lacking?.of].includes(draft.json);
    }, editedModel),
  ];
  const askWhatIsDue = () => questions.forEach((ask) => ask());

  // What the user does

  function saveProject() {
    if (draft.fault) throw new Error(`This cannot be saved, because ${draft.fault.cause}`);
    download(new File([projectText(draft.project)], "project.toml"));
    update({ asSaved: draft.json });
  }

  async function saveModel() {
    const fault = faultOf(state.now, draft);
    if (fault) throw new Error(`Clear the fault first. ${fault.text}`);
    const { content, lacks } = await editedModel();
    download(fromBase64("model.csv", content));
    if (lacks.length) part("lacks").scrollIntoView({ block: "center" });
  }

  function showFault() {
    const { junction, period } = faultOf(state.now, draft), shown = placeShown(state.now, draft);
    type([shown.junction, junction ?? shown.junction.text], [shown.period, period ?? shown.period.text]);
    const marked = [...section.querySelectorAll("[aria-invalid]")];
    const input = marked.findLast((each) => each.classList.contains("edited")) ?? marked[0];
    (input ?? part("movements")).scrollIntoView({ block: "center", inline: "center" });
    input?.focus();
  }

  const run = longRun("study", part("progress"), part("run"), async (reply, ended) => {
    update({ result: await resultView.take(reply, ended) });
    if (!document.activeElement.matches("input[data-group]")) part("result").scrollIntoView();
  });

  async function runStudy() {
    const { now } = state, { project } = draft, { values } = studyChoices(now, draft), about = aboutStudy(now, draft);
    if (values.cycle_range.length === 1) throw new Error("Give both the shortest and the longest cycle, or neither");
    const upload = now.source.isModel ? await uploadOf("model", now.source, now.source.options) : null;
    await run.start({ project, upload, ...values }, about).catch((error) => {
      throw Object.assign(error, { message: sentence(words(error.message)) });
    });
  }

  /** Once files have been read, what is to be done next is brought into view. */
  async function showNext(reading) {
    await reading;
    part(state.now.isPicking ? "picker" : "source").scrollIntoView();
  }

  const choose = (chosen) => showNext(files.choose([...chosen]));
  onTyping(section, (field, text) => type([field, text]));
  part("files").onchange = guarded(part("source"), ({ target }) => {
    const reading = choose(target.files);
    target.value = "";  // so that choosing the same file again reads it again
    return reading;
  });
  section.ondragover = (event) => event.preventDefault();
  section.ondrop = guarded(part("source"), (event) => choose(event.dataTransfer.files));
  for (const form of [part("source"), part("picker")]) form.onsubmit = guarded(form, () => showNext(files.read()));
  part("reading").ontoggle = ({ target }) => update({ showsOptions: target.open });
  part("pick").onclick = () => showNext(update({ isPicking: true }));
  part("keep-open").onclick = () => update({ isPicking: false });
  part("save-project").onclick = guarded(part("save-project"), saveProject);
  part("save-model").onclick = guarded(part("save-model"), saveModel);
  part("undo").onclick = () => confirm("Undo all your edits?") && update({ edits: {}, alternatives: alternativesIn(state.now.project) });
  part("to-audit").onclick = () => part("audit").scrollIntoView();
  part("to-fault").onclick = showFault;
  part("order").onsubmit = guarded(part("order"), runStudy);

  update();
  const { result } = state.now;
  if (result) guarded(part("result"), () => resultView.restore(() => run.resultOf(result.run)))();
  return update;  // also called when a stopped server is back, which then checks what was typed meanwhile
}
