"""`clearway study`: play the controllers on a street in each period, check the best plan, and write it up."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from clearway.agents import AgentOptions, Agents
from clearway.core.compile import Array
from clearway.core.errors import InputError
from clearway.core.files import check_writable, make_folder, write_whole
from clearway.core.seeds import consecutive_seeds
from clearway.core.task import Column
from clearway.evaluate.board import Board
from clearway.evaluate.fingerprint import distinct
from clearway.evaluate.recording import Recorded
from clearway.evaluate.statistics import interval
from clearway.jobs.lineup import Lineup
from clearway.jobs.score import rank
from clearway.street.config import StreetConfig
from clearway.street.model import model_of
from clearway.street.network.turnings import named_movements
from clearway.street.report.export import export_names, exports
from clearway.street.report.finding import finding_of
from clearway.street.report.page import page_of
from clearway.street.report.results import AgentResult, Change, PeriodResult
from clearway.street.report.tally import Tally
from clearway.street.sources import load_network
from clearway.street.task import STREET

_SAVING = Column("saving", "mean", signed=True)
_OTHER_DEMAND = 0.9, 1.1
_SUMO_SEEDS, _MORE_SUMO_SEEDS = 4, 8  # the second are added if the first leave a gain in doubt
_TRIPS, _FEWEST_SEEDS = 80_000, 3  # by default each agent plays about this many trips
_FORMULAS = ("webster", "fixed-time")


@dataclass
class Study:
    periods: list[PeriodResult]
    boards: list[Board]

    @property
    def finding(self) -> str:
        return finding_of(self.periods)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. The board and `recommended` are those of the busiest period."""
        busiest = max(self.periods, key=lambda each: each.trips)
        return {
            **busiest.board,
            "period": busiest.name,
            "finding": self.finding,
            "recommended": busiest.recommended,
            "doubts": list(
                dict.fromkeys(doubt for each in self.periods for doubt in each.model.network.doubts)
            ),
            "periods": list(map(_summary, self.periods)),
            "movements": [row for each in self.periods for row in each.movement_rows()],
        }


def study(
    agents: Agents | None,
    seeds: int | None,
    seed0: int | None,
    settings: Mapping[str, Any],
    options: AgentOptions,
    out: Path,
    export: Path | None = None,
    announce: Callable[[str], None] = lambda stage: None,
) -> Study:
    config = STREET.configure(settings)
    network, found = load_network(config), Study([], [])
    Lineup.of(STREET.name, ["noop"], seeds, seed0, settings, options)  # checks the rest, and notes the inputs
    if export:
        make_folder(export)
    files = [export / name for name in export_names(config)] if export else []
    if out.resolve() in map(Path.resolve, files):
        raise InputError(f"{str(out)!r} is one of the exported files; give the report another name")
    for path in (out, *files):
        check_writable(path)
    periods = network.corridor.periods if network.corridor and not config.period else ()
    for own in [{**settings, "period": each} for each in periods] if len(periods) > 1 else [settings]:
        _add_period(found, agents, seeds, seed0, own, options, announce)
    write_whole(out, page_of(found.periods).encode())
    if export:
        for name, content in exports(found.periods).items():
            write_whole(Path(export, name), content)
    return found


