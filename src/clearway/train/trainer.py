"""A training run from start to finish: the schedule, validation and checkpoints around PPO."""

import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from clearway.core.errors import InputError
from clearway.core.files import write_whole
from clearway.core.hooks import Hooks
from clearway.core.seeds import VALIDATION
from clearway.core.task import Task
from clearway.evaluate.play import play
from clearway.train.agent import load_weights, make_agent
from clearway.train.arenas import Arenas
from clearway.train.checkpoint import CHECKPOINT, Run, Standing, pack, unpack
from clearway.train.devices import repeatable
from clearway.train.options import TrainOptions
from clearway.train.ppo import PPO


class Trainer:
    def __init__(self, task: Task[Any], run: Run, own: Hooks | None, device: torch.device) -> None:
        self.task, self.recipe, self.own = task, run.recipe(task), own
        self.config, self.options = task.configure(run.settings), TrainOptions(**run.options)
        torch.set_num_threads(max(self.options.cores // self.options.shards, 1))
        torch.manual_seed(self.options.seed)
        self.agent = make_agent(task, self.config, own, run)
        self._is_shaped = self.options.reward == "shaped" and not (own and own.defines("reward"))
        self.ppo = PPO(
            self.agent.policy, self.options, device, self.recipe.unseen if self._is_shaped else None
        )
        self.standing = Standing(entropy_weight=self.options.entropy)
        self._training = self.recipe.for_training(self.config)
        self._arenas = Arenas(task, self._training, run, self._training_hooks(), own)
        self._loaded: Mapping[str, Tensor] = {}  # the checkpoint that it resumes from

    @property
    def progress(self) -> float:
        """The share of the run that is done, by whichever limit is nearer."""
        by_steps = self.standing.steps / (self.options.steps or np.inf)
        return min(max(by_steps, self.standing.seconds / 60 / (self.options.minutes or np.inf)), 1.0)

    def train(self, folder: Path) -> Iterator[dict[str, float]]:
        """Yields each update's figures, with the board's under `validation/` whenever those are new."""
        standing, options = self.standing, self.options
        rng = np.random.default_rng([options.seed, standing.steps])
        torch.manual_seed(int(rng.integers(2**63)))
        self._set_stage()
        self._arenas.start(self._loaded, self.ppo.device, rng)
        saved = last = time.monotonic()
        while (before := self.progress) < 1:
            self._set_stage()
            with repeatable(self.ppo.device):
                figures = self.ppo.iterate(self._arenas.current, before)
            if not np.isfinite(list(figures.values())).all():
                raise InputError("training diverged; lower --learning-rate, or scale the hooks' results down")
            standing.steps += self._arenas.episodes * options.rollout
            standing.updates += 1
            standing.seconds += (now := time.monotonic()) - last
            last = now
            if int(self.progress * self.recipe.validations) > int(before * self.recipe.validations):
                board = self._validate()
                standing.history.append({"steps": standing.steps, "seconds": standing.seconds, **board})
                figures |= {f"validation/{name}": value for name, value in board.items()}
            if now - saved >= options.checkpoint_every or self.progress == 1:
                self.save(folder)
                saved = now
            yield figures

    def checkpoint(self) -> bytes:
        self.standing.entropy_weight = self.ppo.entropy_weight
        self.standing.reward_scale = self.ppo.reward_scale
        tensors = {f"policy.{name}": each for name, each in self.agent.policy.state_dict().items()}
        for index, moments in self.ppo.optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser.{index}.{name}": each for name, each in moments.items()}
        if 0 < self.progress < 1:
            self._set_stage()  # as the next update would, and as a resumed run does before it restores
            tensors |= self._arenas.pack(self.ppo.device)
        return pack(self.task, tensors, self.standing)

    def save(self, folder: Path) -> None:
        write_whole(folder / CHECKPOINT, self.checkpoint(), update=True)

    def start_from(self, folder: Path) -> None:
        """Take another run's network, and the scale of rewards that its critic has learned."""
        tensors, standing = unpack(self.task, folder)
        load_weights(self.agent.policy, tensors, folder)
        self.ppo.reward_scale = standing.reward_scale if self._is_shaped else 0.0

    def load(self, folder: Path) -> None:
        tensors, self.standing = unpack(self.task, folder)
        self._loaded = tensors
        load_weights(self.agent.policy, tensors, folder)
        self.ppo.entropy_weight = self.standing.entropy_weight
        self.ppo.reward_scale = self.standing.reward_scale
        optimiser = self.ppo.optimiser.state_dict()
        policy = self.agent.policy
        parameters = {str(index): name for index, (name, _) in enumerate(policy.named_parameters())}
        for key, tensor in tensors.items():
            if key.startswith("optimiser."):
                _, index, name = key.split(".")
                optimiser["state"].setdefault(int(index), {})[name] = policy.fitted(parameters[index], tensor)
        self.ppo.optimiser.load_state_dict(optimiser)

    def _training_hooks(self) -> object:
        calls = dict(vars(self.agent.hooks)) if self.agent.hooks else {}
        if self._is_shaped:
            calls |= self.recipe.reward_hook(lambda: self.progress)
        elif self.own and self.own.defines("reward"):
            calls["reward"] = self.own.calls["reward"]
        return SimpleNamespace(**calls) if calls else None

    def _set_stage(self) -> None:
        self._arenas.move_on(self.standing.updates)
        if self.options.curriculum:
            for batch, _ in self._arenas.current:
                self.recipe.set_stage(batch, self._training, self.progress / self.options.curriculum_frac)

    def _validate(self) -> dict[str, float]:
        """The board's figures for the greedy policy. Totals are per 100 episodes."""
        seeds = np.array(VALIDATION[: self.recipe.validation_seeds])
        with repeatable(self.ppo.device):
            outcomes = play(self.task, self.task.standard(self.config), self.agent, seeds)
        return {
            column.name: float(outcomes[column.name].mean()) * (1 if column.kind == "mean" else 100)
            for column in self.task.columns_for(self.config)
            if column.better
        }
