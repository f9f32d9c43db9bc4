"""A UTDF file with other timing in it. Every line that holds no timing stays as it is."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from clearway.street.network.corridor import Controller, stated_offset
from clearway.street.network.programs import RingProgram
from clearway.street.sources.text import encoded_like
from clearway.street.sources.utdf.records import Record, Records, UtdfFile
from clearway.street.sources.utdf.timing import position_code


def retimed_utdf(path: Path, controllers: Sequence[Controller], programs: Sequence[RingProgram]) -> bytes:
    file = UtdfFile(path)
    for controller, program in zip(controllers, programs, strict=True):
        plan, phases = file.sections["timeplans"][controller.id], file.sections["phases"][controller.id]
        offset = stated_offset(program, controller.reference)
        _write(file, "timeplans", plan["Cycle Length"], {"DATA": program.cycle})
        _write(file, "timeplans", plan["Offset"], {"DATA": offset})
        for name, values in _phase_records(program, offset).items():
            _write(file, "phases", phases[name], values)
        _write_order(file, phases, program)
    return encoded_like(path, "".join(file.lines))


def _phase_records(program: RingProgram, offset: float) -> dict[str, dict[str, float]]:
    """`Yield` is when a green ends, and `Yield170` when its walk must. Local times count from the offset."""
    records: dict[str, dict[str, float]] = {}
    cycle = round(program.cycle, 1)
    for phase, (starts, ends) in program.greens().items():
        values = {"MinGreen": phase.min_green, "MaxGreen": phase.max_green, "ActGreen": phase.max_green}
        values |= {"Yellow": phase.yellow, "AllRed": phase.red_clearance}
        times = {"Start": starts, "End": ends + phase.clearance, "Yield": ends}
        for name, time in (times | {"Yield170": ends - phase.pedestrian_clearance}).items():
            values[name] = round(program.offset + time, 1) % cycle
            values[f"Local{name}"] = round(program.offset + time - offset, 1) % cycle
        for name, value in values.items():
            records.setdefault(name, {})[f"D{phase.number}"] = value
    return records


def _write_order(file: UtdfFile, phases: Records, program: RingProgram) -> None:
    """A ring's phases take the same places, in their new order. A file with no BRP gets one if it must."""
    codes: dict[str, int] = {}
    for ring in program.rings:
        columns = [f"D{phase.number}" for phase in ring]
        codes.update(zip(columns, sorted(position_code(phases, each) for each in columns), strict=True))
    if all(code == position_code(phases, column) for column, code in codes.items()):
        return
    texts = {column: str(code) for column, code in codes.items()}
    if line := phases["BRP"].line:
        file.lines[line - 1] = _with_cells(file, "phases", line, texts)
    else:
        line = phases["MaxGreen"].line
        blanks = dict.fromkeys(phases["MaxGreen"].cells, "")
        added = _with_cells(file, "phases", line, blanks | texts | {"RECORDNAME": "BRP"})
        file.lines[line - 1] = added.rstrip("\r\n") + _ending(file.lines[0]) + file.lines[line - 1]


def _write(file: UtdfFile, section: str, record: Record, values: dict[str, float]) -> None:
    """Only the cells that the record has, and whose value changes."""
    decimal_mark = "," if file.separator == ";" else "."
    changed = {
        column: f"{round(value, 1):g}".replace(".", decimal_mark)
        for column, value in values.items()
        if column in record.cells and abs(record.number(column, 0, -1e6) - value) > 0.01
    }
    if changed:
        file.lines[record.line - 1] = _with_cells(file, section, record.line, changed)


def _with_cells(file: UtdfFile, section: str, line: int, texts: dict[str, str]) -> str:
    cells = file.cells_of(line)
    for column, text in texts.items():
        place = file.columns[section].index(column)
        cells += [""] * (place + 1 - len(cells))
        cells[place] = text
    written = io.StringIO()
    csv.writer(written, delimiter=file.separator, lineterminator="").writerow(cells)
    return written.getvalue() + _ending(file.lines[line - 1])


def _ending(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]
