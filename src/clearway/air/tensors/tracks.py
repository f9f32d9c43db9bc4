"""What an observation says of each aircraft, as `read_track` and `write_status` have it."""

from types import SimpleNamespace

import torch
from torch import Tensor

from clearway.air import observe as seen
from clearway.air.config import MAX_SPEED, MIN_SPEED, N_LEVELS, SECTOR, TICK, FlightConfig
from clearway.air.status import ROOM


class Tracks(SimpleNamespace):
    """Named tensors of float64, each with the axes [episode, aircraft] first."""

    def unsqueezed(self, axis: int) -> "Tracks":
        return Tracks(**{name: each.unsqueeze(axis) for name, each in vars(self).items()})

    def changed(self, **changes: Tensor) -> "Tracks":
        return Tracks(**(vars(self) | changes))


def read_tracks(observation: Tensor, config: FlightConfig) -> Tracks:
    """The fields of `TRACK`, with each aircraft's `timer` and `lateness`."""
    features = torch.unflatten(observation[:, : seen.N_FEATS * config.n_flights], 1, (-1, seen.N_FEATS))
    levels_off = (2 * features[..., seen.D_ALT].atanh()).round().double()
    features = features.double()
    x, y = features[..., seen.X] * SECTOR, features[..., seen.Y] * SECTOR
    east, north = features[..., seen.SIN_HDG], features[..., seen.COS_HDG]
    speed = MIN_SPEED + (features[..., seen.VEL] + 1) / 2 * (MAX_SPEED - MIN_SPEED)
    level = ((features[..., seen.ALT] + 1) / 2 * (N_LEVELS - 1)).round()
    to_go = torch.minimum((SECTOR - x * east.sign()) / east.abs(), (SECTOR - y * north.sign()) / north.abs())
    return Tracks(
        x=x,
        y=y,
        east=east,
        north=north,
        speed=speed,
        to_exit=torch.where(features[..., seen.ACTIVE] != 0, to_go / speed, 0),
        level=level,
        plan_level=level - levels_off,
        timer=((features[..., seen.HOLD_LEFT] + 1) * config.hold_steps).round(),
        lateness=features[..., seen.DT_EXIT],
    )


def read_clock(observation: Tensor, config: FlightConfig) -> tuple[Tensor, Tensor]:
    """[episode, 1]: the steps that are left, and the share of the budget."""
    end = seen.mask_offset(config.n_flights)
    clock, budget = observation[:, end - 2, None].double(), observation[:, end - 1, None].double()
    return config.max_steps * (1 - clock) / 2, (budget + 1) / 2


def status(track: Tracks, time_left: Tensor, budget: Tensor) -> list[Tensor]:
    """The features of `write_status` in their order, but for the first, which each policy has its own of."""
    off_plan, steps = track.level - track.plan_level, torch.minimum(track.to_exit, time_left) / TICK
    return [
        *(off_plan / 3, off_plan.abs() / 3, off_plan != 0),
        *(track.timer > 0, track.timer / 5, track.lateness),
        *(steps <= 1, 3 / (2 + steps), steps / 30),
        *(track.level <= room for room in range(ROOM)),
        *(track.level >= N_LEVELS - 1 - room for room in range(ROOM)),
        (1 - budget).expand_as(steps),
    ]


def stacked(features: list[Tensor]) -> Tensor:
    """As float32, along a new last axis."""
    return torch.stack([each.float() for each in features], dim=-1)


def is_another(n_flights: int) -> Tensor:
    """[aircraft, other]"""
    return torch.arange(n_flights)[:, None] != torch.arange(n_flights)


def steps_together(a: Tracks, b: Tracks, time_left: Tensor) -> Tensor:
    """The steps until one of a pair leaves, or the episode ends."""
    return (torch.minimum(torch.minimum(a.to_exit, b.to_exit), time_left) / TICK - 1e-4).ceil()


def closest_approach(a: Tracks, b: Tracks, latest: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor]:
    """When a pair is closest, its squared distance then, and its squared speed of closing.

    The time is between now and `latest` if that is given, and otherwise may be past.
    """
    x, y = a.x - b.x, a.y - b.y
    vx, vy = a.east * a.speed - b.east * b.speed, a.north * a.speed - b.north * b.speed
    closing = vx * vx + vy * vy
    time = torch.where(closing > 0, -(x * vx + y * vy) / closing, 0)
    if latest is not None:
        time = torch.minimum(time.clamp(min=0), latest)
    return time, (x + vx * time) ** 2 + (y + vy * time) ** 2, closing
