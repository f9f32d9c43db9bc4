"""Applying a user's hooks to one batch: the state that they are shown, and what they change in a frame."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np

from clearway.core.compile import Array
from clearway.core.config import Config
from clearway.core.frame import Frame
from clearway.core.hooks import Hooks, StateView
from clearway.core.layout import Layout


class HookedFrames:
    def __init__(self, hooks: Hooks, layout: Layout, terms: Sequence[str], masks: Array) -> None:
        """`masks` are the batch's own, which `allow` narrows in place."""
        self.hooks, self._layout, self._terms, self._masks = hooks, layout, terms, masks
        self.plain_masks = masks
        self.observation_shape: tuple[int, ...] | None = None
        """The shape of one episode's observation from `observe`, once that is known."""
        self._own_rewards: Array | None = None  # [episode, agent], if the hook last gave one for each
        self._told_of_team_reward = False

    def watch(self, config: Config, arrays: Mapping[str, Array], network: object) -> None:
        """Hooks see a copy of these arrays, because a read-only array can be made writeable again."""
        self._arrays, self._copies = arrays, {name: each.copy() for name, each in arrays.items()}
        self._state = StateView(config.model_copy(), self._copies.items(), network)

    def state(self) -> StateView:
        """The copy, brought up to date."""
        copy_arrays(self._arrays, self._copies)
        return self._state

    def apply(self, frame: Frame, stepped: Array | None) -> Frame:
        """`stepped` says which episodes have just taken a step, and is None after a reset."""
        mask_offset, narrows = self._layout.mask_offset, self.hooks.defines("allow")
        if narrows and mask_offset is None:  # this task's kernel writes no mask, so clear the last
            self._masks[...] = True
        state = self.state()
        if narrows:
            self.plain_masks = self._masks.copy()
            self._masks[...] = self._copies["mask"][...] = self.hooks.allow(state, self._masks)
            if mask_offset is not None:
                frame.observation[..., mask_offset:] = self._masks
        reward = frame.reward if stepped is None else self._reward(state, frame, stepped)
        if self._own_rewards is not None:  # also after a reset of some episodes, which the others sit out
            self._own_rewards[self._arrays["episodes"]["step"] == 0] = 0.0
            frame.details[:, self._layout.detail_columns()[self._layout.agent_rewards]] = self._own_rewards
        observation = self.hooks.observe(state, frame.observation, self.observation_shape)
        return frame._replace(observation=observation, reward=reward)

    def rewards_per_agent(self, reward: Array, own: Array) -> Array:
        if not self.hooks.defines("reward") or self._own_rewards is not None:
            return own
        agents = own.shape[1]
        if agents > 1 and not self._told_of_team_reward:
            self._told_of_team_reward = True
            logging.getLogger("clearway").warning(
                "reward() gives one number per episode, so all %d agents share it. For a reward each, "
                "return shape (episodes, %d), as state.%s has.",
                agents,
                agents,
                self._layout.agent_rewards,
            )
        return np.repeat(reward[:, None], agents, 1)

    def _reward(self, state: StateView, frame: Frame, stepped: Array) -> Array:
        terms = dict(zip(self._terms, frame.report["terms"].T, strict=True))
        reward = self.hooks.reward(state, terms, frame.reward, len(self._layout.agents))
        for_each_agent = reward.ndim == 2
        self._own_rewards = np.where(stepped[:, None], reward, 0.0) if for_each_agent else None
        return np.where(stepped, reward.mean(axis=1) if for_each_agent else reward, 0.0)


def copy_arrays(sources: Mapping[str, Array], targets: Mapping[str, Array]) -> None:
    for name, source in sources.items():
        if source.dtype.names and source.flags.c_contiguous:  # as bytes: NumPy copies records field by field
            targets[name].reshape(-1).view(np.uint8)[...] = source.reshape(-1).view(np.uint8)
        else:
            targets[name][...] = source
