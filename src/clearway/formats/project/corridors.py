"""The junctions of a project, or of one of its alternatives, put together as a corridor."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from typing import TypeVar

from clearway.core.errors import InputError
from clearway.formats.counts.turnings import allow_u_turns
from clearway.formats.project.alternatives import Site, Version
from clearway.formats.project.approaches import read_approaches
from clearway.formats.project.direction import bound_of, doubts_about_direction, neighbours_ahead
from clearway.formats.project.faults import FaultError, within
from clearway.formats.project.new_phases import with_phase
from clearway.formats.project.periods import CountFiles, Period
from clearway.formats.project.schema import JunctionTable, ProjectFile, TimingTable
from clearway.formats.project.timing import controller_of, stretched
from clearway.formats.project.traffic import grow, movement_with_no_lane, put_traffic
from clearway.formats.settings import NetworkSettings
from clearway.roads.layout.phasing import guess_in_step, guess_phases, guess_timing, inherit_phases
from clearway.roads.layout.streets import heading
from clearway.roads.network.corridor import Controller, Corridor, Node, scales, turned
from clearway.roads.network.notes import Notes

T = TypeVar("T")
_CLOSEST = 20.0  # m between two junctions


@dataclass
class CorridorBuilder:
    """A fault's keys are those of the junction's own table, even in an alternative."""

    file: ProjectFile
    version: Version
    periods: Sequence[Period]
    counts: CountFiles
    config: NetworkSettings
    needs_traffic: bool

    @cached_property
    def _tables(self) -> dict[str, JunctionTable]:
        return {name: site.table for name, site in self.version.sites.items()}

    @cached_property
    def _index(self) -> dict[str, int]:
        return {name: k for k, name in enumerate(self._tables)}

    @cached_property
    def _in_line(self) -> list[JunctionTable]:
        return sorted((each for each in self._tables.values() if len(each.at) == 1), key=lambda each: each.at)

    def corridor(self, title: str, period: Period) -> Corridor:
        names = tuple(each.name for each in self.periods)
        corridor = Corridor(title, self.file.units, {}, [], period.name, names)
        for k, (name, site) in enumerate(self.version.sites.items()):
            with within(("junction", k)):
                corridor.nodes[name] = self._node(site, period, corridor.notes)
        corridor.notes.add("doubt", *self.counts.doubts)
        self._link(corridor.nodes)
        in_line = [corridor.nodes[each.name] for each in self._in_line]
        corridor.notes.add("doubt", *doubts_about_direction(in_line, self.file.direction))
        corridor.notes.add("doubt", *islice(neighbours_ahead(corridor.nodes), 1))
        for table in self._tables.values():
            if table.signal and table.controller in (None, table.name):
                corridor.controllers.append(self._controller(table, period, corridor))
        for k, table in enumerate(self._tables.values()):
            if table.signal:
                with within(("junction", k)):
                    _connect(corridor.nodes[table.name], table.controller or table.name, corridor)
        if guessed := [
            each for each in corridor.controllers if not self._tables[each.id].timing_in(period.own).is_stated
        ]:
            guess_in_step(corridor, guessed, self.config)
        return corridor

    def _place(self, table: JunctionTable) -> tuple[float, float]:
        along = heading(bound_of(self.file.direction))
        metres = scales(self.file.units)[0]
        place = metres * (complex(*table.at) if len(table.at) == 2 else table.at[0] * along)
        return round(place.real, 4), round(place.imag, 4)

    def _node(self, site: Site, period: Period, notes: Notes) -> Node:
        """Its lanes are the same in every period."""
        table, on_left = site.table, self.file.drives_on == "left"
        approaches = read_approaches(table.approaches, self.file.units, on_left)
        node = Node(table.name, self._place(table), approaches, table.downtown, on_left)
        hours = list(filter(None, self._in_every_period(lambda each: self.counts.hour(table, each))))
        for name in allow_u_turns(node, hours):
            lane = "right" if on_left else "left"
            notes.add(
                "assumption",
                f"At {node.id}, {name} is counted and has no lane, so it shares the {lane} lane.",
            )
        self._add_traffic(node, site, period, notes)
        return node

    def _in_every_period(self, read: Callable[[Period], T]) -> list[T]:
        """A fault in a period is told when that period is studied."""
        found = []
        for period in self.periods:
            with suppress(InputError):
                found.append(read(period))
        return found

    def _add_traffic(self, node: Node, site: Site, period: Period, notes: Notes) -> None:
        given = period.table_at(site.table)
        with within(("period", period.own, "counts") if given.counts else ("counts",)):
            hour = self.counts.hour(site.table, period)
        if hour:
            file = given.counts or site.table.counts
            notes.add("assumption", f"{node.id} has the counts of the hour from {hour.start}, in {file}.")
        elif not given.volumes and self.needs_traffic:
            raise InputError(f"{node.id} needs its counts, or volumes for the period {period.own}")
        if self.version.about:
            self._check_lanes_are_kept(node, movement_with_no_lane(node, site, hour, period), period)
        put_traffic(node, given, hour, period)
        if self.version.about:
            grow(node, site, self.version.growth, period)

    def _check_lanes_are_kept(self, node: Node, movement: str | None, period: Period) -> None:
        """Where an alternative has taken a movement's lane away, the fault is in the lanes."""
        if not movement:
            return
        bound, turn = movement[:2], movement[2:].replace("U", node.side.plain_across)  # whose lane it shares
        before = self.file.junction[self._index[node.id]].approaches.get(bound)
        if before and turn in before.lanes.upper():
            raise FaultError(
                (bound, "lanes"),
                f"{movement} has traffic in {period.name}, and these lanes have no place for it; to ban the "
                f"turn, give it a volume of 0 in each period, and add its trips to other movements",
            )

    def _link(self, nodes: dict[str, Node]) -> None:
        """Junctions that have one distance each are joined in that order. Others name their neighbours."""
        onward = bound_of(self.file.direction)
        for before, after in pairwise(self._in_line):
            for table, bound, far in (after, onward, before), (before, turned(onward, 4), after):
                if bound not in nodes[table.name].approaches:
                    cause = f"{table.name} needs a table {bound} to join {far.name}; check direction and at"
                    raise FaultError(("junction", self._index[table.name]), cause)
                approach = nodes[table.name].approaches[bound]
                approach.neighbour = approach.neighbour or far.name
        for node in nodes.values():
            for bound, approach in ((b, each) for b, each in node.approaches.items() if each.neighbour):
                keys = "junction", self._index[node.id]
                if approach.neighbour not in nodes.keys() - {node.id}:
                    raise FaultError(
                        (*keys, bound, "neighbour"), f"no other junction is {approach.neighbour!r}"
                    )
                other = nodes[approach.neighbour or ""]
                approach.length = approach.length or math.dist(node.place, other.place)
                if approach.length < _CLOSEST:
                    cause = f"{node.id} and {other.id} are under {_CLOSEST:g} m apart; check the `at` of each"
                    raise FaultError((*keys, "at"), cause)
                if not other.leg_towards(node.id) and turned(bound, 4) in other.approaches:
                    back = other.approaches[turned(bound, 4)]
                    if not back.neighbour:
                        back.neighbour, back.length = node.id, approach.length

    def _controller(self, table: JunctionTable, period: Period, corridor: Corridor) -> Controller:
        timing = table.timing_in(period.own)
        with within(("junction", self._index[table.name])):
            if not timing.is_stated:
                return self._guessed_controller(table, period, corridor)
            controller = _stated_controller(table, period.own)
        if self.version.about:
            controller = controller_of(table.name, self._with_new_phases(table, timing, corridor))
        if (short := stretched(controller.timing)) and controller.timing.coordinated:
            corridor.notes.add(
                "doubt",
                f"at {table.name}, the rings' splits do not reach a barrier at the same time, "
                f"so phase {short[0]} runs longer than its split",
            )
        return controller

    def _guessed_controller(self, table: JunctionTable, period: Period, corridor: Corridor) -> Controller:
        node, site = corridor.nodes[table.name], self.version.sites[table.name]
        if table.timing_in(period.own).locked:
            raise InputError(f"{node.id} is locked, so it needs its timing for {period.own} stated")
        if not any(each.phases for *_, each in node.turnings()):
            guess_phases(
                node, other_hours=self._in_every_period(lambda each: self._node(site, each, Notes()))
            )
        corridor.notes.add(
            "assumption", f"{node.id} has no timing for {period.name}, so its plan to start from is a guess."
        )
        return Controller(node.id, (node.id,), guess_timing([node], self.config), on_the_street=False)

    def _with_new_phases(self, table: JunctionTable, timing: TimingTable, corridor: Corridor) -> TimingTable:
        nodes = [
            corridor.nodes[name]
            for name, each in self._tables.items()
            if each.signal and (each.controller or name) == table.name
        ]
        for node in nodes:
            new_phases = self.version.sites[node.id].new_phases
            for bound, turn, turning in node.turnings():
                for phase in sorted(new_phases.intersection(turning.protected).difference(timing.phases)):
                    with within(("junction", self._index[node.id], bound, "protected")):
                        timing, assumed = with_phase(
                            timing, phase, node, bound + turn, nodes, self.config.walk
                        )
                    corridor.notes.add("assumption", f"At {node.id} in {corridor.period}, {assumed}")
        return timing


def _stated_controller(table: JunctionTable, period: str) -> Controller:
    try:
        return controller_of(table.name, table.timing_in(period))
    except FaultError as fault:
        is_shared = fault.keys[0] in table.timing.model_fields_set - table.in_period(period).model_fields_set
        place = ("timing",) if is_shared else ("period", period)
        raise FaultError((*place, *fault.keys), str(fault)) from None


def _connect(node: Node, run_by: str, corridor: Corridor) -> None:
    controller = next((each for each in corridor.controllers if each.id == run_by), None)
    if controller is None:
        raise FaultError(("controller",), f"no junction {run_by!r} has a controller of its own")
    controller.nodes = tuple(dict.fromkeys([*controller.nodes, node.id]))
    inherit_phases(node, controller.timing)
