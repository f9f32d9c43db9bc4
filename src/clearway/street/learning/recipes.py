"""How `street` is trained."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from clearway.core.compile import Array
from clearway.core.errors import InputError
from clearway.core.hooks import StateView
from clearway.core.policy import Recipe
from clearway.formats.generated.signals import MOST_PAIRS, MOST_STAGES
from clearway.roads.settings import MAX_SECONDS
from clearway.street.config import StreetConfig
from clearway.street.learning.colight import AdvancedCoLight, queue_length
from clearway.street.learning.first_policy import FirstPolicy
from clearway.street.learning.mplight import MPLight, junction_pressure
from clearway.street.learning.policy import StreetPolicy

_BUSY = 24.0  # vehicles that stand at a junction. Beyond that, each counts for ever less in training
_BUSIER = 50.0  # the same, where advantages are scaled junction by junction
_TRAINING_NETWORKS = 2**31  # the network seeds from here up are for training
_STEP = 2  # s, in training
_YELLOWS = None, None, None, 2, 3  # s, or the network's own
_VISIT = 1500  # s that an episode lasts on one of many networks, so that a run meets more of them
# For steps of 10 or 15 s. Four other choices did no better on validation seeds of Hangzhou.
_IN_LONG_STEPS = {
    "steps": 10_000_000,
    "n_envs": 512,
    "rollout": 40,
    "epochs": 2,
    "minibatch": 1024,
    "forced_share": 1.0,
    "learning_rate": 0.002,
    "gamma": 0.9,
    "gae_lambda": 0.7,
    "target_entropy": 0.4,
    "reward_growth": 2,
    "checkpoint_every": 60,
}


def softened_losses(
    state: StateView, terms: Mapping[str, Array], progress: float, busy: float = _BUSY
) -> Array:
    """Each junction's own reward, growing only as a logarithm once it is large.

    A jam reaches far beyond the detectors, so its size is mostly noise to the policy. The constant centres
    the reward, and changes no choice, as no episode ends early for its sake.
    """
    return _softened(state, -state.junction_rewards, busy)


def losses_beyond_the_detectors(state: StateView) -> Array:
    """The part of `softened_losses` that the vehicles in sight cannot account for, even if all stand."""
    losses = -state.junction_rewards
    in_sight = (state.stopped + state.moving).reshape(*losses.shape, -1).sum(axis=-1)
    seen = np.minimum(losses, in_sight * state.settings.step_seconds)
    unseen: Array = _softened(state, losses) - _softened(state, seen)
    return unseen


def losses_out_of_sight(state: StateView) -> Array:
    """The part of `softened_losses` that the vehicles in sight do not account for, at their speeds."""
    losses = -state.junction_rewards
    slowness = (state.stopped + state.moving - state.pace).reshape(*losses.shape, -1).sum(axis=-1)
    seen = np.minimum(losses, slowness * state.settings.step_seconds)
    unseen: Array = _softened(state, losses, _BUSIER) - _softened(state, seen, _BUSIER)
    return unseen


def _softened(state: StateView, losses: Array, vehicles: float = _BUSY) -> Array:
    busy = vehicles * state.settings.step_seconds
    reward: Array = busy * (0.4 - np.log1p(np.maximum(losses, 0) / busy))
    return reward


def _another_network(config: StreetConfig, seed: int, number: int) -> StreetConfig:
    """They are padded to one number of phases, so that their steps fit in one minibatch."""
    if not config.scenario:
        raise InputError("--networks draws them from the generator, so it needs a --scenario, such as varied")
    lanes, exits, phases = config.widths
    drawn = int(np.random.default_rng([seed, config.network_seed, number]).integers(_TRAINING_NETWORKS))
    widths = lanes, exits, max(phases, MOST_STAGES)
    return config.replace({"network_seed": _TRAINING_NETWORKS + drawn, "widths": widths})


def _another_visit(config: StreetConfig, seed: int, number: int) -> StreetConfig:
    """Two in three offer only their stages, and some have short yellows, as SUMO's programs do."""
    other = _another_network(config, seed, number)
    lanes, exits, phases = other.widths
    changes = {
        "widths": (lanes, exits, max(phases, MOST_PAIRS)),
        "phase_pairs": config.phase_pairs and other.network_seed % 3 == 0,
        "yellow": config.yellow or _YELLOWS[other.network_seed % len(_YELLOWS)],
        "max_steps": config.max_steps or _VISIT // config.decision_interval,
    }
    return other.replace(changes)


def _randomised(config: StreetConfig) -> StreetConfig:
    return config.replace({"randomise": True})


def _in_longer_steps(config: StreetConfig) -> StreetConfig:
    """A choice then matters more, against the noise of the traffic. The agent still plays each second."""
    if config.protocol:
        return _randomised(config)
    steps = config.max_steps and min(
        math.ceil(config.max_steps * config.decision_interval / _STEP), MAX_SECONDS
    )
    return _randomised(config).replace({"each_second": False, "decision_interval": _STEP, "max_steps": steps})


def _allows_each_second(settings: Mapping[str, Any]) -> bool:
    """Whether a user's settings leave the steps and the observation to the recipe."""
    each_second = settings.get("each_second", "decision_interval" not in settings)
    return bool((each_second or settings.get("protocol")) and settings.get("approaches", True))


def _for_a_protocol(settings: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    if not settings.get("protocol"):
        return {}
    return {"chosen": {"each_second": False, "phase_pairs": False}, "options": _IN_LONG_STEPS}


_FIRST = Recipe(
    FirstPolicy,
    {
        "steps": 6_000_000,
        "n_envs": 960,
        "rollout": 16,
        "epochs": 2,
        "minibatch": 2048,
        "gamma": 0.96,
        "gae_lambda": 0.8,
        "target_entropy": 0.35,
        "reward_growth": 10,  # the streets start empty
    },
    reward=softened_losses,
    unseen=losses_beyond_the_detectors,
    for_training=_randomised,
    vary=_another_network,
    validation_seeds=2,
)
_PUBLISHED = Recipe(
    MPLight,
    _IN_LONG_STEPS,
    for_training=_randomised,
    chosen={"whole_lanes": True},
    unread=("durations", "cells"),
    validation_seeds=2,
    validations=10,
)
RECIPE = replace(
    _FIRST,
    policy=StreetPolicy,
    options={
        "steps": 5_000_000,
        "n_envs": 1280,
        "rollout": 40,
        "epochs": 2,
        "minibatch": 2560,
        "forced_share": 0.3,
        "learning_rate": 0.002,
        "gamma": 0.992,
        "gae_lambda": 0.9,
        "entropy": 0.02,
        "target_entropy": 0.12,
        "reward_growth": 4,
        "checkpoint_every": 60,
    },
    earlier=(_FIRST,),
    chosen={"each_second": True, "phase_pairs": True, "approaches": True},
    suits=_allows_each_second,
    retuned=_for_a_protocol,
    unread=("durations", "whole_lanes", "cells"),
    others={
        "mplight": replace(_PUBLISHED, reward=junction_pressure),
        "advanced-colight": replace(_PUBLISHED, policy=AdvancedCoLight, reward=queue_length),
    },
    vary=_another_visit,
    validations=5,
    for_training=_in_longer_steps,
    reward=partial(softened_losses, busy=_BUSIER),
    unseen=losses_out_of_sight,
)
