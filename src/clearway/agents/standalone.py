"""`clearway.load_agent`: any agent as an object with `predict`, for a loop of the user's own."""

from pathlib import Path
from typing import Any

import numpy as np

from clearway.agents.loading import AgentOptions
from clearway.agents.players import FromEnvironment, FromObservations
from clearway.agents.single import SingleAgent, on_top_of, saved_with
from clearway.core.agent import Controller
from clearway.core.batch import Batch, batch_of
from clearway.core.compile import Array
from clearway.core.errors import InputError
from clearway.core.hooks import Hooks
from clearway.evaluate.guard import Guarded
from clearway.llm.options import LanguageModel
from clearway.tasks import get_task, is_task


class LoadedAgent:
    """An agent with Stable-Baselines3's `predict`, which takes the actions that it takes on the board."""

    def __init__(self, agent: SingleAgent, env: Any = None) -> None:
        self.id = agent.task.id
        self.settings = dict(agent.settings)
        """It takes the observations of `gym.make(agent.id, **agent.settings)`."""
        self.overrides = agent.controller.overrides
        """Those of the settings that it has set for itself."""
        self.batched = agent.controller.episodes_at_once > 1
        """Whether it takes a row per episode too."""
        self._shape = agent.task.layout(agent.config).observation_space.shape
        episodes = None if env is None else _episodes_of(env, agent)
        self._player: FromObservations | FromEnvironment
        if controller := _without_state(agent.controller):
            self._player = FromObservations(agent, controller)
        elif episodes:
            self._player = FromEnvironment(agent, episodes)
        else:
            raise InputError(
                f"this agent needs the episode's state; give load_agent the env={_how_to_make(agent)} "
                "that it will play"
            )

    def reset(self) -> None:
        """Forget the past. Call it whenever the environment has been reset."""
        self._player.reset()

    def predict(self, observation: Array, deterministic: bool = True) -> tuple[Any, None]:
        """The action for one observation, or for each row of several."""
        if not deterministic:
            raise InputError("a loaded agent takes the board's actions, so deterministic must be True")
        rows = self._checked(observation)
        is_single = rows.shape == self._shape
        if not (is_single or self.batched or len(rows) == 1):
            raise InputError(f"this agent plays one episode at a time, not {len(rows)}")
        actions = self._player.act(rows[None] if is_single else rows)
        return actions[0] if is_single else actions, None

    def _checked(self, observation: object) -> Array:
        """A copy, since hooks and agents may write to it."""
        try:
            array = np.array(observation, np.float32, order="C")
        except (TypeError, ValueError):
            raise InputError(
                f"an observation is an array of numbers, not this {type(observation).__name__}"
            ) from None
        if self._shape not in (array.shape, array.shape[1:]):
            raise InputError(
                f"expected an observation of shape {self._shape}, or rows of them, not {array.shape}; "
                "make the environment with gym.make(agent.id, **agent.settings)"
            )
        if not np.isfinite(array).all():
            raise InputError("the observation has NaN or infinity; every value must be finite")
        return array


def load_agent(
    task: str | Path,
    agent: object = None,
    *,
    env: Any = None,
    hooks: object = None,
    effort: float = 1.0,
    trust_code: bool = False,
    llm: LanguageModel | None = None,
    **settings: Any,
) -> LoadedAgent:
    """One of the agents that `score` takes, for a task with these settings.

    A run folder or an ONNX file can stand alone, in place of both. `settings` then go on top of its own.
    An agent that needs the episode's state reads it from `env`, whose settings need not be given again.
    """
    stored: dict[str, Any] = {}
    if agent is not None:
        found = get_task(str(task))
    elif is_task(task):
        raise InputError(f"name an agent after the task, as in load_agent({task!r}, 'ppo')")
    else:
        (found, stored), agent = saved_with(Path(task)), task
        with on_top_of(agent):
            found.configure(stored | settings)
    if env is not None:
        batch = _batch_of(env)
        if batch.task.id != found.id:
            raise InputError(f"env is of the task {batch.task.name}, not of {found.name}")
        stored = dict(batch.config)
    options = AgentOptions(Hooks.of(hooks), effort, trust_code, llm or LanguageModel())
    return LoadedAgent(SingleAgent.of(found, agent, settings, stored, options), env)


def _without_state(controller: Controller) -> Controller | None:
    if controller.access:
        return None
    return controller if isinstance(controller, Guarded) else controller.without_state()


def _batch_of(env: Any) -> Batch:
    if not (batch := batch_of(env)):
        raise InputError(f"env must be one of Clearway's, from gym.make or gym.make_vec, not {env!r}")
    return batch


def _episodes_of(env: Any, agent: SingleAgent) -> Batch:
    batch = _batch_of(env)
    if batch.config != agent.config or (batch.hooks and batch.hooks.without_reward()):
        raise InputError(f"this agent plays env={_how_to_make(agent)}, with no hooks but a reward")
    return batch


def _how_to_make(agent: SingleAgent) -> str:
    keywords = "".join(f", {name}={value!r}" for name, value in agent.settings.items())
    return f"gym.make({agent.task.id!r}{keywords})"
