"""An agent runs the signals of a SUMO that the user steps, through our detectors and safety layer."""

from typing import Any

import numpy as np

from clearway.core.agent import Agent
from clearway.core.batch import Batch
from clearway.core.errors import InputError
from clearway.core.seeds import check_seed
from clearway.roads.sumo.session import SessionWiring
from clearway.street.config import StreetConfig
from clearway.street.model import model_of
from clearway.street.own_control import runs_in_sumo
from clearway.street.sumo_engine import (
    WiredStreet,
    observe_row,
    set_row_lights,
    start_row,
    take_row_requests,
)
from clearway.street.task import STREET

_INSTANT = 1e-4  # s. SUMO's clock counts milliseconds


class TraciSignals(WiredStreet):
    """Call `update()` before each `simulationStep()`.

    `connection` is `traci`, `libsumo` or a labelled connection, once it has been started. The settings are
    `agent.settings`, or the keywords if it has none, and their `sumo` names the session's files. `seed`
    draws the connected and the emergency vehicles, if the settings ask for any.
    """

    traffic: SessionWiring

    def __init__(self, connection: Any, agent: Agent, *, seed: int = 0, **settings: Any) -> None:
        config = _config_for(agent, settings)
        model = model_of(config)
        if runs_in_sumo(config, model.network):
            raise InputError(f"SUMO runs control={config.control} itself, from its own files; name an agent")
        super().__init__(model, config, 0)
        self._sumo, self._agent, self._seed = connection, agent, check_seed(seed)
        self._step_length = _step_length(connection)
        self.traffic = SessionWiring(
            connection, model.network, model.roads, self._groups, self._left_alone, self._presence_only
        )
        self._batch = Batch(STREET, config, 1)  # for its arrays; its own engine is never run
        self._use(self._batch.world)
        self._origin: float | None = None  # SUMO's clock at our time 0
        self._now = 0  # the next second whose lights are to be set

    def update(self) -> None:
        """Read the detectors, ask the agent and set the lights, whichever of them is due."""
        clock = self._sumo.simulation.getTime()
        if self._origin is None:
            self._take_over(clock)
        if self._origin is None or clock < self._origin + self._now - _INSTANT:
            return
        if clock > self._origin + self._now + self._step_length - _INSTANT:
            raise InputError(
                f"the lights were due at {self._origin + self._now:g} s, and the session is at {clock:g} s; "
                "call update() before every step, or a yellow could be cut short"
            )
        self._begin_second(self._now)
        self._now += 1

    def _take_over(self, clock: float) -> None:
        """Start our clock, unless the session is still in the empty hours before the first trip."""
        assert self._network.sumo
        begin = self._network.sumo.begin
        if clock < begin - _INSTANT:
            return
        is_late = clock > begin + self._step_length - _INSTANT
        if is_late and (self._sumo.vehicle.getIDCount() or any(self._left_alone)):
            # The first lights follow no yellow, and we keep time for the signals that run themselves.
            raise InputError(
                f"{self._network.title} begins at {begin:g} s, and the session is at {clock:g} s; "
                "call update() from its first step"
            )
        self._origin = clock if is_late else begin
        self._batch.episodes["seed"] = self._seed
        start_row(self._world, 0, self._batch.episodes)
        self.traffic.wire(self._seed, self._rules, unroutable=frozenset(), times_approaches=False)
        if hasattr(self._agent, "reset"):
            self._agent.reset()

    def _begin_second(self, now: int) -> None:
        """The order of `play_seconds`, from the end of one second's traffic to the start of the next's."""
        if now and now % self._rules.reading_interval == 0:
            room = len(self._street.traffic.vehicles)
            if self._read(now) > room:
                raise InputError(
                    f"the session has more than the {room} vehicles that {self._network.title} can have at "
                    "once; give all of its demand as routes= or demand_scale="
                )
        if now == self._step_ends:
            self._decide(now)
            self._step_ends += self._rules.interval
        set_row_lights(self._world, 0, now)
        self.traffic.show(self._lights, self._street.traffic, now, counts_queues=False)
        self.traffic.send_lights()

    def _decide(self, now: int) -> None:
        batch, masks = self._batch, self._batch.arrays["mask"][0]
        batch.episodes["time"], batch.episodes["step"] = now, now // self._rules.interval
        observation = np.empty(batch.layout.observation_space.shape, np.float32)
        observe_row(self._world, 0, batch.episodes, observation, masks, np.empty(len(masks)))
        answer = self._agent.predict(observation, deterministic=True)
        if not isinstance(answer, tuple) or len(answer) != 2 or np.size(answer[0]) != len(masks):
            raise InputError(
                f"predict() must return (action, state), with a phase for each of {len(masks)} signals"
            )
        actions = batch.check_actions(np.reshape(answer[0], (1, -1)))
        take_row_requests(self._world, 0, actions[0], masks, now)


def _config_for(agent: Agent, settings: dict[str, Any]) -> StreetConfig:
    if not isinstance(agent, Agent):
        raise InputError(f"an agent is an object with predict(), as from clearway.load_agent, not {agent!r}")
    if getattr(agent, "id", STREET.id) != STREET.id:
        raise InputError(f"the agent is not one for {STREET.name}")
    if settings and hasattr(agent, "settings"):
        raise InputError(f"the agent has settings of its own; give {', '.join(settings)} when you load it")
    config = STREET.configure({**getattr(agent, "settings", settings), "engine": "sumo", "randomise": False})
    if not config.sumo:
        raise InputError("name the session's files in the agent's settings, as in sumo='town.sumocfg'")
    if config.incidents:
        raise InputError("we block no lane of your own session; load the agent with incidents=0")
    return config


def _step_length(connection: Any) -> float:
    try:
        step_length: float = connection.simulation.getDeltaT()
    except Exception as error:  # traci and libsumo have errors of their own
        raise InputError(f"the connection must be to a SUMO that has been started: {error}") from None
    if step_length > 1 + _INSTANT:
        raise InputError(
            f"the lights change on whole seconds, so a step can be 1 s at most, not {step_length:g}"
        )
    return step_length
