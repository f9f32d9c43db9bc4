"""An agent's episodes, step by step, as the plain task's environment would give them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from clearway.core.agent import Controller, Preset
from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.core.frame import Frame
from clearway.evaluate.play import steps


class Trajectory(NamedTuple):
    """`observations` and `infos` start at the reset, so they have a row more than the others."""

    seed: int
    observations: Array
    actions: Array
    rewards: Array
    terminations: Array
    truncations: Array
    infos: dict[str, Any]


def trajectories(batch: Batch, agent: Controller, seeds: Array) -> Iterator[Trajectory]:
    """One for each seed. Whatever hooks the agent has, the observations and actions are the task's own."""
    frames, masks, actions = list[Frame](), list[Array](), list[Array]()
    allowed = np.ones_like(batch.state.mask)
    for frame in steps(batch, agent, seeds):
        if frames:
            actions.append(_played(batch, agent, allowed, masks[-1]))
        observation = batch.plain_observation.copy()
        if batch.layout.mask_offset is not None:  # which an `allow` hook has narrowed
            observation[..., batch.layout.mask_offset :] = batch.plain_masks
        frames.append(frame._replace(observation=observation))
        masks.append(batch.plain_masks.copy())
        allowed = batch.state.mask.copy()
    agent.finish(batch)
    whole = Frame(*(np.stack(each, axis=1) for each in zip(*frames, strict=True)))
    all_masks, all_actions = np.stack(masks, axis=1), np.stack(actions, axis=1)
    for row, seed in enumerate(seeds.tolist()):
        count = int((whole.terminated[row] | whole.truncated[row]).argmax())
        own = Frame(*(each[row, : count + 1] for each in whole))
        infos = _infos(batch, own) | {"action_mask": all_masks[row, : count + 1]}
        ends = own.terminated[1:], own.truncated[1:]
        yield Trajectory(seed, own.observation, all_actions[row, :count], own.reward[1:], *ends, infos)


def _played(batch: Batch, agent: Controller, allowed: Array, plain_mask: Array) -> Array:
    """The last step's actions. Where the task took no notice of one, it is the action that changes nothing.

    That is so under a control that runs inside the engine, and where only the agent's own hook masked it.
    """
    actions = batch.actions.copy()
    is_ignored = np.take_along_axis(plain_mask & ~allowed, actions[..., None], -1)[..., 0]
    is_ignored |= isinstance(agent, Preset)
    by_agent = actions.reshape(batch.size, -1)
    for row, place in np.argwhere(is_ignored.reshape(batch.size, -1)).tolist():
        by_agent[row, place] = batch.task.idle_action(batch, row, place)
    return actions


def _infos(batch: Batch, episode: Frame) -> dict[str, Any]:
    infos: dict[str, Any] = {name: episode.report[name] for name in batch.task.info_fields}
    infos |= {name: episode.details[:, columns] for name, columns in batch.layout.detail_columns().items()}
    return infos | {"reward_terms": dict(zip(batch.task.terms, episode.report["terms"].T, strict=True))}
