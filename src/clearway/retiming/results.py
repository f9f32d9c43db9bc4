"""What a study has found for one period: each agent's figures, and which of them it recommends."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from clearway.core.compile import Array
from clearway.evaluate.play import Outcomes
from clearway.retiming.accounts import accounts_of
from clearway.retiming.arterial import Route, Routes
from clearway.retiming.capacity import Analyser, Analysis
from clearway.retiming.change import Agreement, Change
from clearway.retiming.progression import Progression, progression
from clearway.retiming.survey import Survey, survey
from clearway.retiming.tally import Served, Tally
from clearway.roads.audit import Finding, audit, new_findings, own_programs
from clearway.roads.network.description import Network
from clearway.roads.network.programs import Program
from clearway.roads.network.turnings import NamedMovement, by_signal
from clearway.street.config import StreetConfig
from clearway.street.model import Model, model_of

_PLANS = ("existing", "fixed-time", "webster", "plan")  # the controls that are timing plans


class AgentResult:
    """`accounts` follow the movements. All but those and `queued` are empty unless it is a timing plan."""

    def __init__(
        self, config: StreetConfig, movements: Sequence[NamedMovement], tally: Tally, seeds: Array
    ) -> None:
        """`config` has the agent's own overrides."""
        self.config, self.queued = config, tally.queued()
        self.programs: list[Program] = []
        self.analyses: list[Analysis] = []
        """These two have one for each signal."""
        self.findings: list[Finding] = []
        self.survey, model = Survey([], {}, {}), model_of(config)
        if config.control in _PLANS:
            self.programs, self.survey = model.signals.programs, survey(config, movements, seeds)
            self.findings = _audit_of_studied(model.network, self.programs)
            inputs = analysers(model, movements, config), self.programs, self.survey.signals
            self.analyses = list(map(Analyser.analyse, *inputs))
        loads = {movement: load for each in self.analyses for movement, load in each.loads.items()}
        self.accounts = accounts_of(movements, tally.results(), loads)
        failing = [k for k, each in enumerate(self.accounts) if each.fails]
        failing.sort(key=lambda k: -self.accounts[k].served.left_over)
        outer = model.network.outer_signals
        self.failing = [k for k in failing if movements[k].signal not in outer]
        """The places of the movements that it cannot serve, with the most left over first."""
        self.failing_outside = [k for k in failing if movements[k].signal in outer]
        """The same, at the neighbours of the signals that are studied."""


def _audit_of_studied(network: Network, programs: Sequence[Program]) -> list[Finding]:
    outer = network.outer_signals
    return [each for each in audit(network, programs) if each.signal not in outer]


def analysers(model: Model, movements: Sequence[NamedMovement], config: StreetConfig) -> list[Analyser]:
    """One for each signal."""
    own = by_signal(movements)
    return [
        Analyser(model.network, design, own[j], model.routes.flows, config)
        for j, design in enumerate(model.designs)
    ]


@dataclass(frozen=True)
class EngineCheck:
    """One plan in both engines."""

    agreement: Agreement
    ours: Sequence[Served] = ()
    sumo: Sequence[Served] = ()
    """These two follow the movements. They may be empty, unless the plan is `in_doubt`."""


class AtCycle(NamedTuple):
    """How a rough plan on one cycle compares with the baseline."""

    cycle: int
    change: Change
    out_of_step_at: list[str]
    """The signals that it would newly put out of step with a neighbour."""


