"""A controller's phases, as lights on the paths and crossings of its junctions."""

from collections.abc import Sequence
from dataclasses import replace

from clearway.core.errors import InputError
from clearway.roads.layout.junctions import LaidOut, crossing_phase
from clearway.roads.layout.walking import stated_crossings, with_time_to_cross
from clearway.roads.network.corridor import Controller
from clearway.roads.network.lights import Head
from clearway.roads.network.phases import Phase
from clearway.roads.network.programs import RingProgram, Signal
from clearway.roads.network.roads import Movement
from clearway.roads.signals.pretimed import with_each_phase


def signal_of(controller: Controller, junctions: Sequence[LaidOut], walk: float) -> Signal:
    timing = controller.timing
    driven = [(at, each) for at in junctions for each in at.movements if not at.turning(each).free]
    walked = {crossing: phase for at in junctions for crossing, phase in at.crossings.items()}
    nodes = [each.node for each in junctions]
    if not driven:
        raise InputError(f"signal {controller.id} controls no lane")

    def lights(number: int) -> str:
        for_drivers = (_light(at, movement, number, timing) for at, movement in driven)
        return "".join([*for_drivers, *("G" if phase == number else "r" for phase in walked.values())])

    def laid_out(phase: Phase) -> Phase:
        over = _over_crossings(junctions, phase.number) if phase.leading_walk else set()
        return replace(
            with_time_to_cross(nodes, phase, walk),
            lights=lights(phase.number),
            over_crossing=tuple(k for k, (_, movement) in enumerate(driven) if movement in over),
        )

    program, movements = with_each_phase(timing, laid_out), [movement for _, movement in driven]
    heads = [_head(at, movement, timing) for at, movement in driven]
    heads += [Head(crossings=[each]) for each in walked]
    existing = program if controller.on_the_street else None
    place = junctions[0].node.place
    signal = Signal(controller.id, place, heads, movements, program, existing, locked=controller.locked)
    signal.outer_cycles, signal.stated_crossings = controller.outer_cycles, stated_crossings(nodes)
    return signal


def _over_crossings(junctions: Sequence[LaidOut], phase: int) -> set[Movement]:
    """Those that pass over a leg that is crossed in this phase, whether or not pedestrians were counted."""
    return {
        movement
        for junction in junctions
        for leg in junction.node.approaches
        if crossing_phase(junction.node, leg) == phase
        for movement in junction.over_crossing(leg)
    }


def _head(junction: LaidOut, movement: Movement, timing: RingProgram) -> Head:
    flashes = bool(_flashing_phases(junction, movement, timing))
    return Head([movement], grade=junction.approach(movement).grade, flashing_yellow=flashes)


def _flashing_phases(junction: LaidOut, movement: Movement, timing: RingProgram) -> list[int]:
    """A flashing yellow arrow is shown with the opposing through phase, and not with that beside it."""
    own = junction.turning(movement)
    if not junction.approach(movement).flashing_yellow or movement.turn not in ("left", "U-turn"):
        return []
    foes = (junction.turning(foe) for foe in movement.yields_to if foe.turn == "through")
    return [p for foe in foes if timing.run_together(own.permitted, foe.phases) for p in foe.phases]


def _light(junction: LaidOut, movement: Movement, phase: int, timing: RingProgram) -> str:
    """A green is permissive only if there is someone to yield to."""
    own = junction.turning(movement)
    permitted = _flashing_phases(junction, movement, timing) or own.permitted
    if phase not in (*own.protected, *permitted):
        from_kerb_lane = movement.source is movement.source.link.lanes[0]
        return "s" if own.on_red and from_kerb_lane else "r"
    foes = (junction.turning(foe) for foe in movement.yields_to)
    walking = (number for crossing, number in junction.crossings.items() if movement in crossing.conflicts)
    opposed = timing.run_together([phase], [*(number for foe in foes for number in foe.phases), *walking])
    return "g" if opposed else "G"
