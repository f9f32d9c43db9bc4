"""`clearway study`: play the controllers on a street in each period, check the best plan, and write it up."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from clearway.agents.loading import TIMEOUT, AgentOptions, Agents
from clearway.core.errors import InputError
from clearway.core.files import check_writable, make_folder, write_whole
from clearway.evaluate.board import Board
from clearway.formats.loading import load_network
from clearway.retiming.adaptive import best_adaptive
from clearway.retiming.alternatives import check_before_playing, play_alternatives
from clearway.retiming.audit import finding_rows
from clearway.retiming.contents import Contents
from clearway.retiming.periods import Order, study_period
from clearway.retiming.report.export import export_names, write_exports
from clearway.retiming.report.finding import finding_of
from clearway.retiming.report.page import page_of
from clearway.retiming.report.rows import Rows, tables_of
from clearway.retiming.report.verdict import model_doubts
from clearway.retiming.report_settings import ReportSettings
from clearway.retiming.results import PeriodResult
from clearway.scoring.progress import search_with
from clearway.street.config import StreetConfig
from clearway.street.task import STREET

_TABLES_IN_JSON = {
    "movements": "movements",
    "alternatives": "alternatives",
    "schedule": "plan-schedule",
    "progression": "progression",
    "benefits": "benefits",
    "delay_by_cycle": "delay-by-cycle",
    "observed": "observed-and-model",
}


@dataclass
class Study(Contents):
    """What a study found. It prints as its finding."""

    boards: list[Board]
    """One for each period."""

    def __repr__(self) -> str:
        return self.finding

    @property
    def finding(self) -> str:
        return finding_of(self)

    @property
    def recommended(self) -> str | None:
        """In the busiest period."""
        return self.busiest.recommended

    @property
    def findings(self) -> list[dict[str, str]]:
        """The audit's, of the existing timing."""
        return [row for each in self.periods for row in finding_rows(each.name, each.existing_findings)]

    @property
    def doubts(self) -> list[str]:
        """About the data, and about the model. One that only an alternative has starts with its name."""
        own = dict.fromkeys(doubt for each in self.periods for doubt in _doubts_in(each))
        others = (
            f"in {case.name}, {doubt}"
            for case in self.cases
            for doubt in _doubts_in(case.period)
            if doubt not in own
        )
        return [*own, *dict.fromkeys(others)]

    @property
    def alternatives(self) -> Rows:
        return self.tables.get("alternatives", [])

    @cached_property
    def tables(self) -> dict[str, Rows]:
        """The rows of `delays`, `movements`, `capacity`, `timing-sheets` and any others that it exports."""
        return tables_of(self)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. The board is that of the busiest period."""
        year = self.yearly_saving
        return {
            **self.busiest.board,
            "period": self.busiest.name,
            "finding": self.finding,
            "recommended": self.recommended,
            "findings": self.findings,
            "doubts": self.doubts,
            "neighbours": [self.network.signals[j].id for j in sorted(self.network.outer_signals)],
            "yearly_saving": year and year._asdict() | {"worth": self.yearly_worth},
            "periods": list(map(_summary, self.periods)),
            **{key: self.tables.get(name, []) for key, name in _TABLES_IN_JSON.items()},
        }

    def write(self, out: str | Path | None = None, export: str | Path | None = None) -> None:
        """The report to a file, and the exports to a folder. If one cannot be written, the other still is."""
        try:
            if out:
                check_outputs(self.periods[0].config, out, None)
                write_whole(Path(out), page_of(self).encode())
        finally:
            if export:
                check_outputs(self.periods[0].config, None, export)
                write_exports(self, self.tables, Path(export))


def study(
    agents: Agents | None = None,
    seeds: int | None = None,
    seed0: int | None = None,
    *,
    out: str | Path | None = None,
    export: str | Path | None = None,
    effort: float = 1.0,
    alternatives: bool = True,
    ray: str | None = None,
    trust_code: bool = False,
    timeout: float = TIMEOUT,
    **settings: Any,
) -> Study:
    """Search for a better timing plan, check it, and say whether to use it.

    A keyword names the source: `project`, `utdf`, `counts`, `sumo` or `grid`. The other arguments are the
    options of `clearway study`. Nothing is written unless `out` or `export` is given, or `write` is called.
    """
    report = ReportSettings(
        **{name: settings.pop(name) for name in ReportSettings.model_fields.keys() & settings}
    )
    options = AgentOptions(effort=effort, trust_code=trust_code, timeout=timeout, search=search_with(ray))
    check_outputs(STREET.configure(with_defaults(settings)), out, export)
    found = run_study(agents, seeds, seed0, settings, options, report=report, alternatives=alternatives)
    found.write(out, export)
    return found


def with_defaults(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A study of a Synchro model simulates the neighbours of its signals too."""
    return {"neighbours": True, **settings} if settings.get("utdf") else dict(settings)


def check_outputs(config: StreetConfig, out: str | Path | None, export: str | Path | None) -> None:
    """Refuse a report or an export that could not be written, or would replace a source's file."""
    network, files = load_network(config), []
    if export:
        make_folder(Path(export))
        files = [Path(export, name) for name in export_names(config, network)]
    if out and Path(out).resolve() in map(Path.resolve, files):
        raise InputError(f"{str(out)!r} is one of the exported files; give the report another name")
    for path in [Path(out), *files] if out else files:
        check_writable(path, inputs=network.files)


def run_study(
    agents: Agents | None,
    seeds: int | None,
    seed0: int | None,
    settings: Mapping[str, Any],
    options: AgentOptions,
    announce: Callable[[str], None] = lambda stage: None,
    *,
    report: ReportSettings | None = None,
    alternatives: bool = True,
) -> Study:
    settings, found = with_defaults(settings), Study([], [], report or ReportSettings(), [])
    config = STREET.configure(settings)
    if config.protocol:
        raise InputError(
            "a study needs the street's clearances, and not a protocol's; leave out the protocol"
        )
    corridor = load_network(config).corridor
    if alternatives:
        check_before_playing(settings)
    periods = corridor.periods if corridor and not config.period else ()
    for own in [{**settings, "period": each} for each in periods] if len(periods) > 1 else [settings]:
        order = Order(agents, seeds, seed0, own, options, announce)
        period, board = study_period(order)
        found.periods.append(period)
        found.boards.append(board)
        if alternatives:
            found.cases += play_alternatives(order, period)
    return found


def _doubts_in(period: PeriodResult) -> list[str]:
    return [*period.model.network.notes["doubt"], *model_doubts(period)]


def _summary(period: PeriodResult) -> dict[str, Any]:
    adaptive = best_adaptive(period)
    return {
        "period": period.name,
        "rows": period.board["rows"],
        "baseline": period.baseline,
        "candidate": period.candidate,
        "recommended": period.recommended,
        "findings": {
            name: finding_rows(period.name, each.findings)
            for name, each in period.agents.items()
            if each.programs
        },
        "checks": {engine: vars(change) for engine, change in period.changes.items()},
        "other_demand": {f"{scale:g}": vars(change) for scale, change in period.other_demand.items()},
        "adaptive": adaptive and {"agent": adaptive.agent, "worth_a_look": adaptive.is_worth_a_look},
    }
