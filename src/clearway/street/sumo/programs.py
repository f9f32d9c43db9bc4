"""A SUMO signal program as green phases."""

from collections import Counter
from xml.etree import ElementTree

from clearway.core.errors import InputError
from clearway.street.network import Movement, Network, Phase, Signal

MAX_LIGHTS = 63  # and phases; each is a bit


def read_signal(
    id: str,
    program: ElementTree.Element | None,
    movements: list[Movement],
    network: Network,
    left_out: Counter[str],
) -> None:
    """A green phase is a state with a green for traffic and no yellow.

    What follows it is its yellow and all-red.
    """
    steps = [] if program is None else program.findall("phase")
    states = [step.get("state", "").translate(str.maketrans("sOoYu", "gGgyr")) for step in steps]
    # Lights that always show the same are one light to us.
    own = [
        "".join(state.ljust(index + 1, "r")[index] for state in states)
        for index in (each.light or 0 for each in movements)
    ]
    distinct = list(dict.fromkeys(own))
    if len(distinct) > MAX_LIGHTS:
        raise InputError(f"signal {id} has {len(distinct)} different lights, and the most is {MAX_LIGHTS}")
    for movement, letters in zip(movements, own, strict=True):
        movement.light = distinct.index(letters)
    states = ["".join(letters) for letters in zip(*distinct, strict=True)]
    left_out += Counter(
        {"a phase's next, since we play programs in order": sum("next" in step.attrib for step in steps)}
    )
    greens = [k for k, state in enumerate(states) if "y" not in state and state.strip("r")]
    if program is None or not greens:
        left_out["signals with no green phase, such as rail signals, which we treat as give-ways"] += 1
        for movement in movements:
            movement.light = None
        return
    if program.get("type", "static") != "static":
        left_out[f"{program.get('type')} programs, whose phases we keep and whose logic we do not"] += 1
    seconds = [round(float(step.get("duration", 0))) for step in steps]
    phases: list[Phase] = []
    for k in range(greens[0], greens[0] + len(steps)):
        step, duration = steps[k % len(steps)], seconds[k % len(steps)]
        state = states[k % len(steps)]
        if "y" in state:
            phases[-1].yellow += duration
            phases[-1].own_yellow = phases[-1].own_yellow or state
        elif not state.strip("r"):
            phases[-1].all_red += duration
        elif phases and phases[-1].state == state and not phases[-1].yellow + phases[-1].all_red:
            phases[-1].green += duration  # only the pedestrians' lights changed
        else:
            least = max(min(round(float(step.get("minDur", 5))), duration), 1)
            phases.append(
                Phase(state, duration, 0, 0, least, max(round(float(step.get("maxDur", 50))), duration))
            )
    if len(phases) > MAX_LIGHTS:
        raise InputError(f"signal {id} has {len(phases)} green phases, and the most is {MAX_LIGHTS}")
    offset = float(program.get("offset", "0").replace("begin", str(network.begin)))
    place = movements[0].source.shapes[movements[0].lane][-1]
    network.signals.append(
        Signal(id, place, movements, phases, offset + sum(seconds[: greens[0]]) - network.begin)
    )
