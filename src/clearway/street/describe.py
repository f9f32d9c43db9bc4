"""`street` in words, one junction at a time. It says no more than that junction's observation does."""

import re
from collections.abc import Iterable
from itertools import groupby

import numpy as np

from clearway.core.view import BatchView
from clearway.roads.settings import FORECAST_BIN, FORECAST_BINS
from clearway.street.config import StreetConfig
from clearway.street.model import model_of
from clearway.street.topology import Topology, Turn

_BRIEF_RULES = (
    "Choose the phase of a traffic signal. Keep queues short, emergencies first. A change takes time."
)

NO_CHOICE = "There is no choice here: the signal has one phase, and keeps its own timing"

_NAME = re.compile(r"(?:(.*) )?([NESW][BEW])(?:-(\d+)-)?([ULTR])(\d*)")  # junction, bound, road, turn, number
_COMPASS = {"N": "north", "E": "east", "S": "south", "W": "west", "B": ""}
_TURNS = {"U": "U-turn", "L": "left", "T": "through", "R": "right"}
_NOTABLY_FULL = 0.5


def green_lengths(config: StreetConfig) -> list[str]:
    """What follows the phase in the name of each of its actions."""
    return [f" for {each} s" for each in config.durations] or [""]


def brief_rules(config: StreetConfig) -> str:
    if not config.durations:
        return _BRIEF_RULES
    count, seconds = len(config.durations), ", ".join(map(str, config.durations))
    return f"{_BRIEF_RULES} Action {count} * phase + k gives the k-th green of {seconds} s, counting from 0."


def rules(config: StreetConfig) -> str:
    asked = "a phase and the length of its green" if config.durations else "a phase"
    forces = f" The signal changes by itself before anyone has waited {model_of(config).longest_wait} s."
    return (
        "You run the traffic signal of one junction in a street network. A phase is a set of movements that "
        f"have a green together. Every {config.step_seconds} s, ask for {asked}. Asking for the present "
        "one holds it. A change loses several seconds to yellow and all-red, and a new green has a minimum "
        f"length.{'' if config.protocol else forces}\n"
        f"Reward per step: -{config.w_vehicles:g} for each second that a vehicle loses at your junction, "
        f"-{config.w_pedestrians:g} for a pedestrian, and -{config.w_emergency:g} more for an emergency "
        f"vehicle. Detectors see the last {config.detector_range:g} m of each lane, so a queue may be longer."
    )


def in_words(turns: Iterable[Turn]) -> str:
    """Such as "northbound through, right; southbound left"."""
    named = map(_approach_and_turn, turns)
    approaches = groupby(named, key=lambda pair: pair[0])
    return "; ".join(f"{name} {', '.join(turn for _, turn in own)}" for name, own in approaches)


def phase_in_words(turns: Iterable[Turn], phase: int) -> str:
    return in_words(turn for turn in turns if phase in turn.phases) or "pedestrians only"


def approach_of(turn: Turn) -> str:
    """Such as "northbound"."""
    return _approach_and_turn(turn)[0]


def _approach_and_turn(turn: Turn) -> tuple[str, str]:
    found = _NAME.fullmatch(turn.name)
    assert found, turn.name
    junction, bound, road, way, number = found.groups()
    approach = "".join(_COMPASS[letter] for letter in bound) + "bound"
    if road:
        approach += f" (road {road})"
    if junction:
        approach += f" at {junction}"
    return approach, f"{_TURNS[way]} {number}".strip()


class JunctionInWords:
    def __init__(self, batch: BatchView, row: int, junction: int) -> None:
        network: Topology = batch.state.network
        observation = batch.plain_observation[row, junction]
        self._seen = {name: observation[part] for name, part in network.parts.items()}
        self._name, self._turns = network.junctions[junction], network.movements[junction]
        self._lanes, self._serves = len(network.lanes[junction]), network.serves[junction]
        self._phases = network.phase_counts[junction]

    def state(self) -> str:
        lines = [f"Junction {self._name}. {self._lights()}.", "Phases:"]
        for phase in range(self._phases):
            line = f"{phase}: {phase_in_words(self._turns, phase)}"
            if self._seen["pedestrians"][phase]:
                line += "; PEDESTRIANS are waiting for it"
            lines.append(f"{line}.")
        lines += ["Lanes:", *map(self._lane, range(self._lanes))]
        for way_out in np.flatnonzero(self._seen["occupancy"] >= _NOTABLY_FULL).tolist():
            feeders = in_words(turn for turn in self._turns if turn.exit == way_out)
            lines.append(f"The road beyond is {self._seen['occupancy'][way_out]:.0%} full for: {feeders}.")
        return "\n".join(lines)

    def brief_state(self) -> str:
        """For each phase, the vehicles on the lanes that it serves."""
        lines = [self._lights()]
        for phase in range(self._phases):
            served = self._serves[phase] > 0
            stopped, moving = (self._seen[name][served].sum() for name in ("stopped", "moving"))
            line = f"Phase {phase}: {stopped:.0f} stopped, {moving:.0f} moving"
            if self._seen["emergency"][served].any():
                line += ", emergency"
            if self._seen["pedestrians"][phase]:
                line += ", pedestrians"
            lines.append(line)
        return "\n".join(lines)

    def _lights(self) -> str:
        if self._phases == 1:
            return NO_CHOICE
        phase = self._seen["phase"].argmax()
        if self._seen["changing"][0]:
            return f"Changing to phase {phase}"
        return f"Phase {phase} has been green for {self._seen['age'][0]:.0f} s"

    def _lane(self, lane: int) -> str:
        seen, name = self._seen, in_words(turn for turn in self._turns if lane in turn.lanes)
        line = f"{name}: {seen['stopped'][lane]:.0f} stopped, {seen['moving'][lane]:.0f} moving"
        if seen["emergency"][lane]:
            line += f", {seen['emergency'][lane]:.0f} EMERGENCY"
        if seen["forecast"].size:
            due = seen["forecast"].reshape(FORECAST_BINS, -1)[:, lane].sum()
            line += f", {due:.0f} connected vehicles due within {FORECAST_BINS * FORECAST_BIN:g} s"
        shares = self._serves[:, lane]
        phases = [
            f"{p}" if shares[p] > 0.99 else f"{p} (in part, or by yielding)" for p in shares.nonzero()[0]
        ]
        return f"{line}; goes in phase {' and '.join(phases) or 'none'}."
