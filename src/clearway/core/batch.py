"""`Batch`: many episodes of one task, stepped together. Every interface is a view on it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from clearway.core import engine
from clearway.core.actions import Actions
from clearway.core.compile import Array
from clearway.core.config import Config
from clearway.core.errors import InputError, ResetNeededError, check_known, whole_number
from clearway.core.frame import Frame
from clearway.core.hooked import HookedFrames, copy_arrays
from clearway.core.hooks import Hooks, StateView
from clearway.core.seeds import check_seed, follow_seeds, fresh_seeds
from clearway.core.task import Task
from clearway.core.threads import MAX_THREADS

MAX_BATCH_BYTES = 2 * 2**30  # the state and one frame

# One large block is allocated and freed on purpose. Every step allocates its outputs, and glibc would give
# them back to the system and fault them in again, until it has seen a block this large freed: see the
# dynamic mmap threshold in mallopt(3).
np.empty(30 * 2**20, np.uint8)


class Batch:
    """The state of `size` episodes, and the checks that stand between callers and the kernel."""

    def __init__(
        self, task: Task[Any], config: Config, size: int, *, threads: int = 1, hooks: object = None
    ) -> None:
        self.task, self.config, self.hooks = task, config, Hooks.of(hooks)
        self.layout = task.layout(config)
        self._n_actions = self.layout.n_actions
        self._n_details = sum(self.layout.details.values())
        row_bytes = sum(array.nbytes for array in (*self._allocate(1).values(), *self._frame_of(1)))
        limit = f"the number of environments (a batch may take {MAX_BATCH_BYTES >> 30} GiB)"
        self.largest = MAX_BATCH_BYTES // row_bytes
        self.size = whole_number(limit, size, 1, self.largest)
        self.threads = min(whole_number("threads", threads, 1, MAX_THREADS), self.size)
        self.engine = task.engine(config, self.threads)
        self.arrays = self._allocate(self.size)
        self.episodes, self._masks = self.arrays["episodes"], self.arrays["mask"]
        self._status = self.episodes["status"]
        self.actions = self._no_actions = np.zeros((self.size, *self.layout.action_shape), np.int64)
        agents = len(self.layout.agents)
        self._task_actions = Actions(spaces.Discrete(self._n_actions), self.size, agents)
        self.choices = self._task_actions
        """What an agent chooses from: the task's actions, or those that its hooks translate."""
        if self.hooks and self.hooks.defines("translate"):
            self.choices = Actions(self.hooks.calls["action_space"](config.model_copy()), self.size, agents)
        self.action_space = self.choices.of_episode
        self._started = False
        self.plain_observation = np.zeros((self.size, *self.layout.observation_space.shape), np.float32)
        """The task's own at the last reset or step, whatever an `observe` hook makes of it."""
        self._hooked = HookedFrames(self.hooks, self.layout, task.terms, self._masks) if self.hooks else None
        self.reconfigure(config)
        self.observation_space = self._observation_space()

    def reconfigure(self, config: Config) -> None:
        """Swap in settings that have the same layout and state shapes."""
        self.config = config
        self.constants = self.task.constants(config)
        self.world = self.task.world(self.constants, self.arrays)
        public = {name: each for name, each in self.arrays.items() if not name.startswith("_")}
        self._visible = {**public, **self.task.more_state(config, self.arrays)}
        network = self.task.network(config)
        self.state = StateView(config, self._visible.items(), network)
        if self._hooked:
            self._hooked.watch(config, self._visible, network)

    def reset(
        self,
        mask: Array | None = None,
        seeds: Array | Sequence[int | None] | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> Frame:
        """Start new episodes where `mask` is true, or everywhere, and observe all of them.

        `seeds` has an entry per episode of the batch. An episode without one takes the seed
        that follows its last.
        """
        rows = self._check_rows(mask)
        chosen = self._seeds_for(rows, seeds)
        if options:
            check_known("reset option", options, self.task.reset_options)
            self.task.apply_options(self.config, self.arrays, rows, options)
        self.episodes["seed"][rows] = chosen
        self._status[rows] = engine.PENDING
        return self._run(engine.LOOK, self._no_actions)

    def step(self, actions: object, *, restart: bool = False) -> Frame:
        """Step the running episodes. One that has ended stays as it is, or with `restart` is reset."""
        self.require_reset()
        return self._run(engine.STEP_OR_RESTART if restart else engine.STEP, self.check_actions(actions))

    def step_checked(self, actions: Array) -> Frame:
        """Step with what `check_actions` has returned."""
        return self._run(engine.STEP, self._task_actions.check(actions))

    def look(self) -> Frame:
        """Observe without stepping."""
        self.require_reset()
        return self._run(engine.LOOK, self._no_actions)

    @property
    def running(self) -> Array:
        running: Array = self._status == engine.RUNNING
        return running

    def occupied(self) -> Array:
        """[episode, agent]: whether a row has an agent now. It always has, unless agents come and go."""
        if self.layout.occupied:
            return np.array(getattr(self.state, self.layout.occupied))
        return np.ones((self.size, len(self.layout.agents) or 1), bool)

    @property
    def translates(self) -> bool:
        """Whether agents choose from an action space of their own."""
        return self.choices is not self._task_actions

    def action_masks(self) -> Array:
        """Which of `choices` are legal."""
        self.require_reset()
        if self._hooked and self.translates:
            return self._hooked.hooks.action_masks(self._hooked.state(), self.choices)
        return self._masks.copy()

    @property
    def plain_masks(self) -> Array:
        """The task's own, whatever an `allow` hook makes of them."""
        return self._hooked.plain_masks if self._hooked else self._masks

    def forbid(self, actions: Array, forbidden: Array) -> None:
        """Mask some of the task's actions for this step, as an `allow` hook in another process has.

        This batch needs an `allow` hook too, or a task with no mask of its own would keep them masked.
        """
        np.put_along_axis(self._masks, actions[..., None], (self.allows(actions) & ~forbidden)[..., None], -1)

    def allows(self, actions: Array) -> Array:
        """Whether each episode's mask allows its action, which is one of the task's."""
        allowed: Array = np.take_along_axis(self._masks, actions[..., None], -1)[..., 0]
        return allowed

    def rewards_per_agent(self, reward: Array, own: Array) -> Array:
        """[episode, agent]: each one's `own`, unless a hook gives one reward for the whole team."""
        return self._hooked.rewards_per_agent(reward, own) if self._hooked else own

    def check_actions(self, actions: object) -> Array:
        """The task's actions, as the kernel takes them, for those that agents have chosen."""
        checked = self.choices.check(actions)
        if self._hooked and self.translates:
            return self._hooked.hooks.translate(self._hooked.state(), checked, self._task_actions)
        return checked

    def present_state(self) -> dict[str, Array]:
        """A copy of what hooks see, with zeros in the fields that would tell the future."""
        arrays = {name: each.copy() for name, each in self._visible.items()}
        for array in arrays.values():
            for name in set(array.dtype.names or ()) & set(self.task.tells_future):
                array[name] = 0
        return arrays

    def mirror(self, state: Mapping[str, Array], observation: Array) -> Array:
        """Load another batch's `present_state` and observation, and return the observation after hooks."""
        for name, array in self._visible.items():
            array[...] = state[name]
        self._started, self.plain_observation = True, observation
        frame = self.blank_frame()._replace(observation=observation)
        return self._hooked.apply(frame, None).observation if self._hooked else observation

    def snapshot(self) -> dict[str, Array]:
        """A copy of the whole state, for `restore`."""
        arrays = {name: array.copy() for name, array in self.arrays.items()}
        return arrays | {"identity": self._identity()}

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        """Go back to a snapshot of a batch with the same task, settings and size."""
        if snapshot.get("identity") != self._identity():
            raise InputError("the snapshot is of a batch with another task, size or settings")
        if (snapshot["episodes"]["status"] != engine.EMPTY).any():
            self.engine.check_restorable()
        for name, array in self.arrays.items():
            array[...] = snapshot[name]
        self.count_as_reset()

    def count_as_reset(self) -> None:
        """For a batch whose arrays have been filled with episodes from elsewhere."""
        self._started = bool((self._status != engine.EMPTY).all())

    def replica(self) -> "Batch":
        """A batch like this one that shares no array with it, for `copy_to` to fill."""
        twin = Batch(self.task, self.config.model_copy(), self.size, hooks=self.hooks)
        twin.constants = tuple(each.copy() for each in twin.constants)  # a task may cache them
        twin.world = self.task.world(twin.constants, twin.arrays)
        return twin

    def copy_to(self, replica: "Batch") -> None:
        """Bring a replica up to date. Unlike `restore`, it works under every engine, for looking."""
        copy_arrays(self.arrays, replica.arrays)
        replica.actions, replica._started = self.actions.copy(), self._started
        replica.plain_observation = self.plain_observation.copy()

    def close(self) -> None:
        """End any processes that the engine has started. A reset starts them again."""
        self.engine.close()

    def __getstate__(self) -> tuple[Any, ...]:
        return (
            self.task,
            self.config,
            self.size,
            self.threads,
            self.hooks,
            self.snapshot(),
            self.plain_observation,
        )

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        # Copied into new arrays, because Numba is slow to recognise an unpickled dtype.
        task, config, size, threads, hooks, arrays, observation = state
        Batch.__init__(self, task, config, size, threads=threads, hooks=hooks)
        self.restore(arrays)
        self.plain_observation = observation.view(np.float32)

    def _run(self, command: int, actions: Array) -> Frame:
        frame, self.actions = self.blank_frame(), actions
        buffers = (actions, self.episodes, self._masks, *frame)
        stepped = self.running if self.hooks and command != engine.LOOK else None
        failures = self.engine.run(command, buffers, self.world)
        self._started = not failures
        if failures:
            seed = self.episodes["seed"][self._status == engine.EMPTY][0]
            raise InputError(f"seed {seed} gives no valid scenario under these settings; use less traffic")
        self.plain_observation = frame.observation
        if self._hooked:
            self._started = False  # if a hook fails, the step is half done and only a reset mends it
            frame = self._hooked.apply(frame, stepped)
            self._started = True
        return frame

    def _observation_space(self) -> spaces.Box:
        if not (self._hooked and self._hooked.hooks.defines("observe")):
            return self.layout.observation_space
        blank = self.snapshot()
        shape = self._hooked.observation_shape = self.reset(seeds=np.arange(self.size)).observation.shape[1:]
        self.restore(blank)
        space = self._hooked.hooks.observation_space or spaces.Box(-np.inf, np.inf, shape, np.float32)
        if not isinstance(space, spaces.Box) or space.shape != shape or space.dtype != np.float32:
            raise InputError(f"observation_space must be a float32 Box of shape {shape}, not {space}")
        return space

    def _allocate(self, size: int) -> dict[str, Array]:
        return {
            "episodes": np.zeros(size, self.task.episode),
            "mask": np.ones((size, *self.layout.action_shape, self._n_actions), bool),
            **self.task.allocate(self.config, size),
        }

    def blank_frame(self) -> Frame:
        """For the engine to fill."""
        return self._frame_of(self.size)

    def _frame_of(self, size: int) -> Frame:
        return Frame(
            np.empty((size, *self.layout.observation_space.shape), np.float32),
            np.empty(size),
            np.empty(size, bool),
            np.empty(size, bool),
            np.empty(size, self.task.episode),
            np.empty((size, self._n_details)),
        )

    def _identity(self) -> Array:
        return np.array(f"{self.size} x {self.task.rules}: {self.config}")

    def require_reset(self) -> None:
        if not self._started:
            raise ResetNeededError("no episode is under way: call reset() first")

    def _check_rows(self, mask: Array | None) -> Array:
        if mask is None:
            return np.arange(self.size)
        mask = np.asarray(mask)
        if mask.dtype != bool or mask.shape != (self.size,):
            raise InputError(f"a reset mask must be {self.size} booleans, not {mask.dtype} of {mask.shape}")
        if not self._started and not mask.all():
            raise ResetNeededError("reset every episode once before resetting only some")
        return np.flatnonzero(mask)

    def _seeds_for(self, rows: Array, seeds: Array | Sequence[int | None] | None) -> Array:
        if seeds is not None and len(seeds) != self.size:
            raise InputError(f"expected {self.size} seeds, one per environment, not {len(seeds)}")
        if isinstance(seeds, np.ndarray) and seeds.dtype == np.int64 and seeds.ndim == 1:
            check_seed(int(seeds.min()))
            return seeds[rows]
        if self._started:
            chosen = self.episodes["seed"][rows]
            follow_seeds(chosen)
        else:
            chosen = fresh_seeds(len(rows))
        if seeds is not None:
            for k, row in enumerate(rows):
                if seeds[row] is not None:
                    chosen[k] = check_seed(seeds[row])
        return chosen


def batch_of(source: object) -> Batch | None:
    """That of one of our environments, through any wrappers. A batch is its own."""
    batch = getattr(getattr(source, "unwrapped", source), "batch", source)
    return batch if isinstance(batch, Batch) else None
