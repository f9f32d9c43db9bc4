"""`clearway counts`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from clearway.cli.common import AsJson, show, show_json
from clearway.core.errors import InputError
from clearway.core.extras import require
from clearway.evaluate.table import plain_table

if TYPE_CHECKING:
    from clearway.street.counts import Counts, Hour, Stretch


def counts(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Turning counts, in CSV, xlsx or xls.")],
    site: Annotated[
        str | None, typer.Option(help="The name or number of the junction to read, if the file has several.")
    ] = None,
    day: Annotated[
        str | None,
        typer.Option(
            help="The day to read, as YYYY-MM-DD, if the file has several. With `all`, the peak hours are "
            "the busiest in the whole file."
        ),
    ] = None,
    start: Annotated[
        str | None, typer.Option(help="Show the hour that starts at this time, as HH:MM, and not the peaks.")
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy"] | None,
        typer.Option(help="Whether a date like 05/06/2025 has the day first (dmy) or the month first (mdy)."),
    ] = None,
    add_repeats: Annotated[
        bool,
        typer.Option(
            "--add-repeats",
            help="Add up rows that count the same movement at the same time, such as a row for each lane. "
            "Without this, such a file is refused.",
        ),
    ] = False,
    time_of_day: Annotated[
        bool,
        typer.Option(
            "--time-of-day",
            help="Propose the times of day at which the timing plan should change. It needs a count of "
            "six hours or more.",
        ),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show the AM and PM peak hours in a file of turning counts.

    Use it to check that Clearway reads your count correctly, before you study it.
    """
    require("networks", "reading counts")
    from clearway.formats.counts.schedule import refuse_start
    from clearway.street.counts import load_counts

    counted = load_counts(file, site, day, date_order, add_repeats=add_repeats)
    if time_of_day:
        refuse_start(start)
        _show_schedule(counted, file, as_json)
        return
    hour = counted.hour(start)
    peaks = {} if start else _peaks(counted)
    doubts = counted.doubts
    _tell(doubts, file)
    if as_json:
        show_json(_describe(hour, peaks) | {"doubts": doubts})
        return
    titled = {f"{period} peak hour": peak for period, peak in peaks.items()}
    if hour not in peaks.values():
        titled["Hour" if start else "Peak hour"] = hour
    for k, (title, each) in enumerate(titled.items()):
        if k:
            print()
        _show_hour(each, title)


def _tell(doubts: list[str], file: Path) -> None:
    for doubt in doubts:
        print(f"In {file.name}, {doubt}.", file=sys.stderr)


def _show_schedule(counted: "Counts", file: Path, as_json: bool) -> None:
    from clearway.street.counts import propose_schedule

    schedule = propose_schedule([counted])
    doubts = [*counted.doubts, *schedule.doubts]
    _tell(doubts, file)
    if as_json:
        show_json({"schedule": list(map(_describe_stretch, schedule.stretches.values())), "doubts": doubts})
        return
    table = plain_table("plan in force", "busiest hour from", "vehicles in that hour", "vehicles in all")
    for name, each in schedule.stretches.items():
        table.add_row(name, each.busiest_from, f"{each.busiest_total:,}", f"{each.total:,}")
    show(table)


def _describe_stretch(stretch: "Stretch") -> dict[str, Any]:
    start, end = stretch.name.split("-")
    return {
        "name": stretch.name,
        "start": start,
        "end": end,
        "total": stretch.total,
        "peak_hour": {"start": stretch.busiest_from, "total": stretch.busiest_total},
    }


def _peaks(counted: "Counts") -> dict[str, "Hour"]:
    """A gap that spoils the lesser peak is reported, and the other is still shown."""
    from clearway.street.counts import PERIODS

    peaks = {}
    for period in PERIODS:
        try:
            if peak := counted.peak(period):
                peaks[period] = peak
        except InputError as error:
            print(f"No {period} peak: {error}", file=sys.stderr)
    return peaks


def _describe(hour: "Hour", peaks: dict[str, "Hour"]) -> dict[str, Any]:
    return {
        "peak_hour": {"start": hour.start, "total": hour.total, "volumes": hour.volumes},
        **_details(hour),
        "site": hour.site,
        "bin_minutes": hour.bin_minutes,
        "absent": [movement for movement in hour.bins if movement in hour.absent],
        "peaks": {
            period: {"start": peak.start, "total": peak.total, "volumes": peak.volumes, **_details(peak)}
            for period, peak in peaks.items()
        },
    }


def _details(hour: "Hour") -> dict[str, Any]:
    return {
        "day": hour.day,
        "peak_hour_factor": hour.peak_hour_factor,
        "heavy": hour.heavy,
        "pedestrians": hour.pedestrians,
    }


def _show_hour(hour: "Hour", title: str) -> None:
    where = (f" on {hour.day}" if hour.day else "") + (f" at site {hour.site}" if hour.site else "")
    print(f"{title} from {hour.start}{where}: {hour.total:,} motor vehicles\n")
    volumes = hour.volumes
    turns = {"L": "left", "T": "through", "R": "right"}
    if any(movement.endswith("U") for movement in volumes):
        turns = {"U": "U-turn", **turns}
    table = plain_table("approach", *turns.values(), "total", *(["heavy"] if hour.heavy else []))
    for name in ("northbound", "southbound", "eastbound", "westbound"):
        movements = [f"{name[0].upper()}B{turn}" for turn in turns]
        cells = ["*" if each in hour.absent else f"{volumes.get(each, 0):,}" for each in movements]
        cells.append(f"{sum(volumes.get(each, 0) for each in movements):,}")
        if hour.heavy:
            cells.append(f"{sum(hour.heavy.get(each, 0) for each in movements):,}")
        table.add_row(name, *cells)
    show(table)
    print()
    if hour.absent:
        print("* No such movement in the file.")
    if hour.peak_hour_factor is not None:
        print(f"Peak-hour factor: {hour.peak_hour_factor:.2f}")
    elif hour.total:
        print(f"No peak-hour factor: bins of {hour.bin_minutes} minutes hide the busiest 15.")
    if hour.pedestrians:
        legs = ", ".join(f"{leg} {people:,}" for leg, people in hour.pedestrians.items())
        print(f"Pedestrians crossing each leg: {legs}")
