"""The OpenEnv actions, observations and states. Their fields are named as in each task's `info`."""

from typing import Annotated

from openenv.core.env_server.types import Action, Observation, State
from pydantic import Field


class EpisodeState(State):  # type: ignore[misc]
    task_id: str | None = None
    seed: int | None = None
    done: bool = False
    stored: bool = Field(False, description="Whether the finished episode is on the disk")
    score: dict[str, float] = Field(default_factory=dict, description="The board's columns, as they stand")


class EpisodeObservation(Observation):  # type: ignore[misc]
    episode_id: str | None = None
    task_id: str | None = None


class TrafficAction(Action):  # type: ignore[misc]
    light_phase: int = Field(ge=0, le=2, strict=True, description="0 NS_GREEN, 1 EW_GREEN, 2 ALL_RED")


class TrafficObservation(EpisodeObservation):
    """Lists are by approach: N, S, E, W."""

    current_phase: int = Field(description="The three actions, then 3 NS_YELLOW and 4 EW_YELLOW")
    time_in_phase: int
    queue_lengths: list[int]
    emergency_queue: list[int]
    emergency_urgency: list[int]
    vehicles_passed: int
    emergency_passed: int
    avg_wait_time: float
    queue_trend: list[int]
    collision: bool
    grade: float | None = Field(None, description="Once the episode has ended")


class TrafficState(EpisodeState):
    total_vehicles_passed: int = 0
    total_emergency_passed: int = 0
    total_waiting_time: int = 0
    total_emergency_delay: int = 0
    total_collisions: int = 0
    total_phase_changes: int = 0


class FairAction(Action):  # type: ignore[misc]
    action: int = Field(ge=0, le=1, strict=True, description="0 maintain, 1 switch")


class FairObservation(EpisodeObservation):
    vector: list[float] = Field(
        description="4 queues, 4 wait pressures, 4 emergency flags, the phase, the step"
    )
    total_cleared: int
    avg_waiting_time: float
    max_queue_length: int
    signal_switch_count: int
    congestion_score: float
    avg_ev_clear_time: float
    fairness_score: float
    total_ev_penalty: float


class FlightAction(Action):  # type: ignore[misc]
    action: int = Field(ge=0, strict=True, description="0 idles; 1 + 7i + c gives clearance c to aircraft i")


class FlightObservation(EpisodeObservation):
    vector: list[float] = Field(
        description="13 values per aircraft, the clock, the budget, then the action mask"
    )
    congestion_events: int
    congestion_total: int
    clearances: int
    invalids: int
    collided: bool
    exit_miss: float


class StreetAction(Action):  # type: ignore[misc]
    action: list[Annotated[int, Field(ge=0, lt=2**31, strict=True)]] = Field(
        description="For each junction, the phase that it should show next. One that is masked holds"
    )


class StreetObservation(EpisodeObservation):
    """Lists have an entry for each junction, in the order of the state's `junctions`."""

    vector: list[list[float]] = Field(description="The state's `parts` says where each part of a row is")
    action_mask: list[list[bool]] = Field(description="For each phase, whether it may be asked for")
    junction_rewards: list[float] = Field(description="The reward is their mean")
    time: int = Field(description="Seconds since the start")
    delay: float = Field(description="Seconds lost per vehicle, so far")
    throughput: int
    longest_queue: int


class SectorAction(Action):  # type: ignore[misc]
    action: list[Annotated[int, Field(ge=0, le=14, strict=True)]] = Field(
        description="A clearance for each row of the observation. 0 is none, and so is one that is masked"
    )


class SectorObservation(EpisodeObservation):
    """Lists have an entry for each row. An aircraft keeps its row until it leaves."""

    vector: list[list[float]] = Field(description="The state's `parts` says where each value of a row is")
    action_mask: list[list[bool]] = Field(description="For each clearance, whether the pilot would take it")
    flight_numbers: list[int] = Field(description="Of each row's flight, or -1 if it has none")
    aircraft_rewards: list[float] = Field(description="The reward is their mean")
    time: int = Field(description="Seconds since the start")
    losses: int = Field(description="The pairs that have lost separation so far")
    missed: int = Field(description="The flights that have missed their exits so far")


class SectorState(EpisodeState):
    scenario: str | None = None
    max_steps: int | None = None
    clearances_by_number: list[str] = Field(default_factory=list, description="What each action says")
    parts: dict[str, tuple[int, int]] = Field(
        default_factory=dict, description="Where each value of a row starts and stops"
    )


class StreetState(EpisodeState):
    scenario: str | None = None
    network_seed: int | None = None
    max_steps: int | None = None
    junctions: list[str] = Field(default_factory=list)
    neighbours: list[list[int]] = Field(default_factory=list)
    parts: dict[str, tuple[int, int]] = Field(
        default_factory=dict, description="Where each part of a junction's vector starts and stops"
    )
