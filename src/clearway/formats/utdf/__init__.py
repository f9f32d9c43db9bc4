"""Synchro's combined export, in the Universal Traffic Data Format, as a corridor."""

import re
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from clearway.core.errors import InputError
from clearway.formats.utdf.assumptions import assumptions_about
from clearway.formats.utdf.lanes import LaneReader
from clearway.formats.utdf.overview import along_the_street
from clearway.formats.utdf.records import BEND, SIGNALISED, UtdfFile
from clearway.formats.utdf.street_names import names_for
from clearway.formats.utdf.surroundings import with_surroundings
from clearway.formats.utdf.timing import column_of, nodes_of, read_controller
from clearway.roads.layout.junctions import walking_phase
from clearway.roads.layout.phasing import inherit_phases
from clearway.roads.layout.streets import place_by_distances
from clearway.roads.network.corridor import Approach, Controller, Corridor, Node, Units, scales, turned
from clearway.roads.network.neighbours import FARTHEST
from clearway.roads.network.notes import Notes

_NARROWEST_LANE = 6  # feet


def read_utdf(path: Path, nodes: str | None = None, with_neighbours: bool = False) -> Corridor:
    """`nodes` names the part of the model to take, such as "94,93,82" or "Rural Road".

    `with_neighbours` adds what a study simulates around it: see `surroundings.py`.
    """
    try:
        file = UtdfFile(path)
        corridor = _Reader(file).corridor(path.name, nodes)
        if not with_neighbours:
            return corridor
        return with_surroundings(corridor, lambda ids: _Reader(file).corridor(path.name, ",".join(ids)))
    except InputError as error:
        raise InputError(f"{str(path)!r}: {error}") from None


