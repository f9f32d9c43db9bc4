"""Proximal policy optimisation on the compiled batch, for every task."""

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
from clearway.train.options import TrainOptions

_VALUE_WEIGHT, _MAX_GRADIENT = 0.5, 1.0
_NEVER = -60.0  # a log-probability that no draw can reach


class Arena(NamedTuple):
    """A batch of episodes, and how the policy reads their observations."""

    batch: Batch
    features: Callable[[Array], Array]

    @property
    def rows(self) -> int:
        """One for each agent of each episode."""
        return self.batch.size * (len(self.batch.layout.agents) or 1)

    def inputs(self, observation: Array) -> tuple[Array, Array]:
        """The features and the mask."""
        return self.features(observation), self.batch.choices.combined_masks(self.batch.action_masks())

    def step(self, actions: Array) -> tuple[Array, tuple[Array, Array, Array]]:
        """The next observation, and the last three fields of a `Rollout`."""
        batch, layout = self.batch, self.batch.layout
        agents = len(layout.agents) or 1
        live = batch.running.repeat(agents) & np.tile(layout.acting, batch.size)
        frame = batch.step(batch.choices.of_combinations(actions), restart=True)
        rewards = frame.reward
        if layout.agents:
            own = frame.details[:, layout.detail_columns()[layout.agent_rewards]]
            rewards = batch.rewards_per_agent(rewards, own)
        return frame.observation, (rewards.astype(np.float32).ravel(), frame.terminated.repeat(agents), live)


class Rollout(NamedTuple):
    """[step, episode, ...]. Each row is what was seen, what was done and what came of it."""

    features: Tensor
    masks: Tensor
    actions: Tensor
    log_probabilities: Tensor
    values: Tensor
    unseen: Tensor
    """The part of each value that is not the critic's: see `PPO`."""
    rewards: Tensor
    terminated: Tensor
    live: Tensor
    """False in the row after an ending. That row holds the last observation, and only resets the episode."""


