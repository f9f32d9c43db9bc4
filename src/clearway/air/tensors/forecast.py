"""`forecast_features` in tensor operations: every course of every aircraft, against every other at once."""

from math import inf
from types import SimpleNamespace

import torch
from torch import Tensor

from clearway.air.config import (
    LEVEL_SEPARATION,
    MAX_SPEED,
    MID_AIR,
    MIN_SPEED,
    N_CLEARANCES,
    N_LEVELS,
    RESUME,
    SEPARATION,
    SPEED_STEP,
    TICK,
    FlightConfig,
)
from clearway.air.forecast import FAR_LEVELS, LOSS_UNIT, MID_AIR_UNIT, SHIFTS, SOON, pulse_reach
from clearway.air.observe import mask_offset
from clearway.air.rules import action_for, effect_of
from clearway.air.tensors.tracks import (
    Tracks,
    closest_approach,
    is_another,
    read_clock,
    read_tracks,
    stacked,
    status,
    steps_together,
)


def forecast_tensor(observation: Tensor, config: FlightConfig) -> Tensor:
    """[episode, aircraft, WIDTH]"""
    steps_left, budget = read_clock(observation, config)
    time_left, hold = TICK * steps_left.round(), config.hold_steps
    present = _present_courses(read_tracks(observation, config), hold)
    courses = _with_trials(present, hold)
    outcomes = _forecast(courses, present, time_left, config)
    all_mid_airs, all_losses, all_first_mid_airs, _ = outcomes
    mid_airs, losses, first_mid_air, first_loss = (each[..., 0] for each in outcomes)  # of the present course

    per_trial = [
        (all_mid_airs - mid_airs[..., None]) / MID_AIR_UNIT,
        (all_losses - losses[..., None]) / LOSS_UNIT,
        all_mid_airs == 0,
        _nearness(all_first_mid_airs) ** 2,
    ]
    trials = stacked(per_trial)[:, :, 1:] * _can_fly(present, observation, config)[..., None]
    needs_to_resume = (present.level != present.plan_level) & (present.timer == 0)
    in_play = (present.to_exit > 0) & ((mid_airs + losses > 0) | needs_to_resume)
    mid_air_step = (first_mid_air / TICK).floor().clamp(max=SOON)
    own = [
        *(mid_airs / MID_AIR_UNIT, losses / LOSS_UNIT, _nearness(first_loss)),
        *((mid_airs > 0) & (mid_air_step == step) for step in range(SOON + 1)),
        in_play,
        *status(present, time_left, budget),
    ]
    return torch.where(in_play[..., None], torch.cat([trials.flatten(2), stacked(own)], dim=-1), 0)


def _nearness(time: Tensor) -> Tensor:
    return 2 / (1 + (time / TICK).clamp(min=1))


def _present_courses(track: Tracks, hold: int) -> Tracks:
    pulse = torch.where(track.timer > 0, -track.lateness.sign(), 0)  # it is early while fast
    plan_speed = (track.speed - pulse * SPEED_STEP).clamp(MIN_SPEED, MAX_SPEED)
    plan_speed = torch.where(pulse != 0, plan_speed, track.speed)
    return _scheduled(track.changed(next_level=track.level, plan_speed=plan_speed, pulse=pulse), hold)


def _scheduled(course: Tracks, hold: int) -> Tracks:
    """With the times and the speed of the second half of any pulse."""
    steps_left = torch.where(course.pulse != 0, course.timer - 1, 0)
    return course.changed(
        repaying_speed=torch.where(
            course.timer > hold,
            (2 * course.plan_speed - course.speed).clamp(MIN_SPEED, MAX_SPEED),
            course.speed,
        ),
        repays_at=TICK * (steps_left - hold).clamp(min=0),
        on_plan_at=TICK * steps_left,
    )


def _with_trials(present: Tracks, hold: int) -> Tracks:
    """[episode, aircraft, course]: the present course, and then each trial's, as if there were no timer."""
    on_plan = SimpleNamespace(level=0, plan_level=0)
    changes = [
        (0, 0, 0, 0, 0),
        *((*effect_of(on_plan, clearance, hold), 0, 0) for clearance in range(N_CLEARANCES)),
        *((0, 0, 0, levels, 0) for levels in FAR_LEVELS),
        *((0, 0, 0, 0, way) for way in SHIFTS),
    ]
    climb, timer, pulse, jump, shift = torch.tensor(changes, dtype=torch.float64).unbind(1)
    own, resumes = present.unsqueezed(2), torch.arange(len(changes)) == 1 + RESUME
    courses = own.changed(
        x=own.x + own.east * shift * pulse_reach(hold),
        y=own.y + own.north * shift * pulse_reach(hold),
        level=own.level + jump,
        next_level=torch.where(resumes, own.plan_level, own.level + jump + climb),
        speed=own.speed + pulse * SPEED_STEP,
        timer=own.timer + timer,
        pulse=own.pulse + pulse,
    )
    return _scheduled(courses, hold)


def _can_fly(present: Tracks, observation: Tensor, config: FlightConfig) -> Tensor:
    """[episode, aircraft, trial]"""
    legal = observation[:, mask_offset(config.n_flights) + action_for(0, 0) :] != 0
    levels = present.level[..., None] + torch.tensor(FAR_LEVELS)
    speeds = present.speed[..., None] + torch.tensor(SHIFTS) * SPEED_STEP
    possible = [
        torch.unflatten(legal, 1, (-1, N_CLEARANCES)),
        (levels >= 0) & (levels < N_LEVELS),
        (speeds > MIN_SPEED - 1) & (speeds < MAX_SPEED + 1),
    ]
    has_no_timer: Tensor = present.timer == 0
    return torch.cat(possible, dim=-1) & has_no_timer[..., None]


