"""Playing a policy for some steps, and keeping what it saw and did."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.core.hooks import StateView
from clearway.core.policy import Policy, to_device
from clearway.train.shards import Shards

_Unseen = Callable[[StateView], Array] | None
_NEVER = -60.0  # a log-probability that no draw can reach


class Transition(NamedTuple):
    """What one step of an arena leads to. The last three are as in `Rollout`."""

    observation: Array
    rewards: Array
    terminated: Array
    live: Array


class Arena(NamedTuple):
    """A batch of episodes, and how the policy reads their observations."""

    batch: Batch
    features: Callable[[Array], Array]

    @property
    def rows(self) -> int:
        """One for each agent of each episode."""
        return self.batch.size * (len(self.batch.layout.agents) or 1)

    def step(self, actions: Array) -> Transition:
        batch, layout = self.batch, self.batch.layout
        agents = len(layout.agents) or 1
        live = batch.running.repeat(agents) & np.tile(layout.acting, batch.size)
        was_there = batch.occupied().ravel()
        frame = batch.step(batch.choices.of_combinations(actions), restart=True)
        rewards, terminated = frame.reward, frame.terminated.repeat(agents) | ~batch.occupied().ravel()
        if layout.agents:
            own = frame.details[:, layout.detail_columns()[layout.agent_rewards]]
            rewards = batch.rewards_per_agent(rewards, own)
        return Transition(frame.observation, rewards.astype(np.float32).ravel(), terminated, live & was_there)


class Rollout(NamedTuple):
    """[step, episode, ...]. Each row is what was seen, what was done and what came of it."""

    features: Tensor
    masks: Tensor
    actions: Tensor
    log_probabilities: Tensor
    values: Tensor
    unseen: Tensor
    """What the critic is told: see `PPO`."""
    rewards: Tensor
    terminated: Tensor
    live: Tensor
    """False in the row after an ending. That row holds the last observation, and only resets the episode.
    It is false too while a row has no agent."""


class _View(NamedTuple):
    """What some of an arena's episodes show."""

    features: Callable[[Array], Array]
    observations: Array
    masks: Array
    unseen: Array


class Collector:
    """Where an episode has several agents, each one's row is an episode of its own."""

    def __init__(self, policy: Policy, steps: int, device: torch.device, shards: Shards) -> None:
        self._policy, self._steps, self._device, self._shards = policy, steps, device, shards
        self._kept: list[Tensor] = []  # the fields of the rollout

    def collect(self, arenas: Sequence[Arena], unseen_value: _Unseen) -> tuple[Rollout, Tensor]:
        """A rollout, which the next one overwrites, and the values of the states that it ends in."""
        observations = [arena.batch.look().observation for arena in arenas]
        ends = np.cumsum([arena.rows for arena in arenas])
        for step in range(self._steps + 1):
            views = self._shared_out(arenas, observations, unseen_value)
            evaluated = zip(*self._shards.map(self._evaluate, views), strict=True)
            features, mask, unseen, log_probabilities, value = map(_joined, evaluated)
            if step == self._steps:
                break
            action = sample(log_probabilities, torch.rand_like(value))
            results = self._shards.map(Arena.step, arenas, np.split(action.cpu().numpy(), ends[:-1]))
            observations = [each.observation for each in results]
            row = Rollout(
                features=features,
                masks=mask,
                actions=action,
                log_probabilities=log_probabilities.gather(-1, action[..., None])[..., 0],
                values=value,
                unseen=unseen,
                rewards=self._tensor(each.rewards for each in results),
                terminated=self._tensor(each.terminated for each in results),
                live=self._tensor(each.live for each in results),
            )
            self._keep(step, row)
        return Rollout(*self._kept), value

    def _shared_out(
        self, arenas: Sequence[Arena], observations: Sequence[Array], unseen_value: _Unseen
    ) -> list[list[_View]]:
        """The episodes of each shard.

        Arenas are cut into as few pieces as can be shared out evenly. A shard takes consecutive pieces, so
        that joining the shards' results gives the rows in the arenas' order.
        """
        shards = self._shards.count
        count, views = min(shards // math.gcd(shards, len(arenas)), *map(len, observations)), []
        for arena, seen in zip(arenas, observations, strict=True):
            masks = combined_masks(arena.batch).reshape(len(seen), -1, arena.batch.choices.combinations)
            unseen = (
                unseen_value(arena.batch.state) if unseen_value else np.zeros(masks.shape[:2], np.float32)
            )
            pieces = (np.array_split(each, count) for each in (seen, masks, unseen))
            views += [_View(arena.features, *parts) for parts in zip(*pieces, strict=True)]
        each = math.ceil(len(views) / shards)
        return [views[k : k + each] for k in range(0, len(views), each)]

    @torch.inference_mode()
    def _evaluate(self, views: Sequence[_View]) -> tuple[Tensor, ...]:
        """What the policy is given, and its log-probabilities and values for them."""
        features = self._tensor(view.features(view.observations) for view in views)
        mask = self._tensor(view.masks.reshape(-1, view.masks.shape[-1]) for view in views)
        unseen = self._tensor(view.unseen.ravel() for view in views)
        return features, mask, unseen, *self._policy.with_unseen(features, mask, unseen)

    def _tensor(self, arrays: Iterable[Array]) -> Tensor:
        return _joined([to_device(each, self._device) for each in arrays])

    def _keep(self, step: int, row: Sequence[Tensor]) -> None:
        """One rollout is written over the last, because the system is slow to hand out fresh memory."""
        if [each.shape[1:] for each in self._kept] != [each.shape for each in row]:
            self._kept = [each.new_empty((self._steps, *each.shape)) for each in row]
        for kept, each in zip(self._kept, row, strict=True):
            kept[step] = each


def _joined(parts: Sequence[Tensor]) -> Tensor:
    return torch.cat(list(parts)) if len(parts) > 1 else parts[0]


def combined_masks(batch: Batch) -> Array:
    """A row for each agent of each episode, with an entry for each of the policy's actions."""
    return batch.choices.combined_masks(batch.action_masks())


def sample(log_probabilities: Tensor, uniforms: Tensor) -> Tensor:
    """An action per row, from a draw on [0, 1) per row. One with no probability is never taken."""
    cumulative = _chances(log_probabilities).cumsum(-1)
    return (cumulative < (1 - uniforms[..., None]) * cumulative[..., -1:]).sum(-1)


def entropies(log_probabilities: Tensor) -> Tensor:
    return -(_chances(log_probabilities) * log_probabilities.clamp(min=_NEVER)).sum(-1)


def _chances(log_probabilities: Tensor) -> Tensor:
    return log_probabilities.clamp(min=_NEVER).exp()  # an exponential that underflows is slow
