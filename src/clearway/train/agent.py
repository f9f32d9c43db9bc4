"""A network as a controller, and a run folder as a network."""

from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from clearway.core.agent import Controller, agent_draws
from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.core.config import Config
from clearway.core.errors import InputError
from clearway.core.hooks import Hooks
from clearway.core.policy import PlainPolicy, Policy, Recipe, to_device
from clearway.core.task import Task
from clearway.train.checkpoint import HOOKS, Run, read_run, unpack
from clearway.train.ppo import sample


class PolicyAgent(Controller):
    """Greedy, or sampled with draws that depend on the episode's seed and step alone."""

    takes_hooks = False

    def __init__(self, policy: Policy, hooks: object, greedy: bool = True) -> None:
        self.policy, self.hooks, self.greedy = policy, hooks, greedy

    @torch.no_grad()
    def act(self, batch: Batch, observation: Array) -> Array:
        device = next(self.policy.parameters()).device
        features, mask = (
            to_device(self.policy.features(observation), device),
            to_device(batch.action_masks(), device),
        )
        log_probabilities, _ = self.policy(features, mask)
        if self.greedy:
            return self.policy.greedy(log_probabilities).cpu().numpy()
        return sample(log_probabilities, to_device(agent_draws(batch), device)).cpu().numpy()


def recipe_of(task: Task[Any]) -> Recipe:
    recipe: Recipe = resolve_name(task.recipe)
    return recipe


def make_agent(task: Task[Any], config: Config, own: Hooks | None) -> PolicyAgent:
    """An untrained agent, with the observation and mask of the user's hooks or else the recipe's."""
    recipe, calls = recipe_of(task), dict(own.calls) if own else {}
    calls.pop("reward", None)
    if "observe" in calls:
        batch = Batch(task, config, 1, hooks=own)
        policy: Policy = PlainPolicy(int(np.prod(batch.observation_space.shape)), int(batch.action_space.n))
    else:
        policy = recipe.policy(config)
        calls |= {"observe": recipe.observe} if recipe.observe else {}
    return PolicyAgent(policy, SimpleNamespace(**calls) if calls else None)


def own_hooks(folder: Path, run: Run, trust_code: bool) -> Hooks | None:
    if run.hooks and not trust_code:
        raise InputError(
            f"this run needs the code in {str(folder / HOOKS)!r}; read it, then add --trust-code"
        )
    return Hooks(folder / HOOKS) if run.hooks else None


def load_weights(policy: Policy, tensors: Mapping[str, Tensor], folder: Path) -> None:
    weights = {
        name.removeprefix("policy."): each for name, each in tensors.items() if name.startswith("policy.")
    }
    if {name: each.shape for name, each in weights.items()} != {
        name: each.shape for name, each in policy.state_dict().items()
    }:
        raise InputError(
            f"the network in {str(folder)!r} does not fit these settings; use those in its run.json"
        )
    policy.load_state_dict(weights)


def load_run(task: Task[Any], config: Config, folder: Path, greedy: bool, trust_code: bool) -> PolicyAgent:
    with torch.random.fork_rng(devices=[]):  # making a network draws from the user's stream
        agent = make_agent(task, config, own_hooks(folder, read_run(task, folder), trust_code))
    load_weights(agent.policy, unpack(task, folder)[0], folder)
    agent.greedy = greedy
    return agent
