"""Proximal policy optimisation on the compiled batch, for every task."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from clearway.core.compile import Array
from clearway.core.hooks import StateView
from clearway.core.policy import Policy
from clearway.train.options import TrainOptions
from clearway.train.rollout import Arena, Collector, Rollout, entropies
from clearway.train.shards import Shards

_VALUE_WEIGHT, _MAX_GRADIENT = 0.5, 1.0
_SCALED_SPREAD = 4  # the standard deviation of returns, once rewards are scaled
# Under `auto_entropy`:
_LAST_ENTROPY_SHARE = 0.1  # the target at the end of a run, as a share of the first
_MOST_NUDGE = 0.1  # to the logarithm of the entropy's weight, in one update
_ENTROPY_WEIGHTS = 1e-3, 0.1  # the least and the most


class _TrainingData(NamedTuple):
    """What an update learns from, with a row for each step of each episode."""

    steps: Rollout
    advantages: Tensor
    targets: Tensor
    """Of the critic."""
    value_weights: Tensor


def advantages(rollout: Rollout, last_value: Tensor, gamma: float, gae_lambda: float) -> Tensor:
    """Generalised advantage estimates, which bootstrap through a truncation and not through a termination."""
    result = torch.zeros_like(rollout.values)
    next_value, gae = last_value, torch.zeros_like(last_value)
    for step in reversed(range(len(result))):
        td_error = (
            rollout.rewards[step] + gamma * next_value * ~rollout.terminated[step] - rollout.values[step]
        )
        result[step] = gae = (td_error + gamma * gae_lambda * gae) * rollout.live[step]
        next_value = rollout.values[step]
    return result


class PPO:
    def __init__(
        self,
        policy: Policy,
        options: TrainOptions,
        device: torch.device,
        unseen: Callable[[StateView], Array] | None = None,
    ) -> None:
        """`unseen` is as in `Recipe`. If that part of the reward lasts, it is worth unseen / (1 - gamma),
        which the critic is told.
        """
        self.policy, self.options, self.device = policy.to(device), options, device
        self._shards = Shards(options.shards, min(options.shards, options.cores))
        self._collector = Collector(self.policy, options.rollout, device, self._shards)
        self._unseen = unseen
        self.optimiser = torch.optim.Adam(policy.parameters(), eps=1e-5, fused=True)
        self.entropy_weight = options.entropy
        self.reward_scale = 0.0  # set by the first rollout, so that values are alike whatever the task

    def iterate(self, arenas: Sequence[Arena], progress: float) -> dict[str, float]:
        """Collect a rollout and learn from it. `progress` is the share of the run that is done."""
        options = self.options
        unseen_value = self._unseen_value if self._unseen and self.reward_scale else None
        rollout, last_value = self._collector.collect(arenas, unseen_value)
        mean_reward = rollout.rewards[rollout.live].mean().item()
        if not self.reward_scale:
            spread = (rollout.rewards.std().item() or 1.0) * options.reward_growth
            spread_of_returns = spread / math.sqrt(1 - options.gamma**2)  # if rewards were independent
            self.reward_scale = spread_of_returns / _SCALED_SPREAD
        rollout = rollout._replace(rewards=rollout.rewards / self.reward_scale)
        estimates = advantages(rollout, last_value, options.gamma, options.gae_lambda)
        self.optimiser.param_groups[0]["lr"] = options.learning_rate * (1 - progress)
        figures = self._update(rollout, estimates, _groups(arenas))
        if options.auto_entropy:
            target = options.target_entropy * _LAST_ENTROPY_SHARE**progress
            nudge = math.exp(_MOST_NUDGE * np.clip(1 - figures["entropy"] / target, -1, 1))
            self.entropy_weight = float(np.clip(self.entropy_weight * nudge, *_ENTROPY_WEIGHTS))
        return figures | {"reward": mean_reward, "entropy_weight": self.entropy_weight}

    def _unseen_value(self, state: StateView) -> Array:
        assert self._unseen
        return self._unseen(state).astype(np.float32) / self.reward_scale / (1 - self.options.gamma)

    def _update(self, rollout: Rollout, estimates: Tensor, groups: Tensor) -> dict[str, float]:
        options = self.options
        flat = Rollout(*(field.flatten(0, 1) for field in rollout))
        rows, targets = flat.live.nonzero()[:, 0], estimates.flatten(0, 1) + flat.values
        estimates, value_weights = (
            each.flatten(0, 1) for each in standardised(estimates, rollout.live, groups.to(self.device))
        )
        data = _TrainingData(flat, estimates, targets, value_weights)
        has_gradient = self.policy.attends(flat.features)
        if options.forced_share < 1:
            had_a_choice = flat.log_probabilities < 0
            is_sampled = torch.rand_like(flat.values) < options.forced_share
            has_gradient &= had_a_choice | is_sampled
        count = max(len(rows) // options.minibatch, 1)
        minibatches = [
            part
            for _ in range(options.epochs)
            for part in rows[torch.randperm(len(rows))].tensor_split(count)
        ]
        figures = []
        for minibatch in minibatches:
            shards = minibatch[has_gradient[minibatch]].tensor_split(self._shards.count)
            gradients, metrics = zip(
                *self._shards.map(partial(self._gradients, data, len(minibatch)), shards), strict=True
            )
            value_loss, entropy, divergence = torch.stack(metrics).sum(0).tolist()
            figures.append([value_loss, entropy, divergence])
            if divergence > options.target_kl:
                break
            for parameter, *parts in zip(self.policy.parameters(), *gradients, strict=True):
                parameter.grad = reduce(torch.add, parts)
            torch.nn.utils.clip_grad_norm_(self.policy.parameters(), _MAX_GRADIENT, foreach=True)
            self.optimiser.step()
        return dict(zip(("value_loss", "entropy", "kl"), np.mean(figures, axis=0).tolist(), strict=True))

    def _gradients(self, data: _TrainingData, size: int, rows: Tensor) -> tuple[Sequence[Tensor], Tensor]:
        """These rows' share in a minibatch of `size`: of its gradients, and of its three figures."""
        steps, clip = data.steps, self.options.clip
        log_probabilities, values = self.policy.with_unseen(
            *(each.index_select(0, rows) for each in (steps.features, steps.masks, steps.unseen))
        )
        taken = log_probabilities.gather(-1, steps.actions[rows][..., None])[..., 0]
        log_ratio = taken - steps.log_probabilities[rows]
        ratio, advantage = log_ratio.exp(), data.advantages[rows]
        surrogate = torch.min(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage).sum() / size
        value_loss = ((values - data.targets[rows]).square() * data.value_weights[rows]).sum() / size
        entropy = entropies(log_probabilities).sum() / size
        divergence = (ratio - 1 - log_ratio).sum() / size
        loss = _VALUE_WEIGHT * value_loss - surrogate - self.entropy_weight * entropy
        gradients = torch.autograd.grad(loss, list(self.policy.parameters()))
        return gradients, torch.stack([value_loss, entropy, divergence]).detach()


