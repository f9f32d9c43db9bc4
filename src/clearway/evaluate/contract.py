"""The contract that every task keeps, as a check that users can run on their own variant."""

import copy
import warnings
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils.env_checker import check_env, data_equivalence

from clearway.adapters.env import TaskEnv
from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.core.errors import InputError, whole_number

Env = gym.Env[Any, Any]
Trace = list[tuple[Any, ...]]  # the result of the reset, then of each step


class ContractError(AssertionError):
    """An environment broke the contract. The message names the clause."""


def check_contract(env: Env, episodes: int = 5) -> None:
    """Raise `ContractError` unless `env`, with any hooks and wrappers, behaves as a Clearway task must.

    The clauses are spaces, seeding, determinism, horizon, mask and info. It resets and steps `env`.
    """
    if not isinstance(env.unwrapped, TaskEnv):
        raise InputError(f"expected a single Clearway environment, as from gym.make, not {env!r}")
    batch = env.unwrapped.batch
    for seed in range(whole_number("episodes", episodes, 1, 10_000)):
        actions, trace = _explore(env, batch, seed)
        for step, (first, second) in enumerate(zip(trace, _replay(env, seed, actions), strict=False)):
            same = _same(_own_part(batch, first), _own_part(batch, second))
            _require(same, "determinism", f"seed {seed} gave another result at step {step} when replayed")
    observation, info = env.reset()
    replayed, _ = env.reset(seed=info["seed"])
    _require(_same(observation, replayed), "seeding", "info['seed'] does not replay an unseeded episode")
    _check_hooks(batch)
    if batch.layout.horizon == 1:  # Gymnasium's checker takes it that the first step never truncates
        return
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # advice about wrappers and unbounded spaces, not faults
        try:
            check_env(env, skip_render_check=True, skip_close_check=True)
        except AssertionError as error:
            raise ContractError(f"Gymnasium's checker: {error}") from error


def _explore(env: Env, batch: Batch, seed: int) -> tuple[list[Any], Trace]:
    """Play mostly legal actions, checking each result as it comes."""
    rng = np.random.default_rng(seed)
    observation, info = env.reset(seed=seed)
    _require(info.get("seed") == seed, "seeding", f"reset(seed={seed}) reported {info.get('seed')}")
    actions: list[Any] = []
    trace: Trace = [copy.deepcopy((observation, info))]
    ended, counter = False, None if batch.translates else batch.task.illegal_actions_field
    while not ended:
        _check_result(env, batch, observation, info)
        _require(len(actions) < batch.layout.horizon, "horizon", f"no end after {len(actions)} steps")
        mask = batch.choices.combined_masks(_checked_mask(env, batch, observation))
        drawn = (rng.random(mask.shape) * (mask | (rng.random() < 0.2))).argmax(axis=-1)
        actions.append(batch.choices.of_combinations(drawn)[0])
        before = info.get(counter) if counter else None
        observation, reward, terminated, truncated, info = result = env.step(actions[-1])
        trace.append(copy.deepcopy(result))
        _require(np.isscalar(reward) and np.isfinite(reward), "spaces", f"the reward was {reward!r}")
        if counter and before is not None:
            counted = info.get(counter) == before + (not mask[0, actions[-1]])
            _require(counted, "mask", f"action {actions[-1]} was not treated as the mask said")
        ended = terminated or truncated
    _check_result(env, batch, observation, info)
    return actions, trace


def _replay(env: Env, seed: int, actions: list[Any]) -> Trace:
    trace: Trace = [env.reset(seed=seed)]
    for action in actions:
        _, _, terminated, truncated, _ = result = env.step(action)
        trace.append(result)
        if terminated or truncated:
            break
    return trace


def _own_part(batch: Batch, result: tuple[Any, ...]) -> tuple[Any, ...]:
    """Without the keys that wrappers add to `info`, some of which hold the time of day."""
    *rest, info = result
    return *rest, {key: info.get(key) for key in (*batch.task.info_fields, "reward_terms")}


def _check_result(env: Env, batch: Batch, observation: Any, info: dict[str, Any]) -> None:
    _require(observation in env.observation_space, "spaces", f"an observation left {env.observation_space}")
    missing = {*batch.task.info_fields, *batch.layout.details, "reward_terms"} - info.keys()
    _require(not missing, "info", f"it lacks {', '.join(sorted(missing))}")
    _require(tuple(info["reward_terms"]) == batch.task.terms, "info", "the reward terms are not the task's")


def _checked_mask(env: Env, batch: Batch, observation: Any) -> Array:
    mask = np.asarray(env.get_wrapper_attr("action_masks")())
    fits = mask.dtype == bool and mask.shape == batch.choices.mask_shape[1:]
    _require(
        fits and mask.any(axis=-1).all(), "mask", "it must have a boolean per action, and allow at least one"
    )
    offset = env.get_wrapper_attr("mask_offset")
    if offset is not None and _same(observation, batch.look().observation[0]):  # no wrapper changed it
        _require(np.array_equal(observation[..., offset:], mask), "mask", "the observation's copy differs")
    return mask


def _check_hooks(single: Batch) -> None:
    """Hooks must keep no state and treat each episode by itself, or results would depend on the batch."""
    for alone, among in zip(_last_row(single, 1), _last_row(single, 3), strict=False):
        same = all(np.allclose(ours, theirs, atol=1e-6) for ours, theirs in zip(alone, among, strict=True))
        _require(same, "determinism", "an episode changes with the others in its batch; keep hooks per row")


def _last_row(like: Batch, size: int) -> Trace:
    """The observations, rewards and masks of seed 2 as the last of a batch, under fixed actions."""
    batch = Batch(like.task, like.config, size, hooks=like.hooks)
    frame, trace = batch.reset(seeds=range(3 - size, 3)), []
    while batch.running[-1]:
        stateless = _same(batch.look().observation, frame.observation)
        _require(stateless, "determinism", "observe() gave two answers for one state; keep no state in hooks")
        trace.append((frame.observation[-1], frame.reward[-1], batch.action_masks()[-1]))
        last_legal = batch.choices.combined_masks(batch.action_masks()).cumsum(axis=-1).argmax(axis=-1)
        frame = batch.step(batch.choices.of_combinations(last_legal))
    return trace


def _same(first: Any, second: Any) -> bool:
    return data_equivalence(first, second, exact=True)


def _require(holds: object, clause: str, fault: str) -> None:
    if not holds:
        raise ContractError(f"{clause}: {fault}")
