"""The signals' tables, and their state in one episode. Times are in seconds from the start of the run."""

from typing import NamedTuple

import numpy as np

from clearway.core.compile import Array, record
from clearway.roads.network.records import fields, rows_of

# What runs a signal.
REQUESTS = 0  # stages, as an agent asks for them
ACTUATED = 1  # stages, as detectors call for them
STEPS = 2  # a timing plan of steps
RINGS = 3  # ring and barrier
GAPS = 4  # SUMO's `actuated`: steps that loops extend and choose among
SUMO_RINGS = 5  # SUMO's `NEMA`

RECALLS = ("none", "min", "pedestrian", "max")
NO_RECALL, MIN_RECALL, PEDESTRIAN_RECALL, MAX_RECALL = range(len(RECALLS))

# How a leading walk holds a group.
NOT_HELD = 0
WITH_THE_PHASE = 1  # its green is that of the walk's phase, and starts late
OVER_THE_CROSSING = 2  # no phase may start its green, and it may not turn on red
ENDS_FIRST = 3  # the same, and its overlap into the walk's phase ends through yellow

SIGNAL = record(
    ("logic", np.int32),
    ("guarded", np.bool_),  # whether the safety layer lies under it
    *fields(np.uint32, "first_zone lanes"),
    *(field for name in ("group", "stage", "call", "step", "ring", "phase") for field in rows_of(name)),
    *rows_of("crossing_group"),  # in `lists`: the groups that are for pedestrians
    ("barriers", np.int32),
    ("by_pairs", np.bool_),  # whether its stages are the pairs of its rings' phases
    ("has_leading_walk", np.bool_),
    ("changes_every", np.int32),  # under a protocol, a change starts only at a multiple of this
    ("change_takes", np.float64),  # and no green starts before this long into it
    *fields(np.float64, "walk longest_wait longest_change"),
    # The rest are those of its `Actuation`.
    *rows_of("loop"),
    *fields(np.float64, "clock_zero detector_gap inactive_threshold wakes"),
    ("ticks", np.int32),
    ("is_type_170", np.bool_),
)
# A phase's or a crossing's head start in seconds, or 0. `holds` is where the way that it holds each of the
# signal's groups starts in the table `lights`.
_LEADING_WALK = ("leading_walk", np.float64), ("holds", np.uint32)
LOOP = record(*fields(np.float64, "max_gap jam_threshold"))
GROUP = record(
    *rows_of("conflict"),  # in `lists`: groups
    ("crossing", np.int32),  # or NONE
    *fields(np.float64, "min_green yellow red_clearance waiting_clearance own_yellow own_red_clearance"),
    *_LEADING_WALK,
)
# In the next three, `lights` is where a light for each of the signal's groups starts in the table `lights`,
# the detectors are zones in `lists`, and the loops are rows of `loops` in `lists`.
STAGE = record(
    ("lights", np.uint32),
    *rows_of("detector"),
    *rows_of("change"),  # the steps of the program's own change to the next stage
    *rows_of("member"),  # in `lists`: for a pair, the row of each ring's phase, or NONE
    ("changes", np.uint32),  # where its change to each of the signal's stages starts in `changes`
    *fields(np.float64, "min_green max_green"),
    ("longest_hold", np.float64),  # the minimum green, or more for pedestrians
)
CHANGE = record(
    ("is_own", np.bool_),  # whether the program's own times apply
    ("restarts", np.int32),  # in `lights`: a flag for each group that must end and start again. Or NONE
)
STEP = record(
    ("lights", np.uint32),
    *rows_of("loop"),
    *rows_of("next"),  # in `lists`: the steps that may follow
    *rows_of("goal"),  # in `lists`: pairs of one of those, and a green step that it is the quickest way to
    ("stage", np.int32),  # the stage that it is part of or leads to, counted from the signal's first
    *fields(np.bool_, "in_change is_green"),
    *fields(np.float64, "duration longest"),  # detectors can extend it from the one to the other
)
PHASE = record(
    ("lights", np.uint32),
    *rows_of("detector"),
    *rows_of("loop"),
    *fields(np.int32, "barrier recall"),
    *fields(np.bool_, "coordinated dual_entry latches recalls_walk"),
    *_LEADING_WALK,
    ("ends_side", np.bool_),  # whether it is its ring's last before a barrier
    ("may_trap", np.bool_),  # whether going back from it to an earlier phase could trap a permissive left
    *fields(np.float64, "min_green max_green passage yellow red_clearance walk pedestrian_clearance"),
    ("walk_runs_on", np.float64),  # how far its pedestrian clearance may run past the end of its green
    ("force_off", np.float64),  # when its green ends, after the offset
    # How long before that it may start. For a coordinated phase it is the planned green, or under
    # `SUMO_RINGS` the time from the cycle's reference point.
    ("window", np.float64),
)
RING = record(
    *rows_of("phase"),
    *rows_of("turn"),  # in `lists`: its phases in order, with the other ring's on a side where it has none
    ("opening_phase", np.uint32),
)
TIMING = record(
    ("first_step", np.uint32),
    ("fixed_force_offs", np.bool_),
    *fields(np.float64, "offset cycle"),  # the cycle is 0 if free
)
# Someone who can wait for a green: some of the traffic of a zone, or the pedestrians of a crossing.
CALL = record(
    *fields(np.int32, "zone crossing"),
    ("stage", np.int32),  # the one that serves it best
    ("stages", np.int64),  # a bit for each that serves it at all
)


