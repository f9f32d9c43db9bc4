"""`flight_features` in tensor operations. Most have the axes [episode, aircraft, other]."""

import torch
from torch import Tensor

from clearway.air.config import LEVEL_SEPARATION, MID_AIR, SEPARATION, TICK, FlightConfig
from clearway.air.meetings import REACH, SOON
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


def meetings_tensor(observation: Tensor, config: FlightConfig) -> Tensor:
    """[episode, aircraft, WIDTH]"""
    steps_left, budget = read_clock(observation, config)
    track, time_left = read_tracks(observation, config), TICK * steps_left
    own, other = track.unsqueezed(2), track.unsqueezed(1)
    first, last, collision = _meeting(own, other, time_left[..., None])
    meets = ((last >= first) | (collision > 0)) & is_another(config.n_flights)

    def level_at(step: Tensor | int) -> Tensor:
        return torch.where((other.timer > 0) & (other.timer <= step), other.plan_level, other.level)

    # For each feature of a level: the step at which the other's level counts, and the value, or 0 for none.
    later = first.clamp(min=SOON + 1)
    marks: list[tuple[Tensor | int, Tensor]] = [
        *((step, (first <= step) & (last >= step)) for step in range(1, SOON + 1)),
        (later, (last > SOON) * (0.5 + (last - first).clamp(max=10) / 10)),
        (later, (last > SOON) * (2 * SOON / first.clamp(min=SOON) - 0.5)),
        (collision, (collision > 0) * 4 / (2 + collision)),
    ]
    gaps = stacked([level_at(step) - own.level for step, _ in marks])
    values = stacked([value for _, value in marks])
    is_marked = (gaps[..., None, :] == torch.arange(-REACH, REACH + 1)[:, None]) & meets[..., None, None]
    is_marked = is_marked & (values != 0)[..., None, :]
    per_level = (is_marked * values[..., None, :]).amax(2).clamp(min=0).flatten(2)

    ends = level_at(first), level_at(last)
    threats = stacked([(level - own.level).abs() < LEVEL_SEPARATION for level in ends]).sum(-1)
    near_plan = [(level - own.plan_level).abs() < LEVEL_SEPARATION for level in ends]
    on_plan = meets & (last >= first) & (near_plan[0] | near_plan[1])
    is_between = (other.level - own.level) * (other.level - own.plan_level) <= 0
    worst = [
        on_plan & (first == 1),
        on_plan,
        torch.where(on_plan, 2 / (1 + last), 0),
        meets & (collision == 1) & is_between,
    ]
    totals = [meets / 3, meets * threats / 4]
    is_busy = (track.level != track.plan_level) | (track.timer > 0)
    in_play = is_busy | (is_marked.flatten(2).float().amax(-1) > 0)
    own_state = stacked([in_play, *status(track, time_left, budget)])
    features = torch.cat([per_level, stacked(worst).amax(2), stacked(totals).sum(2), own_state], dim=-1)
    return torch.where(track.to_exit[..., None] > 0, features, 0)


def _meeting(a: Tracks, b: Tracks, time_left: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The first and last steps from now that a pair ends too close, and the step of a collision, or 0."""
    window = steps_together(a, b, time_left)
    time, closest, closing = closest_approach(a, b)
    speed, passes = closing.sqrt() + 1e-3, (window > 0) & (closest <= SEPARATION**2)
    half = (SEPARATION**2 - closest).clamp(min=0).sqrt() / speed
    first = ((time - half) / TICK).ceil().clamp(min=1)
    last = torch.where(passes, torch.minimum(((time + half) / TICK).floor(), window), 0)
    half = (MID_AIR**2 - closest).clamp(min=0).sqrt() / speed
    collides = passes & (closest <= MID_AIR**2) & (time + half > 0) & (time - half < window * TICK)
    return first, last, torch.where(collides, ((time - half) / TICK).ceil().clamp(min=1), 0)
