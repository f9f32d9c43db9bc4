"""The signals: the timings that no controller can cut short, pedestrians, and the built-in logics.

They read only detector zones, so they run unchanged over SUMO's traffic.
"""

from clearway.core.compile import Array, Record, rule
from clearway.core.noise import unit
from clearway.street.config import ACTUATED, AGENT
from clearway.street.scenario import PEDESTRIAN
from clearway.street.state import ALL_RED, GREEN, NONE, PEDESTRIANS, YELLOW, Street, Tables
from clearway.street.timing import YELLOW_USED


@rule
def open_signals(net: Tables, street: Street) -> None:
    """Each starts on its first green, or under a plan wherever its offset puts it."""
    for j in range(len(net.signals)):
        lights, signal = street.lights[j], net.signals[j]
        lights.target, since = 0, 0
        if _follows_plan(net):
            lights.target = _planned(net, j, 0)
            before = net.phases[j, max(lights.target - 1, 0)]
            start = (before.ends + before.yellow + before.all_red) * (lights.target > 0)
            place = -signal.offset % signal.cycle
            since = min(start - place, 0) * (place < net.phases[j, lights.target].ends)
        lights.request, lights.forced = lights.target, NONE
        _start_green(net, j, lights, since)
        lights.go = lights.lit
        for term in range(len(lights.settled)):
            lights.settled[term] = lights.pending[term] = lights.charged[term] = 0.0
    for k in range(len(street.walkers)):
        street.walkers[k].on_kerb = street.walkers[k].walk_ends = street.walkers[k].busy_until = 0
    for k in range(len(street.waiting_since)):
        street.waiting_since[k] = 0


@rule
def take_requests(net: Tables, street: Street, actions: Array, masks: Array) -> None:
    """A masked action holds, unless the longest wait forces a change."""
    for j in range(len(net.signals)):
        lights = street.lights[j]
        wanted = actions[j] if masks[j, actions[j]] else lights.target
        lights.request = wanted if lights.forced == NONE else lights.forced


@rule
def run_signal(net: Tables, street: Street, j: int, now: int) -> None:
    """Set a junction's lights for the second that starts at `now`."""
    lights, control = street.lights[j], net.rules[0].control
    if lights.stage == GREEN:
        if control == ACTUATED:
            lights.request = _actuate(net, street, j, now) if lights.forced == NONE else lights.forced
        elif control != AGENT:
            lights.request = _planned(net, j, now)
        if (lights.request != lights.phase and now >= lights.held_until) or _meters_now(net, j, now):
            _start_yellow(net, j, lights, now)
    if lights.stage != GREEN:
        leaving = net.phases[j, lights.phase]
        if lights.stage == YELLOW and now >= lights.stage_ends:
            lights.stage, lights.stage_ends, lights.amber = (
                ALL_RED,
                now + leaving.all_red * (lights.amber != 0),
                0,
            )
        if lights.stage == ALL_RED and now >= lights.stage_ends:
            _start_green(net, j, lights, now)
    lights.go = lights.lit | lights.amber * (
        now < lights.stage_ends - net.phases[j, lights.phase].yellow + YELLOW_USED
    )
    for k in range(net.signals[j].first_crossing, net.signals[j].last_crossing):
        _run_crossing(net, street, lights, k, now)


@rule
def _meters_now(net: Tables, j: int, now: int) -> bool:
    """A signal with one green, such as a ramp meter, leaves nothing to choose, and always keeps its own
    times.
    """
    signal, only = net.signals[j], net.phases[j, 0]
    return bool(
        signal.phases == 1 and only.ends < signal.cycle and (now - signal.offset) % signal.cycle == only.ends
    )


@rule
def _start_yellow(net: Tables, j: int, lights: Record, now: int) -> None:
    """Lights that are green in both phases stay green, unless the network's own program says otherwise."""
    leaving, next_one = net.phases[j, lights.phase], net.phases[j, lights.request]
    staying = leaving.lit & next_one.lit & leaving.own_yellow * (lights.request != lights.phase)
    lights.target, lights.amber = lights.request, leaving.lit & ~staying
    lights.lit, lights.protected = staying, leaving.protected
    needed = lights.amber != 0 or leaving.protected & ~next_one.protected != 0 or _follows_plan(net)
    lights.stage, lights.stage_ends = YELLOW, now + leaving.yellow * needed
    lights.green_since = lights.stage_ends + leaving.all_red * (lights.amber != 0)
    lights.held_until = lights.green_since + next_one.min_green


