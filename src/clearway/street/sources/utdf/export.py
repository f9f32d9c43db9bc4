"""A UTDF file with other timing in it. Every line that holds no timing stays as it is."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from clearway.street.network.corridor import Controller, stated_offset
from clearway.street.network.programs import RingProgram
from clearway.street.sources.text import encoded_like
from clearway.street.sources.utdf.records import Record, UtdfFile


def retimed_utdf(path: Path, controllers: Sequence[Controller], programs: Sequence[RingProgram]) -> bytes:
    file = UtdfFile(path)
    for controller, program in zip(controllers, programs, strict=True):
        plan, phases = file.sections["timeplans"][controller.id], file.sections["phases"][controller.id]
        offset = stated_offset(program, controller.reference)
        _write(file, "timeplans", plan["Cycle Length"], {"DATA": program.cycle})
        _write(file, "timeplans", plan["Offset"], {"DATA": offset})
        for name, values in _phase_records(program, offset, phases["BRP"]).items():
            _write(file, "phases", phases[name], values)
    return encoded_like(path, "".join(file.lines))


def _phase_records(program: RingProgram, offset: float, positions: Record) -> dict[str, dict[str, float]]:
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
    for ring in program.rings:  # its phases take the same places, in their new order
        columns = [f"D{phase.number}" for phase in ring]
        places = sorted(positions.whole(column) for column in columns)
        records.setdefault("BRP", {}).update(zip(columns, places, strict=True))
    return records


def _write(file: UtdfFile, section: str, record: Record, values: dict[str, float]) -> None:
    """Only the cells that the record has, and whose value changes."""
    changed = {
        column: f"{round(value, 1):g}"
        for column, value in values.items()
        if column in record.cells and abs(record.number(column, 0, -1e6) - value) > 0.01
    }
    if changed:
        cells, old = file.cells_of(record.line), file.lines[record.line - 1]
        for column, text in changed.items():
            cells[file.columns[section].index(column)] = (
                text.replace(".", ",") if file.separator == ";" else text
            )
        line = io.StringIO()
        csv.writer(line, delimiter=file.separator, lineterminator="").writerow(cells)
        file.lines[record.line - 1] = line.getvalue() + old[len(old.rstrip("\r\n")) :]
