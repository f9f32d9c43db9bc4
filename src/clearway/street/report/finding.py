"""A study's finding, in words: doubts about the data first, then what to do in each period."""

from collections.abc import Iterator, Sequence

from clearway.street.network.programs import StepProgram
from clearway.street.report.results import Change, PeriodResult

_MOST_NAMED = 6
_WORSE = 3.0, 0.1  # a movement is worse off if it loses this many seconds, and this share of its delay
_NEAR_CAPACITY = 0.9
_NAMES = {
    "existing": "the existing timing",
    "optimised": "the optimised plan",
    "webster": "Webster's plan",
    "fixed-time": "the fixed-time plan",
}


def called(agent: str) -> str:
    return _NAMES.get(agent, agent)


def doubts_in(periods: Sequence[PeriodResult]) -> list[str]:
    found = dict.fromkeys(doubt for period in periods for doubt in period.model.network.doubts)
    return [f"{doubt[0].upper()}{doubt[1:]}." for doubt in found]


def finding_of(periods: Sequence[PeriodResult]) -> str:
    doubts = doubts_in(periods)
    parts = ["Check the data first.", *doubts[:3]] if doubts else []
    if len(doubts) > 3:
        parts.append(f"The report has {len(doubts) - 3} more such doubts.")
    for period in periods:
        if len(periods) > 1:
            parts.append(f"{period.name}:")
        parts += sentences(period)
    return " ".join(parts)


def sentences(period: PeriodResult) -> Iterator[str]:
    yield from _advice(period)
    if period.is_confirmed:
        yield from _fixed_in_place_of_actuated(period)
        yield _worse_off(period)
    for agent in dict.fromkeys([period.baseline, period.recommended]):
        yield from _capacity(period, agent)


def in_words(change: Change) -> str:
    """Such as "from 43.1 to 31.0 s a vehicle, 28% less (95% interval: 24% to 32%)"."""
    share = change.percent(change.saving)
    way = "less" if share >= 0 else "more"
    words = f"from {change.before:.1f} to {change.after:.1f} s a vehicle, {abs(share):.0f}% {way}"
    if change.interval is None:
        return f"{words}, in a single run"
    low, high = sorted(change.percent(bound) * (1 if share >= 0 else -1) for bound in change.interval)
    return f"{words} (95% interval: {low:.0f}% to {high:.0f}%)"


def _advice(period: PeriodResult) -> Iterator[str]:
    baseline, candidate = called(period.baseline), called(period.candidate or "")
    keep = f"Keep {baseline}." if period.baseline == "existing" else f"Use {baseline}."
    if not period.candidate:
        yield f"Only {baseline} was run, so there is nothing to compare."
    elif period.is_confirmed:
        change = period.changes["sumo"]
        minutes = round(period.model.horizon * period.config.decision_interval / 60)
        span = (
            "the hour"
            if minutes == 60
            else "the run"
            if period.model.network.ends_when_empty
            else f"{minutes} minutes"
        )
        yield f"Use {candidate}."
        yield f"In SUMO, against {baseline}, it takes delay {in_words(change)}."
        yield f"That saves {change.saving * period.trips / 3600:,.1f} vehicle-hours in {span}."
    elif "sumo" in period.changes:
        yield keep
        change = period.changes["sumo"]
        yield f"Nothing is shown to beat it: in SUMO, {candidate} takes delay {in_words(change)}."
    else:
        yield keep
        yield f"Nothing beats it: {candidate} takes delay {in_words(period.changes['model'])}."


def _fixed_in_place_of_actuated(period: PeriodResult) -> Iterator[str]:
    """A plan for a SUMO source is fixed-time where we cannot keep the source's own switching."""
    network, programs = period.model.network, period.agents[period.recommended].programs
    if network.sumo and programs:
        changed = [
            signal.id
            for signal, program in zip(network.signals, programs, strict=True)
            if network.sumo.programs[signal.id].get("type", "static") not in ("static", "off")
            if isinstance(program, StepProgram) and not program.actuated
        ]
        if changed:
            yield f"It has fixed times at signals that now respond to traffic: {_listed(changed)}."


def _worse_off(period: PeriodResult) -> str:
    before, after = (period.agents[name].served for name in (period.baseline, period.recommended))
    losses = [
        (new.delay - old.delay, k)
        for k, (old, new) in enumerate(zip(before, after, strict=True))
        if old.delay is not None and new.delay is not None
        if new.delay - old.delay > max(_WORSE[0], _WORSE[1] * old.delay)
    ]
    if not losses:
        return "No movement is clearly worse off."
    named = [f"{_place(period, k)} by {loss:.0f} s" for loss, k in sorted(losses, reverse=True)]
    return f"{_count(len(losses))} worse off: {_listed(named)}."


def _capacity(period: PeriodResult, agent: str) -> Iterator[str]:
    result = period.agents[agent]
    known = [(v_c, k) for k, v_c in enumerate(result.v_c) if v_c is not None and result.served[k].volume]
    loads = sorted(known, reverse=True)
    if over := [f"{_place(period, k)} ({v_c:.2f})" for v_c, k in loads if v_c > 1]:
        count = _count(len(over)).lower()
        yield f"Under {called(agent)}, {count} over capacity at the peak rate: {_listed(over)}."
    elif loads:
        v_c, k = loads[0]
        near = ", though near it" if v_c > _NEAR_CAPACITY else ""
        fullest = f"{_place(period, k)} ({v_c:.2f})"
        yield f"Under {called(agent)}, every movement is within capacity{near}: the fullest is {fullest}."


def _place(period: PeriodResult, k: int) -> str:
    movement, alone = period.movements[k], period.movements[0].junction == period.movements[-1].junction
    return movement.name if alone else f"{movement.name} at {movement.junction}"


def _count(movements: int) -> str:
    return "One movement is" if movements == 1 else f"{movements} movements are"


def _listed(items: list[str]) -> str:
    named = ", ".join(items[:_MOST_NAMED])
    return f"{named}, and {len(items) - _MOST_NAMED} more" if len(items) > _MOST_NAMED else named
