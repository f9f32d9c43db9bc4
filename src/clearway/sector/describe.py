"""`sector` in a controller's words, for language models and for people."""

import math
from typing import NamedTuple

import numpy as np

from clearway.core.compile import Array, Record
from clearway.core.view import BatchView
from clearway.sector.config import EXIT_WIDTH, MACH_STEP, SEPARATION, STEP, TURNS, SectorConfig
from clearway.sector.probe import encounters, read
from clearway.sector.state import FLYING

PHRASES = (
    "no clearance",
    "proceed direct to exit",
    *(f"turn {'right' if turn > 0 else 'left'} {abs(turn)} degrees" for turn in TURNS),
    "reduce speed",
    "increase speed",
    "climb to the next level",
    "descend to the next level",
    "change to exit level",
)
BRIEF_RULES = (
    "Keep this aircraft 5 NM or 1,000 ft from all others, and send it to its exit on its exit level."
)
_TOLD_OF = 12.0  # NM: the closest approach of traffic that is worth a mention
_MOST_TOLD_OF = 5


class Conflict(NamedTuple):
    row: int
    """The other aircraft's."""
    seconds: float
    """Until separation is lost, or 0 if it has been."""


def rules(config: SectorConfig) -> str:
    return (
        "You are the controller of an en-route sector, and are asked about one aircraft at a time. Aircraft "
        f"must stay {SEPARATION:g} NM apart unless they are 1,000 ft apart in height. Each must pass within "
        f"{EXIT_WIDTH:g} NM of its exit, on its exit level, and changes level only when you clear it to. "
        f"Every {STEP} s you may give it one clearance. After a turn it holds that track until you send it "
        f"direct. A change of speed is Mach {MACH_STEP:g}. The other aircraft of a conflict is asked about "
        "at the same moment, so prefer turns to the right.\n"
        f"Reward: -{config.w_loss:g} for a loss of separation, -{config.w_exit:g} for a missed exit, "
        f"-{config.w_time:g} for each second over the direct flight, and -{config.w_clearance:g} a clearance."
    )


def level(feet: float) -> str:
    return f"FL{round(feet / 100):03d}"


def height_of(aircraft: Record) -> str:
    if aircraft.cleared_level == aircraft.altitude:
        return level(aircraft.altitude)
    verb = "climbing" if aircraft.cleared_level > aircraft.altitude else "descending"
    return f"{level(aircraft.altitude)} {verb} to {level(aircraft.cleared_level)}"


def track_of(aircraft: Record) -> str:
    return f"{round(math.degrees(math.atan2(aircraft.ground_east, aircraft.ground_north))) % 360:03d}"


def conflicts(batch: BatchView, row: int) -> list[list[Conflict]]:
    """For each row, those within five minutes if nobody is given a clearance, soonest first."""
    seen = read(batch.plain_observation[row])
    closest, seconds = encounters(seen)
    found: list[list[Conflict]] = [[] for _ in closest]
    for own, place in np.argwhere(closest < SEPARATION).tolist():
        found[own].append(Conflict(int(seen.neighbour_row[own, 0, place]), float(seconds[own, place])))
    return [sorted(each, key=lambda conflict: conflict.seconds) for each in found]


def needs_attention(batch: BatchView, row: int) -> Array:
    """Those that have a conflict, or that are not cleared as they filed and to their exit level."""
    fleet = batch.arrays["fleet"][row]
    is_off_plan = (
        ~fleet["is_direct"] | (fleet["cleared_level"] != fleet["exit_level"]) | (fleet["mach_steps"] < 0)
    )
    needs: Array = (fleet["stage"] == FLYING) & (is_off_plan | list(map(bool, conflicts(batch, row))))
    return needs


def summary(batch: BatchView, row: int, agent: int) -> str:
    """Where an aircraft is going."""
    own, seen = batch.arrays["fleet"][row, agent], read(batch.plain_observation[row, agent, None])
    turn = math.degrees(math.atan2(seen.exit_right.item(), seen.exit_ahead.item()))
    bearing = (
        "ahead" if own.is_direct else f"{abs(turn):.0f} degrees to the {'right' if turn > 0 else 'left'}"
    )
    return (
        f"{height_of(own)}, track {track_of(own)}, Mach {own.filed_mach + MACH_STEP * own.mach_steps:.2f}"
        f"{', direct' if own.is_direct else ''}. "
        f"Its exit is {own.to_go:.0f} NM {bearing}, at {level(own.exit_level)}."
    )


def state(batch: BatchView, row: int, agent: int, brief: bool) -> str:
    fleet, name = batch.arrays["fleet"][row], batch.state.network.callsign
    if fleet[agent].stage != FLYING:
        return "No aircraft."
    seen = read(batch.plain_observation[row, agent, None])
    lines = [f"{name(fleet[agent].flight)}: {summary(batch, row, agent)}"]
    (closest,), (seconds,) = encounters(seen)
    (passes_at,), _ = encounters(seen, on_any_level=True)
    told_of = closest < SEPARATION if brief else (closest < SEPARATION) | (passes_at < _TOLD_OF)
    for place in sorted(np.flatnonzero(told_of), key=lambda place: closest[place])[:_MOST_TOLD_OF]:
        other = fleet[int(seen.neighbour_row[0, 0, place])]
        ahead, right = seen.neighbour_ahead[0, 0, place], seen.neighbour_right[0, 0, place]
        clock = round(math.atan2(right, ahead) * 6 / math.pi) % 12 or 12
        line = (
            f"Traffic {name(other.flight)}, {clock} o'clock, {math.hypot(ahead, right):.0f} NM, "
            f"{height_of(other)}, track {track_of(other)}, passing at {passes_at[place]:.1f} NM."
        )
        lines.append(f"{line} CONFLICT in {seconds[place]:.0f} s." if closest[place] < SEPARATION else line)
    return "\n".join(lines)
