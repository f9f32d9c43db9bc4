"""The small tables of a finding. Their cells are text, so that the page and the terminal show the same."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clearway.retiming.alternatives import Case
from clearway.retiming.arterial import Route
from clearway.retiming.benefits import hours_lost_at
from clearway.retiming.contents import brief_of
from clearway.retiming.report.verdict import cycles_of
from clearway.retiming.results import PeriodResult
from clearway.retiming.words import ENGINES, briefly, called, less_or_more

Cells = tuple[str, ...]


class Table(NamedTuple):
    headings: Cells
    rows: list[Cells]
    note: str = ""
    in_words: tuple[int, ...] = (0,)
    """The columns that are not figures."""


_BOUNDS = "The brackets give the 95% confidence interval of the change, in per cent."


def before_and_after(period: PeriodResult) -> Table | None:
    if not period.candidate or period.is_unchanged:
        return None
    rows = list(_delays(period))
    if not period.changes[period.config.engine].always_gridlocked:
        rows += _other_figures(period)
    note = _BOUNDS if any("(" in row[-1] for row in rows) else ""
    return Table(("", *period.compared, "Change"), rows, note, (0, 3))


def _delays(period: PeriodResult) -> Iterator[Cells]:
    """The engine of the tables is first, and the other is the check."""
    for engine, change in period.changes.items():
        before = "gridlock" if change.always_gridlocked else f"{change.before:.1f}"
        check = "" if engine == period.config.engine else ", the check"
        yield f"Delay in {ENGINES[engine]}{check}, s", before, f"{change.after:.1f}", briefly(change)


def _other_figures(period: PeriodResult) -> Iterator[Cells]:
    def row(name: str, figures: Sequence[float], decimals: int) -> Cells:
        return name, *(f"{each:,.{decimals}f}" for each in figures), less_or_more(*figures)

    if period.model.network.outer_signals:
        inside, outside = zip(*(hours_lost_at(period, name) for name in period.compared), strict=True)
        yield row("Vehicle-hours at these signals", inside, 0)
        yield row("Vehicle-hours at neighbours", outside, 0)
    yield row("Stops per vehicle", [period.row(name)["stops"] for name in period.compared], 2)
    for route in period.main_street:
        times = [each.travel_time for name in period.compared if (each := period.progression(name, route))]
        if len(times) == len(period.compared):
            yield row(
                f"{route.direction.capitalize()} travel time{_part_of_street(period, route)}, s", times, 0
            )
    failing = [len(period.agents[name].failing) for name in period.compared]
    if any(failing):
        yield "Movements that fail", *map(str, failing), ""


def _part_of_street(period: PeriodResult, route: Route) -> str:
    """Its two ends, unless it passes just the signals that are studied."""
    lines, studied = route.stop_lines, {period.movements[k].signal for k in period.studied} - {None}
    if studied == {line.signal for line in lines}:
        return ""
    return f" from {lines[0].movement.junction} to {lines[-1].movement.junction}"


def schedule(periods: Sequence[PeriodResult]) -> Table | None:
    """Under the setting `time_of_day`."""
    rows: list[Cells] = []
    for period in periods:
        if brief_of(period).in_force:
            chosen = period.recommended
            plan = called(chosen).removeprefix("the ") if chosen else "none is recommended"
            cycle = cycles_of(period, chosen) if chosen else ""
            delay = f"{period.row(chosen)['delay']:.1f}" if chosen else ""
            rows.append((*period.name.split("-"), plan, cycle, f"{period.trips:,.0f}", delay))
    note = "Each plan is made for the busiest hour of its time, whose vehicles and delay are shown."
    return (
        Table(("From", "To", "Plan", "Cycle", "Vehicles", "Delay, s"), rows, note, (0, 1, 2))
        if rows
        else None
    )


def alternatives(cases: Sequence[Case]) -> Table:
    """Of one period."""
    rows: list[Cells] = []
    for case in cases:
        delays = (_delay(case, agent) for agent in (case.kept, "optimised"))
        rows.append(
            (case.name, *delays, str(len(case.period.agents[case.agent].failing)), _against_parent(case))
        )
    note = (
        "Delay is in seconds a vehicle. The last two columns are for the retimed plan where the alternative "
        f"asks for one, and otherwise for the timing that is kept. {_BOUNDS}"
    )
    return Table(("Alternative", "Kept", "Retimed", "Failing", "Change in delay"), rows, note, (0, 4))


def _delay(case: Case, agent: str) -> str:
    if (delay := case.delay_under(agent)) is None:
        return ""
    return "gridlock" if case.period.days[agent]["gridlocked"].all() else f"{delay:.1f}"


def _against_parent(case: Case) -> str:
    change = case.from_parent
    if not change or not case.parent or change.always_gridlocked:
        return ""
    days = " on its days without gridlock" if change.gridlocked_before else ""
    return f"Against {case.parent.name}{days}: {briefly(change)}"


def delay_by_cycle(period: PeriodResult) -> Table | None:
    rows: list[Cells] = []
    for cycle, change, out_of_step_at in period.by_cycle:
        remarks = [briefly(change)]
        if change.gridlocked_after:
            remarks.append(f"gridlock on {change.gridlocked_after} of {change.seeds} days")
        if out_of_step_at:
            remarks.append("out of step with a neighbour")
        rows.append((str(cycle), f"{change.after:.1f}", "; ".join(filter(None, remarks))))
    note = (
        "Each cycle had the same short search, so the optimised plan can do better than its row. "
        f"A cycle that the minimum times rule out has no row. {_BOUNDS}"
    )
    return (
        Table(("Cycle, s", "Delay, s", f"Against {called(period.baseline)}"), rows, note, (2,))
        if rows
        else None
    )
