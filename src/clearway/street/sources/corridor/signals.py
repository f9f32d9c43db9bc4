"""A controller's phases, as lights on the paths and crossings of its junctions."""

from collections.abc import Sequence
from dataclasses import replace

from clearway.core.errors import InputError
from clearway.street.network.corridor import Controller
from clearway.street.network.programs import Head, RingProgram, Signal
from clearway.street.network.roads import Movement
from clearway.street.sources.corridor.junctions import LaidOut


def signal_of(controller: Controller, junctions: Sequence[LaidOut]) -> Signal:
    timing = controller.timing
    driven = [(at, each) for at in junctions for each in at.movements if not at.turning(each).free]
    walked = {crossing: phase for at in junctions for crossing, phase in at.crossings.items()}
    if not driven:
        raise InputError(f"signal {controller.id} controls no lane")

    def lights(number: int) -> str:
        for_drivers = (_light(at, movement, number, timing) for at, movement in driven)
        return "".join([*for_drivers, *("G" if phase == number else "r" for phase in walked.values())])

    rings = (tuple(replace(each, lights=lights(each.number)) for each in ring) for ring in timing.rings)
    program, movements = replace(timing, rings=tuple(rings)), [movement for _, movement in driven]
    heads = [*(Head([each]) for each in movements), *(Head(crossings=[each]) for each in walked)]
    existing = program if controller.on_the_street else None
    return Signal(controller.id, junctions[0].node.place, heads, movements, program, existing)


def _light(junction: LaidOut, movement: Movement, phase: int, timing: RingProgram) -> str:
    """A green is permissive only if there is someone to yield to."""
    own = junction.turning(movement)
    if phase not in own.phases:
        from_kerb_lane = movement.source is movement.source.link.lanes[0]
        return "s" if own.on_red and from_kerb_lane else "r"
    foes = (junction.turning(foe) for foe in movement.yields_to)
    walking = (number for crossing, number in junction.crossings.items() if movement in crossing.conflicts)
    opposed = timing.run_together([phase], [*(number for foe in foes for number in foe.phases), *walking])
    return "g" if opposed else "G"
