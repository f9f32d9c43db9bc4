"""A network as a controller, and a run folder as a network."""

import math
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from clearway.core.agent import Controller, agent_draws
from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.core.config import Config
from clearway.core.errors import InputError, JobError
from clearway.core.hooks import Hooks, StateView
from clearway.core.policy import PlainPolicy, Policy, recipe_of, to_device
from clearway.core.task import Task
from clearway.train.checkpoint import HOOKS, Run, read_run, unpack
from clearway.train.devices import one_thread
from clearway.train.remembering import Remembering
from clearway.train.rollout import combined_masks, sample

_MOST_ACTIONS = 4096  # a rollout keeps a mask of them for every step


class PolicyAgent(Controller):
    """Greedy, or sampled with draws that depend on the episode's seed and step alone."""

    takes_hooks = False

    def __init__(self, policy: Policy, hooks: object, greedy: bool = True) -> None:
        self.policy, self.hooks, self.greedy = policy, hooks, greedy
        self.remarks: dict[str, Any] = {}

    def summarise(self, notes: Mapping[str, Array]) -> dict[str, Any]:
        return self.remarks

    def without_state(self) -> Controller:
        return Remembering(self, self.policy)

    @torch.no_grad()
    @one_thread()
    def act(self, batch: Batch, observation: Array) -> Array:
        device = next(self.policy.parameters()).device
        inputs = self.policy.features(observation), combined_masks(batch)
        log_probabilities, _ = self.policy(*(to_device(each, device) for each in inputs))
        if self.greedy:
            actions = self.policy.greedy(log_probabilities)
        else:
            actions = sample(log_probabilities, to_device(agent_draws(batch).ravel(), device))
        return batch.choices.of_combinations(actions.cpu().numpy())


def added_features(task: Task[Any], config: Config, own: Hooks | None) -> int:
    """How many features the user's `observe` gives each aircraft, if the task's network can take them."""
    units = recipe_of(task).units
    if not (units and own and own.defines("observe")) or own.defines("translate"):
        return 0
    shape = Batch(task, config, 1, hooks=own).observation_space.shape
    return shape[1] if len(shape) == 2 and shape[0] == units(config) else 0


def make_agent(task: Task[Any], config: Config, own: Hooks | None, run: Run) -> PolicyAgent:
    """An untrained agent, with the observation, actions and mask of the user's hooks or else the recipe's."""
    recipe, calls = run.recipe(task), dict(own.calls) if own else {}
    calls.pop("reward", None)
    if own and run.added_features:
        policy = recipe.policy(config, run.added_features)
        calls["observe"] = partial(_with_added_features, own)
    elif calls.keys() & {"observe", "translate"} or run.options.get("network") == "plain":
        policy = _plain_policy(Batch(task, config, 1, hooks=own))
    else:
        policy = recipe.policy(config)
        calls |= {"observe": recipe.observe} if recipe.observe else {}
    return PolicyAgent(policy, SimpleNamespace(**calls) if calls else None)


def _with_added_features(own: Hooks, state: StateView, observation: Array) -> Array:
    added = own.observe(state, observation, None)
    return np.concatenate([observation, added.reshape(len(added), -1)], axis=1)


def _plain_policy(batch: Batch) -> Policy:
    shape, agents = batch.observation_space.shape, len(batch.layout.agents)
    if agents and shape[0] != agents:
        raise InputError(f"to train, observe() must give each agent a row: (episodes, {agents}, ...)")
    if (actions := batch.choices.combinations) > _MOST_ACTIONS:
        raise InputError(f"action_space has {actions:,} combinations, and train takes {_MOST_ACTIONS:,}")
    return PlainPolicy(math.prod(shape) // (agents or 1), actions)


def own_hooks(folder: Path, run: Run, trust_code: bool) -> Hooks | None:
    if run.hooks and not trust_code:
        raise JobError(f"this run needs the code in {str(folder / HOOKS)!r}; read it, then add --trust-code")
    if run.hooks and not (folder / HOOKS).is_file():
        raise InputError(f"{str(folder / HOOKS)!r} is missing, and the run needs it")
    return Hooks(folder / HOOKS) if run.hooks else None


def load_weights(policy: Policy, tensors: Mapping[str, Tensor], folder: Path) -> None:
    weights = {
        name.removeprefix("policy."): each for name, each in tensors.items() if name.startswith("policy.")
    }
    weights = {name: policy.fitted(name, each) for name, each in weights.items()}
    if {name: each.shape for name, each in weights.items()} != {
        name: each.shape for name, each in policy.state_dict().items()
    }:
        raise InputError(
            f"the neural network in {str(folder)!r} does not fit the observation or actions of these "
            "settings; give those that it was trained with, which are in its run.json"
        )
    policy.load_state_dict(weights)


def load_run(task: Task[Any], config: Config, folder: Path, greedy: bool, trust_code: bool) -> PolicyAgent:
    run = read_run(task, folder)
    own = own_hooks(folder, run, trust_code)
    trained_with = task.configure(config.choosable(run.settings))
    overrides = config.choosable(dict(trained_with))
    with torch.random.fork_rng(devices=[]):  # making a network draws from the user's stream
        agent = make_agent(task, config.replace(overrides), own, run)
    agent.overrides = overrides
    if own and own.without_reward():
        agent.access = "state"
    load_weights(agent.policy, unpack(task, folder)[0], folder)
    agent.greedy = greedy
    notes = []
    if task.is_earlier(run):
        agent.remarks["trained_on"] = trained_on = task.rules_of(run)
        notes.append(f"It was trained on {trained_on}, and plays under the rules of {task.rules}.")
    if note := _other_decisions(run.settings, dict(config.replace(overrides))):
        notes.append(note)
    if notes:
        agent.remarks["note"] = " ".join(notes)
    return agent


def _other_decisions(trained: Mapping[str, Any], now: Mapping[str, Any]) -> str | None:
    """A note for a run that plays under another protocol, or decides more or less often, than in training."""
    before, after = trained.get("protocol"), now.get("protocol")
    if before != after:
        was, became = (f"the protocol {each}" if each else "no protocol" for each in (before, after))
        return f"It was trained under {was}, and plays here under {became}."
    before, after = trained.get("decision_interval"), now.get("decision_interval")
    if before and before != after and not now.get("each_second"):
        return f"It was trained to decide every {before} s, and decides here every {after} s."
    return None
