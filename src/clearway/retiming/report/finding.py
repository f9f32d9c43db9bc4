"""A study's finding, as the parts that the page and the terminal both show.

It has what the audit finds in the existing timing, and any doubts about the data. Then each period has what
to do, a small table and its cautions. Last come the alternatives, and what holds for the whole study.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from rich.text import Text

from clearway.evaluate.table import as_text, plain_table
from clearway.retiming.alternatives import Case
from clearway.retiming.contents import Contents
from clearway.retiming.inputs import guesses, scope, signs_of_no_timing, untimed_signals
from clearway.retiming.report import glance, verdict
from clearway.retiming.results import PeriodResult
from clearway.retiming.words import called, listed, sentence
from clearway.roads.audit import new_findings

_MOST_DOUBTS = 3  # the report has them all


class Part(NamedTuple):
    headline: str
    text: str = ""
    table: glance.Table | None = None
    cautions: Sequence[str] = ()
    tone: Literal["", "gain", "doubt"] = ""


def finding_of(contents: Contents) -> str:
    return "\n\n".join(map(_as_text, parts_of(contents)))


def parts_of(contents: Contents) -> Iterator[Part]:
    periods = contents.periods
    yield from _quoted("The existing timing does not pass the audit.", existing_findings_in(periods), 1)
    yield from _quoted("Check the data first.", data_doubts_in(periods), _MOST_DOUBTS)
    if table := glance.schedule(periods):
        yield Part(_changes_of_plan(periods), table=table)
    for period in periods:
        yield period_part(period, f"{period.name}: " if len(periods) > 1 else "")
    if year := contents.yearly_saving:
        report = contents.report
        yield Part(
            f"In a year the new timing saves about {year.vehicle_hours:,.0f} vehicle-hours.",
            f"If a vehicle-hour costs {report.value_of_time:,g} in your currency, "
            f"they are worth {contents.yearly_worth:,.0f}. "
            f"That counts only the time that was simulated, on {report.days_a_year} days.",
        )
    for name in dict.fromkeys(case.period.name for case in contents.cases):
        cases = [case for case in contents.cases if case.period.name == name]
        found = [f"{case.name}: {each}" for case in cases[1:] for each in case_cautions(case)]
        kept = (
            ""
            if cases[0].kept == "existing"
            else f"The timing is not known, so {called(cases[0].kept)} stands in for it."
        )
        yield Part(f"The alternatives, {name}.", kept, glance.alternatives(cases), found)
    if general := cautions_in(periods):
        yield Part("Bear in mind:", cautions=general)


def _changes_of_plan(periods: Sequence[PeriodResult]) -> str:
    plans = [each.agents[each.recommended].programs if each.recommended else None for each in periods]
    if not all(plans):
        return "The schedule is not whole, since some hours have no timing plan that is recommended."
    changes = [
        period.name.split("-")[0]
        for period, (old, new) in zip(periods[1:], pairwise(plans), strict=True)
        if old != new
    ]
    return f"Change the plan at {', '.join(changes)}." if changes else "One plan serves all these hours."


def period_part(period: PeriodResult, prefix: str = "") -> Part:
    headline, *reasons = verdict.advice(period)
    part = Part(
        prefix + headline, " ".join(reasons), glance.before_and_after(period), list(verdict.cautions(period))
    )
    if period.recommended is None or period.is_unserved:
        return part._replace(tone="doubt")
    return part._replace(tone="gain") if period.is_retimed else part


def case_cautions(case: Case) -> Iterator[str]:
    """What its row in the table does not show."""
    assert case.parent
    period, before = case.period, case.parent.period
    for each in new_findings(period.existing_findings, before.existing_findings):
        yield f"It does not pass the audit. {each.message}"
    doubts = (
        each
        for each in period.model.network.notes["doubt"]
        if each not in before.model.network.notes["doubt"]
    )
    yield from map(sentence, doubts)
    if case.kept != case.existing.kept:
        untimed = listed(untimed_signals(period.model.network))
        yield f"It gives no timing at {untimed}, so {called(case.kept)} stands in there, and only there."
    if case.parent.alternative.retime and not case.alternative.retime:
        yield f"It runs the timing as it is written, and not the plan that was found for {case.parent.name}."
    if case.gridlocked:
        yield f"It ends in gridlock on {case.gridlocked} of {len(case.days['delay'])} days."
    if case.agent == "optimised" and not period.is_retimed:
        yield f"Its retimed plan is not recommended. {' '.join(verdict.advice(period))}"


def _quoted(headline: str, items: list[str], most: int) -> Iterator[Part]:
    if items:
        more = [f"The end of the report lists {len(items) - most} more."] if len(items) > most else []
        yield Part(headline, " ".join([*items[:most], *more]), tone="doubt")


def _as_text(part: Part) -> str:
    lines = [" ".join(filter(None, (part.headline, part.text)))]
    if part.table:
        table = plain_table(*[""] * len(part.table.headings), left=part.table.in_words)
        for column, heading in zip(table.columns, part.table.headings, strict=True):
            column.header = Text(heading)
        for row in part.table.rows:
            table.add_row(*map(Text, row))
        lines += ["", as_text(table)]
        if part.table.note:
            lines.append(part.table.note)
        if part.cautions:
            lines.append("")
    return "\n".join([*lines, *(f"- {each}" for each in part.cautions)])


def existing_findings_in(periods: Sequence[PeriodResult]) -> list[str]:
    """One that only some periods have is marked with them."""
    found = defaultdict(list)
    for period in periods:
        for each in period.existing_findings:
            found[each.message].append(period.name)
    return [
        text if len(names) == len(periods) else f"{', '.join(names)}: {text}" for text, names in found.items()
    ]


def data_doubts_in(periods: Sequence[PeriodResult]) -> list[str]:
    return list(
        dict.fromkeys(sentence(doubt) for each in periods for doubt in each.model.network.notes["doubt"])
    )


def cautions_in(periods: Sequence[PeriodResult]) -> list[str]:
    found = [each for period in periods for each in guesses(period.config, period.model.network)]
    found += [each for period in periods for each in scope(period.config, period.model.network)]
    for period in (each for each in periods if each.config.favour and "optimised" in each.agents):
        found.append(
            f"The search favoured {period.config.favour} through traffic. Gains count all vehicles alike."
        )
    for period in (each for each in periods if each.baseline == "existing"):
        if signs := list(signs_of_no_timing(period.model.network)):
            found.append(
                f"The existing timing looks untimed, since {' and '.join(signs)}. "
                "If it is not what runs on the street, a gain over it means little."
            )
    return list(dict.fromkeys(found))