@rule
def _start_green(net: Tables, j: int, lights: Record, now: int) -> None:
    phase = net.phases[j, lights.target]
    lights.phase, lights.stage, lights.stage_ends = lights.target, GREEN, now
    lights.lit, lights.protected, lights.amber = phase.lit, phase.protected, 0
    lights.green_since, lights.held_until = now, now + phase.min_green


@rule
def _run_crossing(net: Tables, street: Street, lights: Record, k: int, now: int) -> None:
    """A walk starts with its green, or during one that is resting, and holds it until the crossing is
    clear.
    """
    rules, crossing, walkers, run = net.rules[0], net.crossings[k], street.walkers[k], street.run[0]
    came = unit(run.key, now, PEDESTRIAN + k) < rules.pedestrians
    walkers.on_kerb += came
    run.pedestrians_due += came
    resting = lights.request == lights.phase and not _follows_plan(net)
    served = lights.stage == GREEN and crossing.phases >> lights.phase & 1
    if walkers.on_kerb and served and now >= walkers.walk_ends and (now == lights.green_since or resting):
        walkers.walk_ends = now + rules.walk
        lights.held_until = max(lights.held_until, walkers.walk_ends + crossing.clearance)
    if walkers.on_kerb and now < walkers.walk_ends:
        run.pedestrians_crossed += walkers.on_kerb
        walkers.on_kerb, walkers.busy_until = (
            0,
            now + crossing.clearance // 2,
        )  # while they are on the turns' half
    lights.settled[PEDESTRIANS] += walkers.on_kerb
    lights.go &= ~(crossing.blocks * (now < walkers.busy_until))


@rule
def _follows_plan(net: Tables) -> bool:
    return bool(net.rules[0].control != AGENT and net.rules[0].control != ACTUATED)


@rule
def _planned(net: Tables, j: int, now: int) -> int:
    """The phase that the plan has on green, or is changing to."""
    signal = net.signals[j]
    place, phase = (now - signal.offset) % signal.cycle, 0
    for p in range(signal.phases):
        phase += place >= net.phases[j, p].ends
    return int(phase * (phase < signal.phases))


@rule
def _actuate(net: Tables, street: Street, j: int, now: int) -> int:
    """Extend while traffic keeps coming, up to the maximum green. Then serve the next phase with a call."""
    lights, signal, width = street.lights[j], net.signals[j], net.incoming.shape[1]
    current, stopped, coming, called = net.phases[j, lights.phase], 0, 0, 0
    for k in range(signal.lanes):
        stopped |= (street.zones[j * width + k].stopped > 0) << k
        coming |= (street.zones[j * width + k].near > 0) << k
    if coming & current.best_for and now < lights.green_since + current.max_green:
        return int(lights.phase)
    for k in range(signal.first_crossing, signal.last_crossing):
        called |= net.crossings[k].phases * (street.walkers[k].on_kerb > 0)
    for step in range(1, signal.phases):
        p = (lights.phase + step) % signal.phases
        if called >> p & 1 or (stopped | coming) & net.phases[j, p].best_for & ~current.best_for:
            return int(p)
    return int(lights.phase)


@rule
def watch_calls(net: Tables, street: Street, j: int, now: int, until_next_look: int) -> None:
    """Force a phase if waiting for the next look could leave someone past the longest wait."""
    lights, signal, longest = street.lights[j], net.signals[j], net.rules[0].longest_wait
    first, earliest, owed = NONE, now, 0
    for k in range(signal.first_call, signal.last_call):
        call = net.calls[k]
        if call.crossing == NONE:
            calling = (street.zones[call.zone].stopped > 0) & (call.phases >> lights.target & 1 == 0)
        else:
            calling = street.walkers[call.crossing].on_kerb > 0
        since = street.waiting_since[k] if calling else now
        street.waiting_since[k] = since
        owed |= calling << call.phase
        if since < earliest:
            first, earliest = call.phase, since
    lights.forced = NONE
    if first == NONE or _follows_plan(net):
        return
    # The last of them may have to wait for the present phase to end, and for all the others.
    latest = max(now + until_next_look, lights.held_until) + net.phases[j, lights.target].slot
    for p in range(signal.phases):
        latest += net.phases[j, p].slot * (owed >> p & 1) * (p != first)
    if latest - earliest >= longest:
        lights.forced = first
