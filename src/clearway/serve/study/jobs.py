"""The jobs behind the Study tab. Each runs in a worker, in a folder of its own."""

import base64
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from clearway.agents.loading import AgentOptions
from clearway.core.agent import Noop
from clearway.core.errors import InputError
from clearway.core.search import Search
from clearway.core.seeds import HELD_OUT
from clearway.evaluate.film import Film
from clearway.evaluate.frames import frames_of
from clearway.formats.loading import load_network
from clearway.formats.project.faults import FaultError
from clearway.formats.project.reader import periods_of
from clearway.formats.project.writer import project_text
from clearway.formats.utdf.overview import overview_of
from clearway.formats.utdf.records import UtdfFile
from clearway.retiming.report.export import export_note
from clearway.retiming.report.finding import parts_of
from clearway.retiming.results import PeriodResult
from clearway.retiming.study import run_study, with_defaults
from clearway.roads.network.corridor import Corridor
from clearway.serve.study.description import MOST_SIGNALS, check_size, described
from clearway.serve.study.requests import Draft, EditedModel, StudyOrder, Upload
from clearway.serve.study.synchro import Model
from clearway.serve.study.uploads import corridors_in, saved, saved_by_the_tab, source_of
from clearway.serve.workers import report, reported_bar
from clearway.street.config import StreetConfig
from clearway.street.task import STREET

_PROJECT, _REPORT, _EXPORT = Path("project.toml"), Path("report.html"), Path("tables")
_PLAN_AS_PROJECT, _PLAN_AS_MODEL, _EDITED_MODEL = "timing.toml", "timing.csv", "model.csv"
_FILMED = range(60, 180)  # steps: ten minutes, once the streets have filled


def map_of(upload: Upload) -> dict[str, Any] | None:
    if not (path := source_of(upload, saved(upload)).utdf):
        return None
    try:
        overview = overview_of(UtdfFile(path))
    except InputError as error:
        raise InputError(f"{str(path)!r}: {error}") from None
    return {
        "signals": [each._asdict() for each in overview.signals],
        "streets": list(overview.streets.items()),
        "links": [each._asdict() for each in overview.links],
        "most_signals": MOST_SIGNALS,
    }


def read(upload: Upload) -> dict[str, Any]:
    """A project that the form can mend is returned with its fault."""
    files = saved(upload)
    source = source_of(upload, files)
    try:
        periods = corridors_in(source, files)
    except InputError as error:
        if source.project and (tables := saved_by_the_tab(source.project)):
            return _fault(error) | {"project": tables}
        raise
    check_size(periods[0])
    text = project_text([replace(each, units=upload.units or each.units) for each in periods])
    return _checked(periods) | {"project": tomllib.loads(text), "text": text}


def check(draft: Draft) -> dict[str, Any]:
    try:
        periods = periods_of(draft.project)
        return described(periods) | {"text": project_text(periods)}
    except InputError as error:
        return _fault(error)


def _checked(periods: Sequence[Corridor]) -> dict[str, Any]:
    try:
        return described(periods)
    except InputError as error:
        return _fault(error)


def _fault(error: InputError) -> dict[str, Any]:
    return {"fault": {"keys": error.keys if isinstance(error, FaultError) else (), "cause": str(error)}}


def edited_model(edited: EditedModel) -> dict[str, Any]:
    model = Model.of(edited.upload, periods_of(edited.project)[0])
    if not model:
        raise InputError("the upload is not a Synchro UTDF file")
    return {"content": _encoded(model.path.read_bytes()), "lacks": model.lacks}


def run(order: StudyOrder) -> dict[str, Any]:
    report("reading the project")
    periods = periods_of(order.project)
    described(periods)
    model = Model.of(order.upload, periods[0])
    settings = _source(order, model)
    settings |= _choices(order, settings)
    options = AgentOptions(effort=order.effort, search=Search(progress=reported_bar))
    found = run_study(
        None, None, None, settings, options, report, report=order.report, alternatives=order.alternatives
    )
    found.write(_REPORT, _EXPORT)
    report("drawing before and after")
    files = {path.name: path.read_bytes() for path in (_REPORT, *sorted(_EXPORT.iterdir()))}
    files[_PROJECT.name] = project_text(periods).encode()
    notes = [export_note(found.periods), *(_add_model(model, files) if model else ())]
    if model and "project" in settings and (left_out := model.left_out(order.neighbours)):
        notes.append(
            f"Check that the plan's cycle suits the neighbours that were left out: {', '.join(left_out)}."
        )
    return {
        "finding": found.finding,
        "parts": [
            each._asdict() | {"table": each.table and each.table._asdict()} for each in parts_of(found)
        ],
        "export_note": " ".join(filter(None, notes)),
        "films": _films(found.busiest),
        "files": {name: _encoded(content) for name, content in files.items()},
    }


def _source(order: StudyOrder, model: Model | None) -> dict[str, Any]:
    """A Synchro model is studied as one if it holds all that is to be studied, and otherwise as a project."""
    has_alternatives = order.alternatives and order.project.get("alternative")
    if model and not model.lacks and not has_alternatives:
        return {"utdf": model.path, "nodes": model.nodes, "neighbours": order.neighbours}
    tables = model.with_neighbours(order.project) if model and order.neighbours else order.project
    _PROJECT.write_text(project_text(periods_of(tables)), encoding="utf-8")
    return {"project": _PROJECT, "period": order.period}


def _choices(order: StudyOrder, source: Mapping[str, Any]) -> dict[str, Any]:
    """The page names a signal by its junction, and a study by its controller."""
    corridor = load_network(StreetConfig(**with_defaults(source))).corridor
    assert corridor
    signals = {node: each.id for each in corridor.controllers for node in each.nodes}
    lock = [signals.get(name, name) for name in order.lock]
    return {"cycle_range": order.cycle_range, "favour": order.favour, "lock": lock}


def _add_model(model: Model, files: dict[str, bytes]) -> list[str]:
    """Add the files that go back into Synchro. Returns what to say of them."""
    notes = []
    if model.is_edited:
        files[_EDITED_MODEL] = model.path.read_bytes()
    if _PLAN_AS_PROJECT in files:
        try:
            files[_PLAN_AS_MODEL] = model.with_plan(_EXPORT / _PLAN_AS_PROJECT)
        except InputError as error:
            notes.append(f"There is no plan for Synchro, because {error}.")
    if model.lacks:
        notes.append(f"The study has all your edits. The Synchro model cannot hold {'; '.join(model.lacks)}.")
    return notes


def _encoded(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _films(period: PeriodResult) -> list[dict[str, Any]]:
    """Of the same traffic, and equally long."""
    names = {f"Before: {period.baseline}": period.baseline, f"After: {period.candidate}": period.candidate}
    films = {}
    for title, name in names.items():
        if name:
            config = period.agents[name].config  # which has the plan
            films[title] = frames_of(
                Film(STREET, config, Noop(), HELD_OUT.start), _FILMED, stop_at=_FILMED[-1]
            )
    length = min(map(len, films.values()))
    shown = {title: frames[:length] for title, frames in films.items()}
    return [
        {
            "title": f"{title}, {period.name}",
            "frames": [each | {"horizon": frames[-1]["step"]} for each in frames],
        }
        for title, frames in shown.items()
    ]