def _add_period(
    found: Study,
    agents: Agents | None,
    seeds: int | None,
    seed0: int | None,
    settings: Mapping[str, Any],
    options: AgentOptions,
    announce: Callable[[str], None],
) -> None:
    config = STREET.configure(settings)
    network = load_network(config)
    if agents is None:
        agents = [
            *STREET.also_compared(config),
            *([] if network.only_in_sumo else ["optimised"]),
            *STREET.default_controllers(),
        ]
    if seeds is None:  # a large network averages over itself, and needs fewer
        enough = round(_TRIPS / max(network.demand.expected(0, network.span), 1))
        seeds = min(max(enough, _FEWEST_SEEDS), STREET.layout(config).usual_seeds)
    lineup = Lineup.of(STREET.name, agents, seeds, seed0, settings, options)
    config = STREET.standard(STREET.configure(dict(lineup.config)))
    model = model_of(config)
    movements = named_movements(model.network)
    tallies = {name: Tally(model, movements, config.decision_interval) for name in lineup.agents}
    name = model.network.corridor.period if model.network.corridor else "whole run"
    announce(f"{name}: playing each controller")
    board = rank(lineup, watchers=tallies)
    results = {
        name: AgentResult(config.replace(agent.overrides), movements, tallies[name])
        for name, agent in lineup.agents.items()
    }
    period = PeriodResult(name, config, model, movements, board.to_dict(), results, *_rivals(board))
    if period.candidate:
        announce(f"{name}: checking the plan in SUMO, and under other demand")
        _check(period, lineup, board)
    found.periods.append(period)
    found.boards.append(board)


def _rivals(board: Board) -> tuple[str, str | None]:
    """The baseline, and the agent that might replace it."""
    ranked = [row["agent"] for row in board.rows]
    baseline = (
        "existing"
        if "existing" in ranked
        else next((each for each in ranked if each in _FORMULAS), ranked[-1])
    )
    others = [each for each in ranked if each != baseline]
    return baseline, "optimised" if "optimised" in others else next(iter(others), None)


def _check(period: PeriodResult, lineup: Lineup, board: Board) -> None:
    """Compare the two in the other engine too, and under other demand. A recording holds for one engine."""
    pair = {name: lineup.agents[name] for name in (period.baseline, period.candidate or "")}
    config, network = period.config, period.model.network
    period.changes[config.engine] = _change(board, *pair)

    def change_under(seeds: Array, **changes: Any) -> Change:
        settings = config.replace({"sumo_output": None, "randomise": False, **changes})
        again = rank(replace(lineup, config=settings, seeds=seeds, agents=dict(pair), failures={}))
        if again.rejected:
            raise InputError(f"{again.rejected[0]['agent']} failed in a check: {again.rejected[0]['reason']}")
        return _change(again, *pair)

    if any(isinstance(each, Recorded) for each in pair.values()):
        return
    if not network.only_in_sumo and not (network.control_only_in_sumo and "existing" in pair):
        if config.engine == "sumo":
            period.changes["model"] = change_under(lineup.seeds, engine="model")
        for scale in (each for each in _OTHER_DEMAND if _can_scale(config, each)):
            scaled = config.demand_scale * scale
            period.other_demand[scale] = change_under(lineup.seeds, engine="model", demand_scale=scaled)
    if config.engine == "model" and period.changes["model"].saving > 0:
        first = int(lineup.seeds[0])
        change = change_under(consecutive_seeds(first, _SUMO_SEEDS), engine="sumo")
        if change.saving > 0 and not change.is_gain and period.changes["model"].is_gain:
            change = change_under(consecutive_seeds(first + _SUMO_SEEDS, _MORE_SUMO_SEEDS), engine="sumo")
        period.changes["sumo"] = change


def _can_scale(config: StreetConfig, scale: float) -> bool:
    try:
        return bool(config.replace({"demand_scale": config.demand_scale * scale}))
    except InputError:
        return False


def _change(board: Board, baseline: str, candidate: str) -> Change:
    before, after = (board.outcomes[name] for name in (baseline, candidate))
    bounds = interval(_SAVING, before["delay"] - after["delay"], distinct(before, after))
    return Change(
        board[baseline]["delay"],
        board[candidate]["delay"],
        (bounds and (bounds[0], bounds[1])) or None,
        len(board.seeds),
    )


def _summary(period: PeriodResult) -> dict[str, Any]:
    return {
        "period": period.name,
        "rows": period.board["rows"],
        "baseline": period.baseline,
        "candidate": period.candidate,
        "recommended": period.recommended,
        "checks": {engine: vars(change) for engine, change in period.changes.items()},
        "other_demand": {f"{scale:g}": vars(change) for scale, change in period.other_demand.items()},
    }
