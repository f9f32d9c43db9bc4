"""`clearway counts`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from clearway.cli.common import AsJson, show, show_json
from clearway.core.extras import require
from clearway.evaluate.table import plain_table

if TYPE_CHECKING:
    from clearway.street.counts import Hour


def counts(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Turning counts, in CSV or xlsx.")],
    site: Annotated[str | None, typer.Option(help="The site to read, in a file of several.")] = None,
    day: Annotated[
        str | None, typer.Option(help="The day to read, as YYYY-MM-DD, or all for the busiest hour of any.")
    ] = None,
    start: Annotated[str | None, typer.Option(help="Take the hour from HH:MM instead of the peak.")] = None,
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, typer.Option(help="How to read a date like 05/06/2025.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show the peak hour in a file of turning counts."""
    require("streets", "reading counts")
    from clearway.street.counts import read_counts

    hour = read_counts(file, site, day, start, date_order)
    if as_json:
        show_json(_describe(hour))
    else:
        _show_hour(hour, "Hour" if start else "Peak hour")


def _describe(hour: "Hour") -> dict[str, Any]:
    return {
        "peak_hour": {"start": hour.start, "total": hour.total, "volumes": hour.volumes},
        "site": hour.site,
        "day": hour.day,
        "bin_minutes": hour.bin_minutes,
        "absent": [movement for movement in hour.bins if movement in hour.absent],
    }


def _show_hour(hour: "Hour", title: str) -> None:
    where = (f" on {hour.day}" if hour.day else "") + (f" at site {hour.site}" if hour.site else "")
    print(f"{title} from {hour.start}{where}: {hour.total:,} motor vehicles\n")
    table = plain_table("approach", "left", "through", "right", "total")
    for name in ("northbound", "southbound", "eastbound", "westbound"):
        volumes = {movement: n for movement, n in hour.volumes.items() if movement[0] == name[0].upper()}
        cells = ["*" if movement in hour.absent else f"{n:,}" for movement, n in volumes.items()]
        table.add_row(name, *cells, f"{sum(volumes.values()):,}")
    show(table)
    if hour.absent:
        print("\n* No such movement in the file.")