def advantages(rollout: Rollout, last_value: Tensor, gamma: float, gae_lambda: float) -> Tensor:
    """Generalised advantage estimates, which bootstrap through a truncation and not through a termination."""
    result = torch.zeros_like(rollout.values)
    next_value, ahead = last_value, torch.zeros_like(last_value)
    for step in reversed(range(len(result))):
        surprise = (
            rollout.rewards[step] + gamma * next_value * ~rollout.terminated[step] - rollout.values[step]
        )
        result[step] = ahead = (surprise + gamma * gae_lambda * ahead) * rollout.live[step]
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
        """`unseen` gives rewards that the critic cannot foresee. A value counts them as going on for ever."""
        self.policy, self.options, self.device = policy.to(device), options, device
        self._unseen = unseen
        self.optimiser = torch.optim.Adam(policy.parameters(), eps=1e-5, fused=True)
        self.entropy_weight = options.entropy
        self.reward_scale = 0.0  # set by the first rollout, so that values are near 1 whatever the task

    def iterate(self, arenas: Sequence[Arena], progress: float) -> dict[str, float]:
        """Collect a rollout and learn from it. `progress` is the share of the run that is done."""
        options = self.options
        rollout, last_value = self._collect(arenas)
        mean_reward = rollout.rewards[rollout.live].mean().item()
        if not self.reward_scale:
            spread = (rollout.rewards.std().item() or 1.0) * options.reward_growth
            self.reward_scale = spread / math.sqrt(1 - options.gamma**2) / 4
        rollout = rollout._replace(rewards=rollout.rewards / self.reward_scale)
        estimates = advantages(rollout, last_value, options.gamma, options.gae_lambda)
        self.optimiser.param_groups[0]["lr"] = options.learning_rate * (1 - progress)
        figures = self._update(rollout, estimates, [arena.rows for arena in arenas])
        if options.auto_entropy:
            target = options.target_entropy * 0.1**progress
            nudge = math.exp(0.1 * np.clip(1 - figures["entropy"] / target, -1, 1))
            self.entropy_weight = float(np.clip(self.entropy_weight * nudge, 1e-3, 0.1))
        return figures | {"reward": mean_reward, "entropy_weight": self.entropy_weight}

    @torch.no_grad()
    def _collect(self, arenas: Sequence[Arena]) -> tuple[Rollout, Tensor]:
        """Where an episode has several agents, each one's row is an episode of its own."""
        rows: list[tuple[Tensor, ...]] = []
        observations = [arena.batch.look().observation for arena in arenas]
        ends = np.cumsum([arena.rows for arena in arenas])

        def joined(per_arena: Iterable[tuple[Array, ...]]) -> list[Tensor]:
            return [to_device(np.concatenate(each), self.device) for each in zip(*per_arena, strict=True)]

        while True:
            features, mask = joined(map(Arena.inputs, arenas, observations))
            log_probabilities, value = self.policy(features, mask)
            unseen = torch.zeros_like(value)
            if self._unseen and self.reward_scale:
                (rewards,) = joined((self._unseen(arena.batch.state).ravel(),) for arena in arenas)
                unseen = rewards.float() / self.reward_scale / (1 - self.options.gamma)
                value = value + unseen
            if len(rows) == self.options.rollout:
                return Rollout(*map(torch.stack, zip(*rows, strict=True))), value
            action = sample(log_probabilities, torch.rand_like(value))
            steps = list(map(Arena.step, arenas, np.split(action.cpu().numpy(), ends[:-1])))
            observations = [observation for observation, _ in steps]
            taken = log_probabilities.gather(-1, action[..., None])[..., 0]
            rows.append(
                (features, mask, action, taken, value, unseen, *joined(outcome for _, outcome in steps))
            )

    def _update(self, rollout: Rollout, estimates: Tensor, sizes: list[int]) -> dict[str, float]:
        """`sizes` are the numbers of episodes from each arena."""
        options = self.options
        flat = Rollout(*(field.flatten(0, 1) for field in rollout))
        rows, targets = flat.live.nonzero()[:, 0], estimates.flatten(0, 1) + flat.values - flat.unseen
        estimates, value_weights = (
            each.flatten(0, 1) for each in standardised(estimates, rollout.live, sizes)
        )
        count = max(len(rows) // options.minibatch, 1)
        minibatches = [
            part
            for _ in range(options.epochs)
            for part in rows[torch.randperm(len(rows))].tensor_split(count)
        ]
        figures = []
        for part in minibatches:
            log_probabilities, values = self.policy(
                flat.features.index_select(0, part), flat.masks.index_select(0, part)
            )
            change = (
                log_probabilities.gather(-1, flat.actions[part][..., None])[..., 0]
                - flat.log_probabilities[part]
            )
            ratio, advantage = change.exp(), estimates[part]
            gain = torch.min(
                ratio * advantage, ratio.clamp(1 - options.clip, 1 + options.clip) * advantage
            ).mean()
            value_loss = ((values - targets[part]).square() * value_weights[part]).mean()
            entropy = -(_chances(log_probabilities) * log_probabilities.clamp(min=_NEVER)).sum(-1).mean()
            divergence = (ratio - 1 - change).mean()
            figures.append([value_loss.item(), entropy.item(), divergence.item()])
            if divergence > options.target_kl:
                break
            self.optimiser.zero_grad()
            (_VALUE_WEIGHT * value_loss - gain - self.entropy_weight * entropy).backward()
            torch.nn.utils.clip_grad_norm_(self.policy.parameters(), _MAX_GRADIENT, foreach=True)
            self.optimiser.step()
        return dict(zip(("value_loss", "entropy", "kl"), np.mean(figures, axis=0).tolist(), strict=True))


def standardised(estimates: Tensor, live: Tensor, sizes: list[int]) -> tuple[Tensor, Tensor]:
    """Advantages with a mean of 0 and a spread of 1 in each arena, and weights for the critic's errors.

    A jammed network's rewards dwarf a quiet one's, and would otherwise be all that is learned from.
    """
    parts, spreads = [], []
    for own, counted in zip(torch.split(estimates, sizes, 1), torch.split(live, sizes, 1), strict=True):
        spreads.append(own[counted].std(correction=0) + 1e-8)
        parts.append((own - own[counted].mean()) / spreads[-1])
    usual = torch.stack(spreads).median()
    weights = [
        (usual / spread).clamp(max=1).square().expand_as(part)
        for spread, part in zip(spreads, parts, strict=True)
    ]
    return torch.cat(parts, 1), torch.cat(weights, 1)


def sample(log_probabilities: Tensor, uniforms: Tensor) -> Tensor:
    """An action per row, from a draw on [0, 1) per row. One with no probability is never taken."""
    cumulative = _chances(log_probabilities).cumsum(-1)
    return (cumulative < (1 - uniforms[..., None]) * cumulative[..., -1:]).sum(-1)


def _chances(log_probabilities: Tensor) -> Tensor:
    return log_probabilities.clamp(min=_NEVER).exp()  # an exponential that underflows is slow
