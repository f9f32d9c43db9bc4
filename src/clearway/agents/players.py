"""Two ways to give a controller the batch that it expects, when a user's loop steps the episodes."""

import numpy as np

from clearway.agents.single import SingleAgent
from clearway.core.agent import Controller
from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.core.errors import InputError


class _ObservedBatch(Batch):
    """It is never stepped. It has the shapes of some episodes, and the masks in their observations."""

    def action_masks(self) -> Array:
        if self.layout.mask_columns is None:
            return np.ones(self.choices.mask_shape, bool)
        return self.plain_observation[..., self.layout.mask_columns] > 0


class FromObservations:
    """Plays a controller that reads no state."""

    def __init__(self, agent: SingleAgent, controller: Controller) -> None:
        self._agent, self._controller = agent, controller
        self._batch: Batch | None = None
        self._has_started = False

    def reset(self) -> None:
        self._has_started = False

    def act(self, observation: Array) -> Array:
        if self._batch is None or self._batch.size != len(observation):
            self._batch = _ObservedBatch(self._agent.task, self._agent.config, len(observation))
            self._has_started = False
        self._batch.plain_observation = observation
        if not self._has_started:
            self._controller.start(self._batch)
            self._has_started = True
        return self._batch.check_actions(self._controller.act(self._batch, observation))


class FromEnvironment:
    """Plays a controller on the state of an environment's episodes, through the controller's own hooks."""

    def __init__(self, agent: SingleAgent, episodes: Batch) -> None:
        self._controller, self._episodes = agent.controller, episodes
        self._batch = episodes
        if agent.controller.hooks:
            self._batch = Batch(agent.task, agent.config, episodes.size, hooks=agent.controller.hooks)
            self._batch.close()  # it only mirrors, so it needs no SUMO of its own
        self._seeds: Array | None = None  # of the episodes that the controller was started on

    def reset(self) -> None:
        self._seeds = None

    def act(self, observation: Array) -> Array:
        episodes, batch = self._episodes, self._batch
        episodes.require_reset()
        if not np.array_equal(observation, episodes.plain_observation):
            raise InputError("this agent reads the state of its env, so give it that env's last observation")
        if batch is not episodes:
            episodes.copy_to(batch)
            state = {**episodes.arrays, **episodes.task.more_state(episodes.config, episodes.arrays)}
            observation = batch.mirror(state, observation)
        self._start_new_episodes()
        return batch.check_actions(self._controller.act(batch, observation))

    def _start_new_episodes(self) -> None:
        state = self._episodes.state
        if not state.step.any():
            self._controller.start(self._batch)
            self._seeds = state.seed.copy()
        prepares = type(self._controller).start is not Controller.start
        if prepares and (self._seeds is None or (self._seeds != state.seed).any()):
            raise InputError(
                "this agent must see its episodes from their first step, and all start together; "
                "reset the whole env"
            )
