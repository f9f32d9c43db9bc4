"""`Topology`: how a network's junctions, lanes and movements connect, for agents and hooks."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from clearway.core.compile import Array
from clearway.core.hooks import read_only
from clearway.roads.network.neighbours import neighbours, next_signals
from clearway.roads.network.records import NONE
from clearway.roads.network.roads import Lane
from clearway.roads.network.turnings import named_movements
from clearway.street.model import Model
from clearway.street.observe import Blocks

_PARTS = Blocks._fields[Blocks._fields.index("stopped") :]  # of an observation, and then its length


class Turn(NamedTuple):
    """A movement through a junction, with all the lanes that it is made from."""

    name: str
    """Its bound and its turn, such as NBL for the northbound left."""
    lanes: tuple[int, ...]
    exit: int
    phases: tuple[int, ...]
    """Those in which it has a green, protected or not."""
    flow: float
    """The vehicles an hour that are expected to make it, at the busiest time."""


class Topology:
    """Junctions, lanes, exits and phases are numbered as in an observation, and arrays are padded like it.

    An exit is a link that leaves a junction. Where there is no junction to name, an array has -1.
    """

    def __init__(self, model: Model) -> None:
        self._model = model

    def __deepcopy__(self, memo: object) -> "Topology":
        return self

    @property
    def junctions(self) -> tuple[str, ...]:
        """Their ids, which are the agents' names."""
        return tuple(signal.id for signal in self._model.network.signals)

    @cached_property
    def controlled(self) -> Array:
        """[junction]: false for one that keeps its own control."""
        return read_only(np.array(self._model.controlled))

    @cached_property
    def positions(self) -> Array:
        """[junction, 2]: metres east and north."""
        return read_only(np.array([signal.place for signal in self._model.network.signals], float))

    @property
    def widths(self) -> tuple[int, int, int]:
        """The lanes, exits and phases that each junction is padded to."""
        blocks = self._model.blocks
        return blocks.lanes, blocks.exits, blocks.phases

    @cached_property
    def phase_counts(self) -> tuple[int, ...]:
        """Each junction's, without the padding."""
        return tuple(len(each) for each in self._model.choices)

    @property
    def parts(self) -> dict[str, slice]:
        """Where each part of a junction's observation is."""
        starts = [getattr(self._model.blocks, name) for name in _PARTS]
        return {name: slice(starts[k], starts[k + 1]) for k, name in enumerate(_PARTS[:-1])}

    @cached_property
    def lanes(self) -> tuple[tuple[str, ...], ...]:
        """The ids of each junction's incoming lanes."""
        return tuple(tuple(lane.id for lane in each.lanes) for each in self._model.junctions)

    @cached_property
    def exits(self) -> tuple[tuple[str, ...], ...]:
        """The ids of each junction's exits."""
        return tuple(tuple(link.id for link in each.exits) for each in self._model.junctions)

    @cached_property
    def roads(self) -> tuple[str, ...]:
        """The names of all the lanes and the paths through junctions, as `vehicle_lane` numbers them."""
        ways = self._model.roads.row_of
        return tuple(
            each.id if isinstance(each, Lane) else f"{each.source.id} to {each.target.id}" for each in ways
        )

    @cached_property
    def road_lengths(self) -> Array:
        """The metres of each of those."""
        return read_only(self._model.tables.roads.lanes["length"].copy())

    @cached_property
    def movements(self) -> tuple[tuple[Turn, ...], ...]:
        """Each junction's. Where one signal runs several junctions, a name starts with its junction's."""
        model = self._model
        found: list[list[Turn]] = [[] for _ in model.junctions]
        for named in named_movements(model.network):
            if named.signal is None:
                continue
            junction, stages = model.junctions[named.signal], model.choices[named.signal].all
            paths = [each for each in named.paths if each in junction.head_of]
            if not paths:  # it bypasses the signal
                continue
            lanes, heads = list(junction.lanes), {junction.head_of[each] for each in paths}
            shared = named.junction != junction.signal.id
            turn = Turn(
                name=f"{named.junction} {named.name}" if shared else named.name,
                lanes=tuple(sorted({lanes.index(each.source) for each in paths})),
                exit=junction.exits.index(paths[0].target.link),
                phases=tuple(
                    p for p, each in enumerate(stages) if any(each.lights[k] in "Gg" for k in heads)
                ),
                flow=float(sum(junction.flows[each] for each in paths)),
            )
            found[named.signal].append(turn)
        return tuple(map(tuple, found))

    @cached_property
    def serves(self) -> Array:
        """[junction, phase, lane]: the share of the lane's traffic that may go, halved where it yields."""
        lanes, _, phases = self.widths
        return read_only(self._model.tables.settings.serves.reshape(-1, phases, lanes).copy())

    @cached_property
    def exit_shares(self) -> Array:
        """[junction, lane, exit]: the share of the lane's traffic that takes the exit."""
        shares = np.zeros((len(self._model.junctions), *self.widths[:2]), np.float32)
        for j, junction in enumerate(self._model.junctions):
            goes_to = [
                [each.target.link is link for link in junction.exits] for each in junction.signal.movements
            ]
            shares[j, : len(junction.lanes), : len(junction.exits)] = junction.shares @ goes_to
        return read_only(shares)

    @cached_property
    def storage(self) -> Array:
        """[junction, exit]: its metres of lane, or 1 for padding."""
        return read_only(self._model.tables.settings.storage.copy())

    @cached_property
    def leads_to(self) -> Array:
        """[junction, exit]: the nearest signal that its traffic can meet next."""
        found = np.full(self.storage.shape, NONE)
        for j, exits in enumerate(self._reached):
            found[j, : len(exits)] = [next(iter(signals), NONE) for signals in exits]
        return read_only(found)

    @cached_property
    def distances(self) -> Array:
        """[junction, exit]: the metres of road to that signal, or infinity."""
        found = np.full(self.storage.shape, np.inf)
        for j, exits in enumerate(self._reached):
            found[j, : len(exits)] = [next(iter(signals.values()), np.inf) for signals in exits]
        return read_only(found)

    @cached_property
    def neighbours(self) -> tuple[tuple[int, ...], ...]:
        """For each junction: those that it leads to, and those that lead to it."""
        return tuple(map(tuple, neighbours(self._reached)))

    @cached_property
    def adjacency(self) -> Array:
        """[junction, junction]: whether they are neighbours."""
        found = np.zeros((len(self.neighbours),) * 2, bool)
        for j, others in enumerate(self.neighbours):
            found[j, list(others)] = True
        return read_only(found)

    def within(self, metres: float) -> Array:
        """[junction, junction]: whether they are neighbours with less road than this between them."""
        found = np.zeros((len(self._reached),) * 2, bool)
        for j, exits in enumerate(self._reached):
            found[j, [k for signals in exits for k, road in signals.items() if road < metres and k != j]] = (
                True
            )
        return found | found.T

    def by_junction(self, values: Array) -> Array:
        """A field of the state that has a value per lane or exit, as [episode, junction, lane or exit]."""
        return values.reshape(len(values), len(self._model.junctions), -1, *values.shape[2:])

    @cached_property
    def _reached(self) -> list[list[dict[int, float]]]:
        return next_signals(self._model.network, [each.exits for each in self._model.junctions])
