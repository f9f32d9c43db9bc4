"""Proving a flight plan best, by trying every plan that could beat it on the real step function.

A plan with no failure, congestion or exit miss can be beaten only by another such plan with fewer
clearances, or as many to fewer aircraft. Those are few enough to try when the plan is short.
"""

from clearway.air.config import IDLE, N_CLEARANCES, TICK
from clearway.air.rules import ending, fly, legal_clearances
from clearway.core.compile import Array, Record, kernel, rule
from clearway.core.engine import RUNNING


@kernel
def prove(
    constants: Array,
    episodes: Array,
    fleets: Array,
    pairs: Array,
    cliques: Array,
    path: Array,
    plan: Array,
    budget: int,
) -> bool:
    """Improve a flawless `plan` until it is proven best. False if that takes more than `budget` steps.

    `episodes` and `fleets` are a stack, a row per step flown, that starts with the episode at step 0.
    Aircraft with the same number in `cliques` all lose separation with each other if left alone.
    """
    settings, step = constants[0], 0
    best = _size(plan, fleets.shape[1])
    path[0] = -1
    while step >= 0:
        path[step] += 1
        action = path[step]
        if action > N_CLEARANCES * fleets.shape[1]:
            step -= 1
            continue
        if action != IDLE:
            i, clearance = divmod(action - 1, N_CLEARANCES)
            if not legal_clearances(fleets[step, i], step * TICK, settings.hold_steps)[clearance]:
                continue
            if _least_size(episodes[step], fleets[step], cliques, i) >= best:
                path[step] = N_CLEARANCES * (i + 1)  # nor will any other clearance to this aircraft do
                continue
        budget -= 1
        if budget < 0:
            return False
        episodes[step + 1] = episodes[step]
        for j in range(fleets.shape[1]):
            fleets[step + 1, j] = fleets[step, j]
        episode, fleet = episodes[step + 1], fleets[step + 1]
        episode.step += 1
        fly(settings, episode, fleet, pairs, action)
        if episode.collided or episode.congestion_total:
            continue
        if ending(settings, episode) == RUNNING:
            if _least_size(episode, fleet, cliques, -1) < best:
                step += 1
                path[step] = -1
        elif episode.step == settings.max_steps and episode.exit_miss == 0 and _size(path, len(fleet)) < best:
            best = _size(path, len(fleet))
            for k in range(len(plan)):
                plan[k] = path[k]
    return True


@rule
def _size(plan: Array, n_flights: int) -> tuple[int, int]:
    """A plan's clearances, and the aircraft that get them."""
    clearances = touched = 0
    for i in range(n_flights):
        own = 0
        for action in plan:
            own += (action - 1) // N_CLEARANCES == i
        clearances, touched = clearances + own, touched + (own > 0)
    return clearances, touched


@rule
def _least_size(episode: Record, fleet: Array, cliques: Array, cleared: int) -> tuple[int, int]:
    """No flawless plan from here is smaller, if its next clearance goes to `cleared` (-1 for anyone).

    An aircraft off its level with no timer needs a clearance, and so do all but one of a clique.
    """
    clearances, touched, spared = episode.clearances, episode.aircraft_involved, 0
    for i in range(len(fleet)):
        aircraft = fleet[i]
        if i == cleared:
            clearances, touched = clearances + 1, touched + (aircraft.n_clearances == 0)
        elif aircraft.n_clearances:
            clearances += aircraft.timer == 0 and aircraft.level != aircraft.plan_level
        else:
            needed = spared >> cliques[i] & 1
            clearances, touched, spared = clearances + needed, touched + needed, spared | 1 << cliques[i]
    return clearances, touched