def _forecast(courses: Tracks, present: Tracks, time_left: Tensor, config: FlightConfig) -> list[Tensor]:
    """[episode, aircraft, course]: the mid-airs, the losses, and the seconds until the first of each."""
    own, other = present.unsqueezed(2), present.unsqueezed(1)
    _, closest, _ = closest_approach(own, other, torch.minimum(own.to_exit, other.to_exit) + TICK)
    is_near = closest < (SEPARATION + 2 * pulse_reach(config.hold_steps)) ** 2
    is_near = (is_near | (own.on_plan_at + other.on_plan_at > 0)) & is_another(config.n_flights)
    window = torch.where(is_near, TICK * steps_together(own, other, time_left[..., None]), 0)

    # From here the axes are [episode, aircraft, course, other, stretch].
    a, b = courses.unsqueezed(3).unsqueezed(4), other.unsqueezed(1).unsqueezed(4)
    stretches = _stretches(a, b, window[:, :, None, :, None])
    mid_air = _first_mid_air(a, b, stretches)
    losses, first_loss = _losses(a, b, stretches)
    return [(mid_air < inf).double().sum(-1), losses.sum(-1), mid_air.amin(-1), first_loss.amin(-1)]


def _stretches(a: Tracks, b: Tracks, window: Tensor) -> Tracks:
    """The five times over which both keep their speeds, with a's place and velocity as b sees them.

    Some last no time. When a pair climbs exactly a level apart, rounding decides whether it collides, so
    the arithmetic from here on is in the order of the kernel's.
    """
    second, third = torch.maximum(a.repays_at, b.repays_at), torch.minimum(a.on_plan_at, b.on_plan_at)
    changes = [
        torch.zeros_like(second),
        torch.minimum(a.repays_at, b.repays_at),
        torch.minimum(second, third),
        torch.maximum(second, third),
        torch.maximum(a.on_plan_at, b.on_plan_at),
        torch.full_like(second, inf),
    ]
    times = torch.minimum(torch.cat(changes, dim=-1), window)
    start, duration = times[..., :-1], times[..., 1:] - times[..., :-1]
    speed_a, speed_b = _speed_from(a, start), _speed_from(b, start)
    vx, vy = a.east * speed_a - b.east * speed_b, a.north * speed_a - b.north * speed_b
    x = torch.cat([a.x - b.x, (vx * duration)[..., :-1]], dim=-1).cumsum(-1)
    y = torch.cat([a.y - b.y, (vy * duration)[..., :-1]], dim=-1).cumsum(-1)
    return Tracks(start=start, duration=duration, x=x, y=y, vx=vx, vy=vy)


def _speed_from(course: Tracks, time: Tensor) -> Tensor:
    later = torch.where(time < course.on_plan_at, course.repaying_speed, course.plan_speed)
    return torch.where(time < course.repays_at, course.speed, later)


def _within(stretch: Tracks, radius: float) -> tuple[Tensor, Tensor]:
    """The seconds into a stretch at which the pair enters and leaves `radius`. For never, it leaves first."""
    x, y, vx, vy = stretch.x, stretch.y, stretch.vx, stretch.vy
    closing = vx * vx + vy * vy + 1e-9
    nearest = -(x * vx + y * vy) / closing
    miss_x, miss_y = x + vx * nearest, y + vy * nearest
    room = radius**2 - miss_x * miss_x - miss_y * miss_y
    half = (room.clamp(min=0) / closing).sqrt()
    leaves = torch.minimum(nearest + half, stretch.duration)
    return (nearest - half).clamp(min=0), torch.where((room >= 0) & (stretch.duration > 0), leaves, -TICK)


def _first_mid_air(a: Tracks, b: Tracks, stretches: Tracks) -> Tensor:
    enters, leaves = _within(stretches, MID_AIR)
    first, last = stretches.start + enters, stretches.start + leaves
    before, after = _level_at(a, first) - _level_at(b, first), _level_at(a, last) - _level_at(b, last)
    collides = (enters <= leaves) & (torch.minimum(before, after) < 1) & (torch.maximum(before, after) > -1)
    return torch.where(collides, first, inf).amin(-1)


def _losses(a: Tracks, b: Tracks, stretches: Tracks) -> tuple[Tensor, Tensor]:
    """The levels on which steps end change only with a timer, so the steps are counted in three parts."""
    enters, leaves = _within(stretches, SEPARATION)
    first = stretches.start / TICK + (enters / TICK).ceil().clamp(min=1)
    last = stretches.start / TICK + (leaves / TICK).floor()
    sooner, later = torch.minimum(a.timer, b.timer), torch.maximum(a.timer, b.timer)
    bounds = torch.cat([torch.ones_like(sooner), sooner, later, torch.full_like(later, inf)], dim=-1)
    bounds = bounds.clamp(min=1)
    opens, closes = bounds[..., :-1], bounds[..., 1:] - 1
    is_close = (_level_at(a, TICK * opens) - _level_at(b, TICK * opens)).abs() < LEVEL_SEPARATION
    first = torch.maximum(first[..., None], torch.where(is_close, opens, inf)[..., None, :]).flatten(-2)
    last = torch.minimum(last[..., None], closes[..., None, :]).flatten(-2)
    return (last - first + 1).clamp(min=0).sum(-1), TICK * torch.where(first <= last, first, inf).amin(-1)


def _level_at(course: Tracks, time: Tensor) -> Tensor:
    steps = time / TICK
    back = torch.where(course.timer > 0, course.plan_level - course.next_level, 0)
    level: Tensor = course.level + (course.next_level - course.level) * steps.clamp(max=1)
    return level + back * torch.clamp(steps - course.timer + 1, 0, 1)