class SignalTables(NamedTuple):
    signals: Array
    groups: Array
    stages: Array
    changes: Array
    rings: Array
    calls: Array
    loops: Array
    lights: Array
    lists: Array


class PlanTables(NamedTuple):
    """The timing in force. It is part of an episode's state, so one batch can try many plans."""

    timings: Array
    steps: Array
    phases: Array


CONTROLLER = record(
    # The first four are stages, counted from the signal's first. Agents know a stage as a phase.
    ("phase", np.int32),  # the one that is shown
    ("target", np.int32),  # the one that is shown, or is being changed to
    ("request", np.int32),  # the one that the controller asks for
    ("forced", np.int32),  # the one that `longest_wait` imposes, or NONE
    ("green_since", np.int32),
    ("held_until", np.int32),  # the first second in which a change may start
    ("actuated_from", np.int32),  # the second in which the detectors take over from the agent, in a fork
    *fields(np.int32, "asked asked_at"),  # the last action that chose a green's length, or NONE, and when
    ("unstarted", np.bool_),
    ("changing", np.bool_),  # from one stage to another, or across a barrier
    ("own_change", np.bool_),  # whether the program's own times apply
    ("clearing_for_walk", np.bool_),  # whether every green is ending, so that a walk can lead the next stage
    ("catching_up", np.bool_),  # whether some group does not yet show what is wanted of it
    *fields(np.int32, "program_step barrier"),
    *fields(np.float64, "step_started step_ends"),
)
GROUP_STATE = record(
    *fields(np.int8, "light wanted"),
    ("may_wait_inside", np.bool_),  # its green has ended, but not that of the traffic which it yields to
    ("ended_by_program", np.bool_),  # in one of the program's own changes
    ("restarts", np.bool_),  # its green must end, though it is wanted again
    *fields(np.float64, "lit_since yellow_ends clear_at"),
    *fields(np.float64, "own_yellow own_red_clearance"),  # with which the program ends its present green
)
RING_STATE = record(
    *fields(np.int32, "phase next"),  # rows of the plan's phases, or NONE
    ("walking", np.bool_),
    ("through_red", np.bool_),  # whether every green ends in this change, an overlap's too
    *fields(np.float64, "since walk_since green_ends next_starts gap_out max_out forced_off"),
    ("green_starts", np.float64),  # for drivers: `since`, or the end of a leading walk
    ("held_until", np.int32),  # under control by pairs: the first second in which its phase may end
    ("is_ready", np.bool_),  # to end its green
    # The rest are for `sumo_rings.py`.
    ("mode", np.int8),
    *fields(np.float64, "green longest"),  # seconds from `since`: as it is now planned, and at the most
    ("rest_left", np.float64),  # seconds
)


class SignalState(NamedTuple):
    controllers: Array
    groups: Array
    rings: Array
    called: Array  # per phase
    waiting_since: Array  # per call
    loops: Array


class Signals(NamedTuple):
    """All that the signals of one episode read and write."""

    tables: SignalTables
    plan: PlanTables
    state: SignalState
    zones: Array
    walkers: Array
