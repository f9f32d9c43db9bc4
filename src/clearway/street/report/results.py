"""What a study has found for one period: each agent's figures, for the whole source and for each movement."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from clearway.core.compile import Array
from clearway.core.extras import installed
from clearway.street.config import StreetConfig
from clearway.street.model import Model, model_of
from clearway.street.network.programs import Program
from clearway.street.network.roads import Lane
from clearway.street.network.turnings import NamedMovement
from clearway.street.report.tally import Served, Tally
from clearway.street.signals.cycle import fixed_cycle
from clearway.street.signals.design import Design
from clearway.street.timing.capacity import Capacity, peak_saturation
from clearway.street.timing.hcm import Analysis, Lights, analyse, level_of_service

_PLANS = ("existing", "fixed-time", "webster", "plan")  # the controls that are timing plans


class AgentResult:
    """`programs` is None unless the agent is a timing plan. `v_c` and `served` follow the movements."""

    def __init__(self, config: StreetConfig, movements: Sequence[NamedMovement], tally: Tally) -> None:
        """`config` has the agent's own overrides."""
        self.config, self.served, self.queued = config, tally.results(), tally.queued()
        self.programs: list[Program] | None = None
        self.analyses: dict[str, Analysis] = {}
        """By the Highway Capacity Manual, for each junction that it can take."""
        self.v_c: list[float | None] = [None] * len(movements)
        if config.control in _PLANS:
            model = model_of(config)
            self.programs = model.signals.programs
            self.analyses = analyses_of(model, config)
            self.v_c = _loads(model, self.programs, config, movements, self.analyses)


@dataclass
class Change:
    """One agent's mean delay against another's, on the same seeds. Times are in seconds."""

    before: float
    after: float
    interval: tuple[float, float] | None
    """95% bounds on the saving, or None from a single run."""
    seeds: int

    @property
    def saving(self) -> float:
        return self.before - self.after

    @property
    def is_gain(self) -> bool:
        return self.interval is not None and self.interval[0] > 0

    def percent(self, seconds: float) -> float:
        return 100 * seconds / max(self.before, 1e-9)


@dataclass
class PeriodResult:
    name: str
    config: StreetConfig
    model: Model
    movements: list[NamedMovement]
    board: Mapping[str, Any]
    """As in JSON."""
    agents: dict[str, AgentResult]
    baseline: str
    """What there is now, or else the best that a formula gives."""
    candidate: str | None = None
    """What might replace it."""
    changes: dict[str, Change] = field(default_factory=dict)
    """From the baseline to the candidate, in the engines "model" and "sumo"."""
    other_demand: dict[float, Change] = field(default_factory=dict)
    """The same in our engine, with the demand multiplied."""

    @property
    def is_confirmed(self) -> bool:
        """SUMO must find a gain beyond chance, and our own engine no loss."""
        found = self.changes
        return "sumo" in found and found["sumo"].is_gain and all(each.saving > 0 for each in found.values())

    @property
    def recommended(self) -> str:
        return self.candidate if self.candidate and self.is_confirmed else self.baseline

    @property
    def trips(self) -> float:
        return self.model.network.demand.expected(0, self.model.horizon * self.config.decision_interval)

    def movement_rows(self) -> list[dict[str, Any]]:
        return [
            {"period": self.name, "agent": name, "junction": movement.junction, "movement": movement.name}
            | _figures(movement, served, v_c)
            | ({"v_c": v_c and round(v_c, 3)} if agent.programs else {})
            for name, agent in self.agents.items()
            for movement, served, v_c in zip(self.movements, agent.served, agent.v_c, strict=True)
        ]


def _figures(movement: NamedMovement, served: Served, v_c: float | None) -> dict[str, Any]:
    delay = round(served.delay or 0.0, 1)
    return {
        "volume": round(served.volume, 1),
        "served": round(served.served, 1),
        "delay": delay,
        "los": level_of_service(delay, v_c, movement.signal is not None),
        "queue95": round(served.queue95, 1),
    }


def analyses_of(model: Model, config: StreetConfig) -> dict[str, Analysis]:
    """Of the plan that is in force under these settings."""
    network, programs, found = model.network, model.signals.programs, {}
    if not (network.corridor and installed("hcm")):
        return {}
    for controller, junction, program in zip(
        network.corridor.controllers, model.junctions, programs, strict=True
    ):
        steps, _ = fixed_cycle(program, junction.signal.heads)
        for id in controller.nodes:

            def lights(bound: str, turn: str) -> Lights:
                head = junction.head_of[network.turnings[id, bound + turn][0]]  # noqa: B023 (used at once)
                return [(step.lights[head], step.duration) for step in steps]  # noqa: B023

            actuated = config.control in ("existing", "plan") and controller.timing.kind != "pretimed"
            node = network.corridor.nodes[id]
            if analysis := analyse(node, controller.timing, actuated, lights, config.saturation_flow):
                found[id] = analysis
    return found


def _loads(
    model: Model,
    programs: Sequence[Program],
    config: StreetConfig,
    movements: Sequence[NamedMovement],
    analyses: Mapping[str, Analysis],
) -> list[float | None]:
    """By the manual where it applies, and elsewhere by the simpler method that Webster's plan uses."""
    by_lane: dict[Lane, float] = {}
    for j in {each.signal for each in movements if each.signal is not None and each.junction not in analyses}:
        junction = model.junctions[j]
        design = Design(replace(junction.signal, program=programs[j]), StreetConfig())
        greens: Array = np.array([stage.green_time for stage in design.stages])
        capacity = Capacity(junction, design, config, peak_saturation(model.network, j, config))
        by_lane |= dict(zip(junction.lanes, capacity.loads(greens).tolist(), strict=True))

    def load(movement: NamedMovement) -> float | None:
        if movement.junction in analyses:
            is_free = movement.counted and movement.counted.free
            return None if is_free else analyses[movement.junction].v_c(movement.bound, movement.turn)
        return max((by_lane[each.source] for each in movement.paths if each.source in by_lane), default=None)

    return list(map(load, movements))
