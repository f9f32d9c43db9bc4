"""The options of a training run. Each task's recipe tunes some of the defaults."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from clearway.core.config import Config
from clearway.core.cores import usable_cores
from clearway.core.task import CURRICULUM_SHARE

MAX_ROLLOUT = 2**21  # steps
SHIPPED = Path(__file__).parent / "shipped"  # the run folders of `ppo`, each named for its task


class TrainOptions(Config):
    steps: int | None = Field(None, ge=1)
    """Stop after this many steps. With --minutes alone there is no such limit."""
    minutes: float | None = Field(None, gt=0)
    """Stop after this long. The schedules follow whichever limit is nearer."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Of the network, its draws and its traffic."""
    reward: Literal["shaped", "standard"] = "shaped"
    """The task's documented training reward, or its standard one. Giving a reward weight means standard."""
    network: Literal["task", "plain", "mplight", "advanced-colight"] = "task"
    """The task's own neural network, a plain one, or for street mplight or advanced-colight."""
    start_from: str | None = None
    """Start from a trained network, and not a new one: ppo for the shipped agent's, or a run's folder."""
    n_envs: int = Field(512, ge=1)
    """Episodes played side by side. Here and in steps, each of an episode's agents counts as one."""
    networks: int = Field(1, ge=1, le=64)
    """For street with --scenario: share the episodes among this many road networks, which keep changing."""
    rollout: int = Field(32, ge=2)
    """Steps of each between updates."""
    minibatch: int = Field(1024, ge=2)
    """Steps per gradient step."""
    epochs: int = Field(1, ge=1, le=100)
    """Passes over each rollout."""
    forced_share: float = Field(1.0, gt=0, le=1)
    """Of the steps at which the policy had no choice, the share that the critic learns from."""
    learning_rate: float = Field(3e-3, gt=0, le=1)
    """Adam's at the start. It falls to zero."""
    gamma: float = Field(0.99, ge=0, lt=1)
    """The discount per step."""
    gae_lambda: float = Field(0.9, ge=0, le=1)
    """How far an advantage trusts later rewards over the critic."""
    reward_growth: float = Field(1.0, ge=1, le=1000)
    """How many times larger rewards get than in the first rollout, which sets the critic's scale."""
    clip: float = Field(0.2, gt=0, le=1)
    """PPO's limit on the change in an action's probability."""
    target_kl: float = Field(0.05, gt=0)
    """Cut an update short once the policy has moved this far."""
    entropy: float = Field(0.01, ge=0, le=10)
    """The weight of the entropy bonus, or with auto-entropy its first value."""
    auto_entropy: bool = True
    """Tune that weight so that the entropy follows a target, which falls to a tenth over the run."""
    target_entropy: float = Field(0.5, gt=0)
    """The target at the start, in nats."""
    curriculum: bool = True
    """Start on easier traffic, if the task has a curriculum."""
    curriculum_frac: float = Field(CURRICULUM_SHARE, gt=0, le=1)
    """The share of the run that the curriculum takes."""
    checkpoint_every: float = Field(10, gt=0)
    """Seconds between checkpoints."""
    shards: int = Field(1, ge=1, le=256)
    """Split the neural network's work into this many parts, which run side by side."""
    threads: int | None = Field(None, ge=1, le=256)
    """The cores to use. By default one for each shard. With two or more for each, results can differ."""

    @property
    def cores(self) -> int:
        return self.threads or min(self.shards, usable_cores())

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.n_envs * self.rollout > MAX_ROLLOUT:
            raise ValueError(f"n_envs times rollout must be at most {MAX_ROLLOUT:,}")
        return self