class _Reader:
    def __init__(self, file: UtdfFile) -> None:
        self._file, self._sections = file, file.sections
        self._units = self._find_units()
        self._run_by = self._find_controllers()
        self._left_out: dict[str, set[str]] = defaultdict(set)  # each node's neighbours' controllers
        self._lanes: dict[str, tuple[Node, LaneReader]] = {}

    def corridor(self, name: str, wanted: str | None) -> Corridor:
        corridor = Corridor(name, self._units, {}, [])
        chosen = self._choose(wanted, corridor)
        for id in chosen:
            corridor.nodes[id], reader = self._read(id)
            corridor.notes.include(reader.notes)
            if id in self._run_by and self._file.node_type(id) not in (SIGNALISED, None):
                corridor.notes.add(
                    "doubt", f"node {id} is no signal by its TYPE, but has timing, which we run"
                )
        growth = {factor for id in chosen for factor in self._read(id)[1].growth_factors} - {1}
        if growth:
            factors = " to ".join(f"{each:g}" for each in sorted({min(growth), max(growth)}))
            corridor.notes.add("scaling", f"The file's Growth scales volumes by {factors}.")
        for node in corridor.nodes.values():
            for bound in node.approaches:
                self._find_neighbour(node, bound, corridor)
        self._place(corridor)
        for id in dict.fromkeys(self._run_by[each] for each in chosen if each in self._run_by):
            controller = self._controller(id, corridor.notes)
            controller.nodes = tuple(each for each in controller.nodes if each in corridor.nodes)
            self._connect(controller, corridor)
            controller.left_out = sorted({each for node in controller.nodes for each in self._left_out[node]})
            controller.outer_cycles = self._outer_cycles(controller)
            corridor.controllers.append(controller)
        self._name(corridor, wanted)
        corridor.notes.add("assumption", *assumptions_about(self._file, corridor))
        return corridor

    def _controller(self, id: str, notes: Notes) -> Controller:
        return read_controller(
            id, self._file.records("timeplans", id), self._file.records("phases", id), notes
        )

    def _outer_cycles(self, controller: Controller) -> dict[str, float]:
        cycles = {}
        for id in controller.left_out:
            with suppress(InputError):  # a fault in a signal that is left out does not stop the others
                if (timing := self._controller(id, Notes()).timing).coordinated:
                    cycles[id] = timing.cycle
        return cycles

    def _find_units(self) -> Units:
        """Those that the file states, or else the only ones in which its lanes are wide enough."""
        if (metric := self._file.records("network", "")["Metric"]).cells:
            return "metres" if metric.whole("DATA", highest=1) else "feet"
        widths = (each["Width"] for each in self._sections["lanes"].values())
        widest = max((each.number(column) for each in widths for column in each.cells), default=0)
        return "metres" if 0 < widest < _NARROWEST_LANE else "feet"

    def _find_controllers(self) -> dict[str, str]:
        """Each signalised node's."""
        run_by: dict[str, str] = {}
        for id, plan in self._sections["timeplans"].items():
            for node in nodes_of(id, plan):
                if run_by.setdefault(node, id) != id:
                    raise InputError(f"node {node} is under two controllers, {run_by[node]} and {id}")
        return run_by

    def _read(self, id: str) -> tuple[Node, LaneReader]:
        if id not in self._lanes:
            node = Node(id, (0.0, 0.0))
            self._lanes[id] = node, LaneReader(node, self._file, self._units)
        return self._lanes[id]

    def _choose(self, wanted: str | None, corridor: Corridor) -> list[str]:
        """Every junction with a signal or with traffic, or those named and any on their controllers."""
        lanes = self._sections["lanes"]
        chosen = list(lanes) if wanted is None else self._named(wanted)
        if missing := [id for id in chosen if id not in lanes]:
            raise InputError(
                f"it has no junction {missing[0]!r}; it has {', '.join([*lanes][:12])} and so on"
            )
        for id in chosen:
            if self._file.node_type(id) == SIGNALISED and id not in self._run_by:
                raise InputError(f"node {id} has a signal, and no timing under [Timeplans]")
        if wanted is None:
            return list(filter(self._is_usable, chosen))
        controllers = {self._run_by.get(id) for id in chosen}
        partners = [
            id for id in lanes if id in self._run_by and self._run_by[id] in controllers and id not in chosen
        ]
        corridor.notes.add(
            "assumption", *(f"Node {id} is included, because it shares a controller." for id in partners)
        )
        return list(dict.fromkeys([*chosen, *partners]))

    def _is_usable(self, id: str) -> bool:
        return any(id in self._run_by or turning.volume for *_, turning in self._read(id)[0].turnings())

    def _named(self, wanted: str) -> list[str]:
        """Each item between commas is some nodes' numbers, or else the name of a street."""
        chosen: list[str] = []
        for item in filter(str.strip, re.split(r"[,;]", wanted)):
            ids = item.split()
            are_nodes = all(each.isdecimal() or each in self._sections["lanes"] for each in ids)
            chosen += ids if are_nodes else self._on_street(item.strip())
        return chosen

    def _on_street(self, street: str) -> list[str]:
        streets = {
            id: self._file.records("links", id)["Name"].cells.values() for id in self._sections["lanes"]
        }
        names = names_for(street, (name for each in streets.values() for name in each))
        found = [id for id, own in streets.items() if names.intersection(own) and self._is_usable(id)]
        return along_the_street(self._file, found)

    def _find_neighbour(self, node: Node, bound: str, corridor: Corridor) -> None:
        """Follow a leg through bends, and straight on through junctions with no signal that are left out."""
        approach, metres = node.approaches[bound], scales(self._units)[0]
        last, here, length, passed = (
            node.id,
            self._lanes[node.id][1].towards.get(bound, ""),
            approach.length,
            set(),
        )
        while here and here not in corridor.nodes and here not in self._run_by and here not in passed:
            passed.add(here)
            if here in self._sections["lanes"]:
                other, reader = self._read(here)
                legs = {leg: (far, other.approaches[leg].length) for leg, far in reader.towards.items()}
            else:
                links = self._file.records("links", here)
                legs = {
                    leg: (far, links["Distance"].number(leg) * metres)
                    for leg, far in links["Up ID"].cells.items()
                }
            back = next((leg for leg, (far, _) in legs.items() if far == last), None)
            onward = [leg for leg in legs if leg != back]
            if self._file.node_type(here) != BEND:
                onward = [leg for leg in onward if back and leg == turned(back, 4)]
            if not onward or (not back and len(onward) > 1):  # a bend in a one-way street has one link
                return
            last, (here, more) = here, legs[onward[0]]
            length += more
        if here in self._run_by and here not in corridor.nodes and length < FARTHEST:
            self._left_out[node.id].add(self._run_by[here])
        if here in corridor.nodes and here != node.id:
            approach.neighbour, approach.length = here, length
            for leg, far in self._lanes[here][1].towards.items():
                way_back = corridor.nodes[here].approaches[leg]
                if far == last and not way_back.neighbour:  # no link leads back up a one-way street
                    way_back.neighbour, way_back.length = node.id, length

    def _place(self, corridor: Corridor) -> None:
        metres = scales(self._units)[0]
        rows = {id: self._file.records("nodes", id)["node"] for id in corridor.nodes}
        if not all("X" in row.cells for row in rows.values()):
            place_by_distances(corridor.nodes)
            return
        for id, row in rows.items():
            corridor.nodes[id].place = row.number("X", 0, -1e9) * metres, row.number("Y", 0, -1e9) * metres

    def _connect(self, controller: Controller, corridor: Corridor) -> None:
        """Check the phases of its turns, and give each phase's pedestrian calls a crossing."""
        nodes = [corridor.nodes[id] for id in controller.nodes]
        for node in nodes:
            inherit_phases(node, controller.timing)
        calls = self._file.records("phases", controller.id)["PedCalls"]
        walkers_only = {
            self._file.records("lanes", node.id)[f"Phase{k}"].whole("PED", 0, -1)
            for node in nodes
            for k in range(1, 5)
        }
        legs, timing = [(node, leg) for node in nodes for leg in node.approaches], controller.timing

        def crossed_in(phases: Collection[int | None]) -> list[Approach]:
            return [node.approaches[leg] for node, leg in legs if walking_phase(node, leg) in phases]

        for phase in (each for each in timing.phases if each.walk):
            if not (beside := crossed_in([phase.number])):
                if phase.number in walkers_only:
                    beside = crossed_in([None]) or list(nodes[0].approaches.values())
                else:  # it takes the crossings of the phases that run with it, and have no walk
                    no_walk = (each.number for each in timing.phases if not each.walk)
                    beside = crossed_in(
                        [each for each in no_walk if timing.run_together([each], [phase.number])]
                    )
                for approach in beside:
                    approach.walk_phase = phase.number
            for approach in beside:
                called = calls.number(column_of(phase), highest=3600) / len(beside)
                approach.pedestrians = max(approach.pedestrians, called)

    def _name(self, corridor: Corridor, wanted: str | None) -> None:
        """A corridor is named for the street that its junctions share."""
        nodes = list(corridor.nodes.values())
        streets = [[each.street for each in node.approaches.values() if each.street] for node in nodes]
        shared = [name for name in (streets or [[]])[0] if all(name in others for others in streets)]
        if shared:
            corridor.title = shared[0] if len(nodes) > 1 else nodes[0].streets
        elif wanted and not any(each in self._sections["lanes"] for each in re.split(r"[\s,;]+", wanted)):
            corridor.title = wanted.strip()
