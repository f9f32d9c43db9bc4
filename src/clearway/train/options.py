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
    """Stop after this many steps. On street and sector, a step is one decision of one junction or
    aircraft."""
    minutes: float | None = Field(None, gt=0)
    """Stop after this many minutes. If you give --steps too, the run stops at whichever comes first."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Seeds the neural network's first weights, its sampled actions and the traffic that it trains on."""
    reward: Literal["shaped", "standard"] = "shaped"
    """The reward to learn from: shaped (the task's own reward for training) or standard (the one that its
    environment gives). If you give a reward weight, the default is standard."""
    network: Literal["task", "plain", "mplight", "advanced-colight"] = "task"
    """The neural network: task (made for this task), plain (two hidden layers), or on street the published
    mplight or advanced-colight."""
    start_from: str | None = None
    """Start from trained weights: ppo for those of the agent that comes with Clearway, or a run's folder."""
    n_envs: int = Field(512, ge=1)
    """How many episodes are played side by side. On street and sector, each junction or aircraft counts as
    one."""
    networks: int = Field(1, ge=1, le=64)
    """On street with --scenario, train on this many generated road networks at once. Each is replaced by a
    new one after an episode."""
    rollout: int = Field(32, ge=2)
    """The steps that each episode takes between one update of the policy and the next."""
    minibatch: int = Field(1024, ge=2)
    """The steps of experience in each gradient step."""
    epochs: int = Field(1, ge=1, le=100)
    """How many times each update goes through its rollout."""
    forced_share: float = Field(1.0, gt=0, le=1)
    """At some steps the mask allows only one action. This is the share of those steps that the critic learns
    from. A lower share makes training faster."""
    learning_rate: float = Field(3e-3, gt=0, le=1)
    """Adam's learning rate at the start. It falls to zero by the end of the run."""
    gamma: float = Field(0.99, ge=0, lt=1)
    """The discount factor for each step."""
    gae_lambda: float = Field(0.9, ge=0, le=1)
    """The lambda of generalised advantage estimation. Nearer 1, advantages rely more on later rewards and
    less on the critic."""
    reward_growth: float = Field(1.0, ge=1, le=1000)
    """Rewards are scaled by their size in the first rollout. Give how many times larger they become later, as
    when empty streets fill up."""
    clip: float = Field(0.2, gt=0, le=1)
    """PPO's clip range, which limits how far an update changes an action's probability."""
    target_kl: float = Field(0.05, gt=0)
    """End an update early once the KL divergence from the old policy passes this."""
    entropy: float = Field(0.01, ge=0, le=10)
    """The weight of the entropy bonus. With --auto-entropy, this is only its first value."""
    auto_entropy: bool = True
    """Adjust the weight of the entropy bonus so that the policy's entropy follows a target. The target falls
    to a tenth of --target-entropy over the run."""
    target_entropy: float = Field(0.5, gt=0)
    """The entropy that --auto-entropy aims for at the start, in nats."""
    curriculum: bool = True
    """Start on easier traffic, if the task has a curriculum."""
    curriculum_frac: float = Field(CURRICULUM_SHARE, gt=0, le=1)
    """The share of the run over which the curriculum reaches the task's full traffic."""
    checkpoint_every: float = Field(10, gt=0)
    """The seconds between saves of the run's checkpoint."""
    shards: int = Field(1, ge=1, le=256)
    """Split the neural network's work into this many parts, which run on separate cores. The result depends
    on this number."""
    threads: int | None = Field(None, ge=1, le=256)
    """The processor cores to use. By default, one for each shard. With two or more for each shard, the same
    seed can give another result."""

    @property
    def cores(self) -> int:
        return self.threads or min(self.shards, usable_cores())

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.n_envs * self.rollout > MAX_ROLLOUT:
            raise ValueError(f"n_envs times rollout must be at most {MAX_ROLLOUT:,}")
        return self
