"""Signal programs as SUMO's XML."""

from collections.abc import Sequence
from copy import deepcopy
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from clearway.street.network.corridor import Reference, reference_time
from clearway.street.network.description import Network
from clearway.street.network.programs import Program, RingProgram, StepProgram
from clearway.street.sumo.tools import OUR_LETTERS

_NAME = "optimised"


def nema_reference(element: Element) -> Reference:
    kind = element.find("param[@key='controllerType']")
    return "yellow" if kind is not None and "170" in kind.get("value", "") else "first green"


def static_program(id: str, name: str, program: StepProgram, heads: int, begin: float = 0) -> Element:
    """With the lights of the first `heads`. `begin` is SUMO's time at our time 0."""
    logic = Element("tlLogic", id=id, type="static", programID=name, offset=_offset(program, begin))
    for step in (each for each in program.steps if each.duration > 0):
        SubElement(logic, "phase", duration=_text(step.duration), state=step.lights[:heads])
    return logic


def timing_xml(network: Network, programs: Sequence[Program]) -> bytes:
    """An additional file that gives a SUMO source's programs these times, and keeps all else in them."""
    assert network.sumo
    root, begin = Element("additional"), network.sumo.begin
    for signal, program in zip(network.signals, programs, strict=True):
        logic = deepcopy(network.sumo.programs[signal.id])
        name = _NAME if logic.get("programID", "")[: len(_NAME)] != _NAME else f"{logic.get('programID')}+"
        logic.set("programID", name)
        if signal.switched_off:
            continue
        if isinstance(program, RingProgram):
            _retime_rings(logic, program, begin)
        elif _has_the_steps(logic, program):
            _retime_steps(logic, program, begin)
        else:
            logic = static_program(signal.id, name, program, len(signal.heads), begin)
        root.append(logic)
    indent(root)
    xml: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return xml + b"\n"


def _has_the_steps(logic: Element, program: StepProgram) -> bool:
    """SUMO gives each step of an actuated program a `next`, whether the file has one or not."""
    written = logic.findall("phase")
    return len(written) == len(program.steps) and all(
        each.get("state", "").translate(OUR_LETTERS).startswith(step.lights)
        and (program.actuated or bool(step.next) == ("next" in each.attrib))
        for each, step in zip(written, program.steps, strict=True)
    )


def _retime_steps(logic: Element, program: StepProgram, begin: float) -> None:
    if not program.actuated:
        logic.attrib |= {"type": "static", "offset": _offset(program, begin)}
    for written, step in zip(logic.findall("phase"), program.steps, strict=True):
        written.set("duration", _text(step.duration))
        if program.actuated and step.longest:
            written.set("maxDur", _text(step.longest))


def _retime_rings(logic: Element, program: RingProgram, begin: float) -> None:
    phases = {str(each.number): each for each in program.phases}
    for written in logic.findall("phase"):
        if phase := phases.get(written.get("name", "")):
            times = {"minDur": phase.min_green, "maxDur": phase.max_green}
            times |= {"yellow": phase.yellow, "red": phase.red_clearance}
            written.attrib |= {name: _text(time) for name, time in times.items()}
    if program.coordinated:
        offset = begin + program.offset + reference_time(program, nema_reference(logic))
        logic.set("offset", _text(offset % program.cycle))
        for length in (each for each in logic.findall("param") if "cycle-length" in each.get("key", "")):
            length.set("value", _text(program.cycle))


def _offset(program: StepProgram, begin: float) -> str:
    """SUMO's is a time at which the first step of the list starts."""
    earlier = sum(step.duration for step in program.steps[: program.first])
    return _text((begin + program.offset - earlier) % program.cycle)


def _text(seconds: float) -> str:
    return f"{round(seconds, 3):g}"