def _groups(arenas: Sequence[Arena]) -> Tensor:
    """For each row of a rollout, a number that it shares with that agent in its arena's other episodes."""
    numbers, first = [], 0
    for arena in arenas:
        is_anyones = bool(arena.batch.layout.occupied)  # where agents come and go, all rows are alike
        agents = 1 if is_anyones else arena.rows // arena.batch.size
        numbers.append(first + torch.arange(arena.rows) % agents)
        first += agents
    return torch.cat(numbers)


def standardised(estimates: Tensor, live: Tensor, groups: Tensor) -> tuple[Tensor, Tensor]:
    """Advantages with a mean of 0 and a spread of 1 in each group, and weights for the critic's errors.

    A jammed junction's rewards dwarf a quiet one's, and would otherwise be all that is learned from.
    """
    result, spreads = torch.zeros_like(estimates), {}
    for group in sorted(set(groups[live.any(0)].tolist())):
        own, counted = estimates[:, groups == group], live[:, groups == group]
        spreads[group] = own[counted].std(correction=0) + 1e-8
        result[:, groups == group] = (own - own[counted].mean()) / spreads[group]
    usual, weights = torch.stack([*spreads.values()]).median(), torch.ones_like(estimates)
    for group, spread in spreads.items():
        weights[:, groups == group] = (usual / spread).clamp(max=1).square()
    return result, weights