@dataclass
class PeriodResult:
    name: str
    config: StreetConfig
    model: Model
    movements: list[NamedMovement]
    board: Mapping[str, Any]
    """As in JSON."""
    agents: dict[str, AgentResult]
    days: Mapping[str, Outcomes]
    """Each agent's figures on every day, with those that the board leaves out for gridlock."""
    baseline: str
    """What there is now, or else the best that a formula gives."""
    candidate: str | None = None
    """What might replace it."""
    gridlocked: dict[str, int] = field(default_factory=dict)
    """The days on which each agent ended in gridlock, in either engine."""
    changes: dict[str, Change] = field(default_factory=dict)
    """From the baseline to the candidate, in the engines "model" and "sumo". That of the tables is first."""
    other_demand: dict[float, Change] = field(default_factory=dict)
    """The same in our engine, with the demand multiplied."""
    engine_checks: dict[str, EngineCheck] = field(default_factory=dict)
    """Of the baseline and the candidate, if both engines can run them."""
    by_cycle: list[AtCycle] = field(default_factory=list)
    """Under the setting `cycle_range`."""

    @cached_property
    def studied(self) -> list[int]:
        """The places of the movements, but for those at neighbours that keep their timing."""
        outer = self.model.network.outer_signals
        return [k for k, each in enumerate(self.movements) if each.signal not in outer]

    @cached_property
    def routes(self) -> Routes:
        return Routes(self.model, self.movements)

    @cached_property
    def main_street(self) -> list[Route]:
        return self.routes.main_street()

    def progression(self, agent: str, route: Route) -> Progression | None:
        return progression(route.stop_lines, self.agents[agent].survey)

    def row(self, agent: str) -> Mapping[str, Any]:
        """Of the board."""
        rows: list[Mapping[str, Any]] = self.board["rows"]
        return next(row for row in rows if row["agent"] == agent)

    @cached_property
    def existing_findings(self) -> list[Finding]:
        """The audit's, at the signals whose timing is known."""
        network = self.model.network
        found = _audit_of_studied(network, own_programs(network))
        return [each for each in found if network.signals[each.signal].existing]

    def new_findings(self, agent: str) -> list[Finding]:
        return new_findings(self.agents[agent].findings, self.existing_findings)

    @property
    def is_in_doubt(self) -> bool:
        return any(each.agreement.is_in_doubt for each in self.engine_checks.values())

    @property
    def in_doubt(self) -> list[str]:
        """The agents on which the engines differ. An unchanged candidate is left out."""
        doubted = [name for name, check in self.engine_checks.items() if check.agreement.is_in_doubt]
        return [name for name in doubted if name == self.baseline or not self.is_unchanged]

    @property
    def shows_gain(self) -> bool:
        """SUMO must find one beyond chance, and our own engine no loss."""
        found = self.changes
        return "sumo" in found and found["sumo"].is_gain and all(each.saving > 0 for each in found.values())

    @property
    def starved(self) -> list[int]:
        """The movements that the candidate fails, if the baseline serves them all.

        The signals that are studied are judged apart from their neighbours.
        """
        before, after = self.agents[self.baseline], self.agents[self.candidate or self.baseline]
        inside = [] if before.failing else after.failing
        return inside + ([] if before.failing_outside else after.failing_outside)

    def is_sound(self, agent: str) -> bool:
        """Whether it never gridlocks, and is as safe as the existing timing."""
        return not self.gridlocked.get(agent) and not self.new_findings(agent)

    @property
    def recommended(self) -> str | None:
        if self.is_in_doubt:
            return None
        if self.candidate and self.shows_gain and self.is_sound(self.candidate) and not self.starved:
            return self.candidate
        return self.baseline if self.is_sound(self.baseline) else None

    @property
    def is_retimed(self) -> bool:
        """Whether it is the candidate that is recommended."""
        return self.candidate is not None and self.recommended == self.candidate

    @property
    def compared(self) -> list[str]:
        return [self.baseline, *filter(None, [self.candidate])]

    @property
    def is_unchanged(self) -> bool:
        """Whether the candidate is just the baseline's plan, as when a search finds nothing better."""
        plans = [self.agents[name].programs for name in self.compared]
        return len(plans) > 1 and bool(plans[0]) and plans[0] == plans[1]

    @property
    def is_unserved(self) -> bool:
        """Whether what would be left on the street fails some movement."""
        left = [self.recommended] if self.recommended else self.compared
        return all(self.agents[name].failing for name in left)

    @property
    def trips(self) -> float:
        return self.model.network.demand.expected(0, self.model.seconds)

    def movement_rows(self) -> list[dict[str, Any]]:
        return [
            {"period": self.name, "agent": name, "junction": movement.junction, "movement": movement.name}
            | account.figures()
            | ({"v_c": account.v_c and round(account.v_c, 3)} if agent.programs else {})
            for name, agent in self.agents.items()
            for movement, account in zip(self.movements, agent.accounts, strict=True)
        ]
