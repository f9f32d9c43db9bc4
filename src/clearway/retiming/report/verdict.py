"""One period's verdict, in words: what to do, and then what to bear in mind."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from clearway.retiming.adaptive import WORTH_A_LOOK, best_adaptive
from clearway.retiming.benefits import saving
from clearway.retiming.observed import comparisons
from clearway.retiming.results import EngineCheck, PeriodResult
from clearway.retiming.tally import mean_delay_of
from clearway.retiming.words import ENGINES, called, less_or_more, listed, sentence
from clearway.roads.network.programs import Program, RingProgram

_MOST_QUOTED = 3  # movements in a sentence. The report has them all
_WORSE_SECONDS = 3.0  # a movement is worse off if it loses this much
_WORSE_SHARE = 0.1  # and this share of its delay
_NEAR_CAPACITY = 0.9  # v/c
_FEWEST_TO_BE_WORST = 10  # vehicles an hour. The mean delay of fewer is mostly chance


def advice(period: PeriodResult) -> Iterator[str]:
    """What to do, and why. The first sentence is the headline."""
    chosen, baseline, candidate = period.recommended, called(period.baseline), called(period.candidate or "")
    if period.is_in_doubt:
        yield "The model is in doubt, so no plan is recommended."
        yield from map(sentence, model_doubts(period))
    if period.is_unserved:
        yield from _unserved(period)
    if chosen is None:
        yield from [] if period.is_in_doubt else ["No plan is recommended."]
    elif not period.candidate:
        yield f"Only {baseline} was run, so there is nothing to compare."
    elif period.is_unserved:
        yield f"Of the two that were compared, {called(chosen)} is the one to run until that is put right."
    else:
        yield f"Keep {baseline}." if chosen == "existing" else f"Use {called(chosen)}."
    for agent in period.compared:
        if found := period.new_findings(agent):
            yield f"The audit rules out {called(agent)}. {found[0].message}"
    if period.shows_gain and period.starved:
        failing = _some([place(period, k) for k in period.starved])
        yield sentence(f"{candidate} is ruled out, since it fails to serve {failing}")
    if period.is_unchanged:
        yield sentence(f"{candidate} is the same as {baseline}")
    elif period.candidate and chosen == period.baseline and not period.shows_gain:
        yield sentence(f"{candidate} is not shown to beat it")
    if chosen == "existing" and _is_out_of_range(period):
        yield f"Its cycle of {cycles_of(period, 'existing')} is outside the range that was searched."
    if period.is_retimed:
        yield from _what_changes(period)
    if saved := saving(period):
        yield f"That saves {saved.vehicle_hours:,.1f} vehicle-hours of delay in {_span(period)}."


def cautions(period: PeriodResult) -> Iterator[str]:
    yield from _gridlock(period)
    if period.is_retimed:
        yield from _fixed_in_place_of_actuated(period)
        yield _worse_off(period)
        yield _pedestrians(period)
    yield from _worst(period, period.recommended or period.baseline)
    if period.recommended or len(period.compared) == 1 or period.is_unchanged:
        yield from map(sentence, _capacity(period, period.recommended or period.baseline))
    else:
        for agent in period.compared:
            yield from (f"Under {called(agent)}, {each}." for each in _capacity(period, agent))
    if wide := [
        f"the {each.of} {each.measure} at {each.junction}" for each in comparisons(period) if each.is_wide
    ]:
        yield f"The model is far from what was observed for {_some(wide)}."
    yield from adaptive_verdict(period)


def adaptive_verdict(period: PeriodResult) -> Iterator[str]:
    if not (best := best_adaptive(period)):
        return
    change, plan = best.change, called(best.plan)
    if change.gridlocked_after:
        result = "ends in gridlock"
    elif change.always_gridlocked:
        result = f"avoids the gridlock of {plan}"
    elif change.percent(change.saving) > -1 and not best.is_worth_a_look:
        result = f"is not shown to save {WORTH_A_LOOK}% of the delay of {plan}"
    else:
        result = f"has {less_or_more(change.before, change.after)} delay than {plan}"
    worth = "worth a look" if best.is_worth_a_look else "not worth a look on this evidence"
    yield f"Adaptive control is {worth}: the best that was tried, {best.agent}, {result}."


def model_doubts(period: PeriodResult) -> Iterator[str]:
    """Clauses, as the doubts about the data are."""
    for agent in period.in_doubt:
        check = period.engine_checks[agent]
        ours, sumo, approach = check.agreement.ours, check.agreement.sumo, _widest_gap(period, check)
        yield (
            f"under {called(agent)}, delay is {ours:.1f} s a vehicle in Clearway's engine "
            f"and {sumo:.1f} s in SUMO, and they differ most on {approach}"
        )


def _widest_gap(period: PeriodResult, check: EngineCheck) -> str:
    """The approach whose lost time differs most."""
    places = defaultdict(list)
    for k, movement in enumerate(period.movements):
        places[f"the {movement.approach} approach at {movement.junction}"].append(k)
    gaps = []
    for name, own in places.items():
        ours, sumo = (mean_delay_of([each[k] for k in own]) or 0 for each in (check.ours, check.sumo))
        lost = abs(ours - sumo) * sum(check.ours[k].volume for k in own)
        gaps.append((lost, f"{name} ({ours:.0f} s against {sumo:.0f} s)"))
    return max(gaps)[1]


def _unserved(period: PeriodResult) -> Iterator[str]:
    def left_over(agent: str) -> float:
        result = period.agents[agent]
        return sum(result.accounts[k].served.left_over for k in result.failing)

    serving = [
        called(name) for name, each in period.agents.items() if not each.failing and period.is_sound(name)
    ]
    best = period.recommended or min(period.compared, key=left_over)
    if len(period.agents) == 1:
        yield sentence(f"{called(best)} does not serve the traffic")
    elif serving:
        yield sentence(f"{called(best)} does not serve the traffic, though {_some(serving)} would")
    else:
        yield "No plan serves the traffic."
    left = "one vehicle is" if round(left_over(best)) == 1 else f"{left_over(best):,.0f} vehicles are"
    yield f"Under {called(best)}, {left} left over at the end, of {period.trips:,.0f} that came."


def cycles_of(period: PeriodResult, agent: str) -> str:
    """Those that its signals keep, such as "110 s" or "110 and 55 s". Empty if they all run free."""
    programs = _studied_programs(period, agent)
    cycles = sorted({round(each.kept_cycle, 1) for each in programs if each.kept_cycle}, reverse=True)
    if len(cycles) > 2:
        return f"{cycles[-1]:g} to {cycles[0]:g} s"
    return " and ".join(f"{each:g}" for each in cycles) + " s" if cycles else ""


def _is_out_of_range(period: PeriodResult) -> bool:
    config = period.config
    if not config.cycle_range:
        return False
    cycles = (each.kept_cycle for each in _studied_programs(period, "existing") if each.kept_cycle)
    return not all(config.shortest_cycle <= each <= config.longest_cycle for each in cycles)


def _studied_programs(period: PeriodResult, agent: str) -> list[Program]:
    outer = period.model.network.outer_signals
    return [each for j, each in enumerate(period.agents[agent].programs) if j not in outer]


def _what_changes(period: PeriodResult) -> Iterator[str]:
    old, new = (_studied_programs(period, name) for name in period.compared)
    if not old or not new:
        return
    before, after = (cycles_of(period, name) for name in period.compared)
    changed = sum(one != other for one, other in zip(old, new, strict=True))
    signals = "the signal" if len(new) == 1 else f"{changed} of the {len(new)} signals"
    if len(new) > 1 and changed == len(new):
        signals = "both signals" if changed == 2 else f"all {changed} signals"
    cycle = f", and keeps the cycle of {after}" if after else ""
    if after and before != after:
        cycle = f", with a cycle of {after}" + (f" in place of {before}" if before else "")
    yield f"It retimes {signals}{cycle}."


def _span(period: PeriodResult) -> str:
    minutes = round(period.model.seconds / 60)
    if period.model.network.ends_when_empty:
        return "the run"
    return "the hour" if minutes == 60 else f"{minutes} minutes"


def _gridlock(period: PeriodResult) -> Iterator[str]:
    if not period.candidate and (days := period.gridlocked.get(period.baseline)):
        yield sentence(f"{called(period.baseline)} ends in gridlock on {days} of its days")
    for engine, change in period.changes.items():
        where = f"of {change.seeds} days in {ENGINES[engine]}"
        if days := change.gridlocked_before:
            apart = "the gain cannot be measured" if change.always_gridlocked else "the gain leaves them out"
            yield sentence(f"{called(period.baseline)} ends in gridlock on {days} {where}, so {apart}")
        if days := change.gridlocked_after:
            yield sentence(
                f"{called(period.candidate or '')} ends in gridlock on {days} {where}, which rules it out"
            )


def _fixed_in_place_of_actuated(period: PeriodResult) -> Iterator[str]:
    """A plan is fixed-time where it cannot keep the source's own switching, or is a formula's."""
    network, programs, changed = period.model.network, period.agents[period.candidate or ""].programs, []
    for signal, program in zip(network.signals, programs, strict=False):
        responded = signal.existing is not None and signal.existing.uses_detectors
        if network.sumo and not isinstance(signal.existing, RingProgram):
            responded = network.sumo.programs[signal.id].get("type", "static") not in ("static", "off")
        if responded and not program.uses_detectors:
            changed.append(signal.id)
    if changed:
        yield f"It has fixed times at signals that now respond to traffic: {_some(changed)}."


def _worse_off(period: PeriodResult) -> str:
    before, after = ([each.served.delay for each in period.agents[name].accounts] for name in period.compared)
    losses = [
        (new - old, k)
        for k, (old, new) in enumerate(zip(before, after, strict=True))
        if old is not None and new is not None and new - old > max(_WORSE_SECONDS, _WORSE_SHARE * old)
    ]
    if not losses:
        return "No movement is clearly worse off."
    named = [f"{place(period, k)} by {loss:.0f} s" for loss, k in sorted(losses, reverse=True)]
    return f"{_count(len(losses), 'is', 'are').capitalize()} clearly worse off: {_some(named)}."


def _pedestrians(period: PeriodResult) -> str:
    if not any(each.rate or each.arrivals for each in period.model.network.crossings):
        return "The source has no pedestrians, so what they gain or lose is not known."
    before, after = (period.row(name)["pedestrian_delay"] for name in period.compared)
    way = f"{'gain' if after <= before else 'lose'} {abs(after - before):.1f} s"
    return f"Pedestrians {way}: their wait goes from {before:.1f} to {after:.1f} s."


def worst_movement(period: PeriodResult, agent: str, places: Iterable[int]) -> int | None:
    """The one of these with the most delay, or None if no vehicle came."""
    served = {k: period.agents[agent].accounts[k].served for k in places}
    delays = [
        (each.volume >= _FEWEST_TO_BE_WORST, each.delay, k)
        for k, each in served.items()
        if each.delay is not None
    ]
    return max(delays)[-1] if delays else None


def _worst(period: PeriodResult, agent: str) -> Iterator[str]:
    accounts = period.agents[agent].accounts
    if (k := worst_movement(period, agent, period.studied)) is not None:
        delay = accounts[k].served.delay
        figures = f"{delay:,.0f} s of delay and level of service {accounts[k].los}"
        yield f"Under {called(agent)}, the worst movement is {place(period, k)}, with {figures}."


def _capacity(period: PeriodResult, agent: str) -> Iterator[str]:
    """Clauses, on how far the traffic is served."""
    result = period.agents[agent]
    accounts, failing = {k: result.accounts[k] for k in period.studied}, result.failing
    if failing:
        causes = "; ".join(f"{place(period, k)}, since {accounts[k].cause}" for k in failing[:_MOST_QUOTED])
        more = f"; and {len(failing) - _MOST_QUOTED} more" if len(failing) > _MOST_QUOTED else ""
        yield f"{_count(len(failing), 'fails', 'fail')}, with a queue that grows: {causes}{more}"
    known = ((each.v_c, k) for k, each in accounts.items() if each.v_c is not None and each.served.volume)
    loads = sorted(known, reverse=True)
    strained = [place(period, k) for k, each in accounts.items() if not each.is_plainly_served]
    is_troubled = failing or result.failing_outside or period.gridlocked.get(agent) or period.is_in_doubt
    if over := [f"{place(period, k)} (v/c {v_c:.2f})" for v_c, k in loads if accounts[k].is_over_capacity]:
        yield f"{_count(len(over), 'is', 'are')} over capacity at the peak rate: {_some(over)}"
    elif strained and not failing:
        yield f"no v/c is over 1, but long waits or a sharp peak remain at {_some(strained)}"
    elif loads and not is_troubled:
        v_c, k = loads[0]
        near = ", though near it" if v_c > _NEAR_CAPACITY else ""
        yield f"every movement is within capacity{near}: the highest v/c is {v_c:.2f}, for {place(period, k)}"
    if outside := [place(period, k) for k in result.failing_outside]:
        yield f"queues grow at the neighbours, which were not retimed: {_some(outside)}"
    if full := [place(period, k) for k, each in accounts.items() if each.served.queue.overflows]:
        yield f"the queue overflows the bay of {_some(full)}"


def place(period: PeriodResult, k: int) -> str:
    movement, alone = period.movements[k], period.movements[0].junction == period.movements[-1].junction
    return movement.name if alone else f"{movement.name} at {movement.junction}"


def _some(items: Sequence[str]) -> str:
    return listed(items, _MOST_QUOTED)


def _count(movements: int, singular: str, plural: str) -> str:
    return f"one movement {singular}" if movements == 1 else f"{movements} movements {plural}"
