"""Recordings: an episode as its seed and actions, from which it can be played again without the agent."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import ConfigDict, Field

from clearway.core.agent import Access, Controller
from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.core.config import Config
from clearway.core.errors import InputError, JobError
from clearway.core.files import make_folder, read_model, write_whole
from clearway.core.hooks import StateView
from clearway.core.seeds import MAX_SEED
from clearway.core.task import Task
from clearway.evaluate.fallbacks import Assistance, Assisted, assistance_of, fallback_note
from clearway.evaluate.fingerprint import FINGERPRINT, as_numbers

Index = Annotated[int, Field(ge=0, lt=2**31)]
_LARGEST_FIGURE = 1e12  # far beyond any episode's, and a million of them still add up in 64 bits


class Recording(Assistance):
    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, allow_inf_nan=False)

    format: Literal[1]
    task: str
    id: str
    revision: Annotated[int, Field(ge=1)] = 1
    """Of the simulator: see `Task.revision`."""
    settings: dict[str, Any]
    agent: str
    seed: Annotated[int, Field(ge=0, le=MAX_SEED)]
    actions: list[Index] | list[list[Index]]
    forbidden: list[Index]
    """The places, from 0 and row by row, of the actions that the agent's own `allow` hook had masked."""
    outcome: dict[str, float]
    """The board's columns, which playing it again must reproduce."""
    clairvoyant: bool = False
    access: Access | None = None
    """What the agent's code saw beyond the observation."""


class Recorder:
    """Saves each of one agent's episodes as it ends, as `folder/agent/seed.json`."""

    def __init__(self, folder: Path, agent: str, seeds: Array) -> None:
        self.agent, self.folder = agent, folder / file_name(agent)
        for seed in seeds.tolist():
            if self._path(seed).exists():
                raise JobError(f"{str(self._path(seed))!r} already exists; record into another folder")
        make_folder(self.folder)

    def __call__(self, tape: "Tape", row: int) -> None:
        self.save(tape.recording(row, self.agent))

    def save(self, recording: Recording) -> None:
        write_whole(self._path(recording.seed), recording.model_dump_json().encode())

    def _path(self, seed: int) -> Path:
        return self.folder / f"{seed}.json"


def file_name(agent: str) -> str:
    """An agent's name as one harmless part of a path."""
    return re.sub(r"[^\w.-]+", "_", agent).strip("._")[-100:] or "agent"


def check_names(agents: Sequence[str]) -> None:
    """That each can have a folder of its own, also where the file system ignores case."""
    first_with: dict[str, str] = {}
    for agent in agents:
        if (other := first_with.setdefault(file_name(agent).casefold(), agent)) != agent:
            raise InputError(
                f"the names {other!r} and {agent!r} differ only in punctuation or case, "
                "so they would share a folder"
            )


class Tape:
    """Collects what a batch's episodes do, and makes their recordings."""

    def __init__(self, batch: Batch, player: Controller) -> None:
        self._batch, self._player = batch, player
        self._actions: list[Array] = []
        self._forbidden: list[Array] = []

    def add(self, actions: Array) -> None:
        """Call before the batch takes these actions."""
        batch = self._batch
        self._actions.append(actions)
        self._forbidden.append(~batch.allows(actions) if batch.hooks else np.zeros(actions.shape, bool))

    def recording(self, row: int, agent: str) -> Recording:
        steps = range(int(self._batch.state.step[row]))
        actions = [self._actions[step][row].tolist() for step in steps]
        forbidden = np.flatnonzero([self._forbidden[step][row] for step in steps]).tolist()
        player = self._player
        caveats = {
            "clairvoyant": player.clairvoyant,
            "access": player.access,
            **dict(assistance_of(player, row)),
        }
        return recording_of(self._batch, row, agent, actions, forbidden).model_copy(update=caveats)


def recording_of(
    batch: Batch, row: int, agent: str, actions: list[Any], forbidden: Sequence[int] = ()
) -> Recording:
    """Of an episode that has just ended."""
    return Recording(
        format=1,
        task=batch.task.name,
        id=batch.task.id,
        revision=batch.task.revision,
        settings=batch.config.model_dump(mode="json"),
        agent=agent,
        seed=int(batch.state.seed[row]),
        actions=actions,
        forbidden=list(forbidden),
        outcome={name: float(values[row]) for name, values in batch.task.outcome(batch.state).items()},
    )


class Recorded(Controller):
    """One agent's recordings, which share their rules and settings."""

    takes_hooks = False

    def __init__(self, task: Task[Any], recordings: Mapping[Path, Recording]) -> None:
        self._paths: dict[int, Path] = {}
        self._recordings = {each.seed: each for each in recordings.values()}
        self._first = first = next(iter(recordings.values()))
        for path, each in recordings.items():
            if each.seed in self._paths or each.settings != first.settings:
                raise InputError(f"{str(path)!r} repeats a seed or changes the settings of {each.agent}")
            self._paths[each.seed] = path
        self.name, self.seeds = first.agent, np.array(sorted(self._paths), np.int64)
        self.clairvoyant = any(each.clairvoyant for each in recordings.values())
        self.access = next((each.access for each in recordings.values() if each.access), None)
        try:
            settings = self._settings_today(task)
            self.config = task.configure(settings)
        except InputError as error:
            raise self._fault(first, f"cannot be played: {error}") from None
        self.settings = {
            name: each for name, each in settings.items() if name not in self.config.chosen_by_agents
        }
        """Those that it has in common with the other agents of a board."""

    def check(self, task: Task[Any], config: Config, seeds: Array) -> None:
        """Refuse a job that asks for other settings or seeds than were recorded."""
        asked = task.standard(config)
        for name, value in task.standard(self.config):
            wanted = getattr(asked, name)
            if value != wanted and name not in config.chosen_by_agents:
                raise InputError(f"the recordings of {self.name} have {name}={value}, not {wanted}")
        if len(missing := np.setdiff1d(seeds, self.seeds)):
            raise InputError(
                f"there is no recording of {self.name} on seed {missing[0]}; "
                f"there are {len(self.seeds)}, from {self.seeds[0]} to {self.seeds[-1]}"
            )

    def _settings_today(self, task: Task[Any]) -> dict[str, Any]:
        return self._first.settings

    def _fault(self, recording: Recording, fault: str) -> InputError:
        return InputError(f"{str(self._paths[recording.seed])!r} {fault}")


class StoredResult(Recorded):
    """Recordings of an earlier version or revision. Its rules are gone, so only the results remain."""

    def __init__(self, task: Task[Any], recordings: Mapping[Path, Recording]) -> None:
        super().__init__(task, recordings)
        self._task = task

    def _settings_today(self, task: Task[Any]) -> dict[str, Any]:
        """Without what its controller set, such as a timing plan, which today's rules might refuse."""
        settings = task.current_settings(self._first, self._first.settings)
        own = task.defaults.set_by_controllers
        return {name: value for name, value in settings.items() if name not in own}

    def act(self, batch: Batch, observation: Array) -> Array:
        raise self._fault(self._first, _other_rules(self._task, self._first))

    def outcomes(self, seeds: Array) -> dict[str, Array]:
        """Those of today's columns that the recordings have."""
        chosen = [self._recordings[seed] for seed in seeds.tolist()]
        hashes = (blake2b(repr((each.actions, each.outcome)).encode()) for each in chosen)
        outcomes = {FINGERPRINT: as_numbers(hashes)}
        for column in self._task.columns_for(self.config):
            if any(column.name not in each.outcome for each in chosen):
                continue
            for each in chosen:
                value = each.outcome[column.name]
                if abs(value) > _LARGEST_FIGURE or (column.kind == "count" and value not in (0, 1)):
                    raise self._fault(each, f"claims {column.name}={value:g}, which no episode gives")
            values = [each.outcome[column.name] for each in chosen]
            outcomes[column.name] = np.array(values, np.float64 if column.kind == "mean" else np.int64)
        return outcomes

    def summarise(self, notes: Mapping[str, Array]) -> dict[str, Any]:
        rules = self._task.rules_of(self._first)
        note = f"This is its stored result under the older rules of {rules}: not replayed, and not ranked."
        return {"replayed": False, "recorded_on": rules, "note": note}


class Replay(Recorded, Assisted):
    """Plays one agent's recordings again, and refuses any that do not give what they claim."""

    def __init__(self, task: Task[Any], recordings: Mapping[Path, Recording]) -> None:
        for path, each in recordings.items():
            if not task.is_current(each):
                raise InputError(f"{str(path)!r} {_other_rules(task, each)}")
        super().__init__(task, recordings)
        self._forbidden = {each.seed: set(each.forbidden) for each in recordings.values()}
        by_model = [each for each in recordings.values() if each.fallbacks is not None]
        hints = {each.hint for each in by_model}
        self._hint = None if None in hints else any(hints)
        self._fallback = any(each.fallback is not False for each in by_model)  # if unstated, it had one
        self.hooks = self if any(self._forbidden.values()) else None
        try:
            layout = task.layout(self.config)
        except InputError as error:
            raise self._fault(self._first, f"cannot be played: {error}") from None
        self.overrides = {name: getattr(self.config, name) for name in self.config.left_to_agents()}
        self._n_actions, self._shape = layout.n_actions, layout.action_shape
        for each in recordings.values():
            if any(np.shape(action) != self._shape for action in each.actions):
                raise self._fault(each, "has an action of the wrong shape")
            if (highest := np.max(each.actions, initial=0)) >= self._n_actions:
                raise self._fault(each, f"has the action {highest}, which the task lacks")

    def allow(self, state: StateView) -> Array:
        """Stands in for the recorded agent's hook."""
        allowed = np.ones((len(state.seed), math.prod(self._shape), self._n_actions), bool)
        for row, (each, step) in enumerate(self._places(state)):
            for agent, action in enumerate(np.ravel(each.actions[step : step + 1])):
                allowed[row, agent, action] = (
                    step * allowed.shape[1] + agent not in self._forbidden[each.seed]
                )
        return allowed.reshape(state.mask.shape)

    def start(self, batch: Batch) -> None:
        self._playing = [each for each, _ in self._places(batch.state)]

    def assistance(self, row: int) -> Assistance:
        return Assistance(**self._playing[row].model_dump(include=set(Assistance.model_fields)))

    def act(self, batch: Batch, observation: Array) -> Array:
        actions, running = np.zeros_like(batch.actions), batch.running
        for row, (each, step) in enumerate(self._places(batch.state)):
            if running[row] and step >= len(each.actions):
                raise self._fault(each, f"is cut off: its episode goes on after its {step} actions")
            actions[row] = each.actions[step] if running[row] else 0
        return actions

    def finish(self, batch: Batch) -> dict[str, Array]:
        outcome = batch.task.outcome(batch.state)
        for row, (each, step) in enumerate(self._places(batch.state)):
            if step != len(each.actions):
                raise self._fault(each, f"has {len(each.actions)} actions, but its episode ends after {step}")
            if batch.config != self.config:  # it is being played under other reward weights
                continue
            for name, values in outcome.items():
                claimed = each.outcome.get(name, values[row])  # a column may be newer than the recording
                if not np.isclose(claimed, values[row], rtol=1e-6):
                    raise self._fault(
                        each, f"claims {name}={claimed:g}, but its actions give {values[row]:g}"
                    )
        if all(each.fallbacks is None for each in self._recordings.values()):
            return {}
        counts = np.array([each.fallbacks or 0 for each in self._playing])
        asked = [len(each.actions) if each.decisions is None else each.decisions for each in self._playing]
        return {"fallbacks": counts, "decisions": np.array(asked)}

    def summarise(self, notes: Mapping[str, Array]) -> dict[str, Any]:
        if self.clairvoyant:
            return {"clairvoyant": True, "note": "It knew the traffic in advance, so it is not ranked."}
        if "fallbacks" not in notes:
            return {}
        unusable, steps = int(notes["fallbacks"].sum()), int(notes["decisions"].sum())
        return {
            "hint": self._hint,
            "fallback": self._fallback,
            "fallback_share": unusable / max(steps, 1),
            "note": fallback_note(unusable, steps, self._hint, self._fallback),
        }

    def _places(self, state: StateView) -> Iterable[tuple[Recording, int]]:
        return zip(map(self._recordings.__getitem__, state.seed.tolist()), state.step.tolist(), strict=True)


def _other_rules(task: Task[Any], recording: Recording) -> str:
    """Why it cannot be played again."""
    fault = f"is a recording of {task.rules_of(recording)}"
    if task.is_earlier(recording):
        return f"{fault}, which {task.rules} cannot play again; clearway score shows its stored result"
    return f"{fault}, not of {task.rules}"


def recording_files(folder: Path) -> list[Path]:
    """Those that make up a folder's board. Archives made on a Mac add "._" files, which do not."""
    found = [*folder.glob("*.json"), *folder.glob("*/*.json")]
    return sorted(path for path in found if not path.name.startswith("."))


def load_replays(task: Task[Any], source: Path) -> Sequence[Recorded]:
    """A controller for each agent in a recording, a folder of them, or a folder of such folders."""
    by_agent: dict[tuple[str, str, int], dict[Path, Recording]] = {}
    for path in [source] if source.is_file() else recording_files(source):
        recording = read_model(path, Recording, "recording")
        by_agent.setdefault((recording.agent, recording.id, recording.revision), {})[path] = recording
    if not by_agent:
        raise InputError(
            f"{str(source)!r} holds no recordings; for an agent in a Python file, write FILE.py:CLASS"
        )
    return [
        StoredResult(task, own) if all(map(task.is_earlier, own.values())) else Replay(task, own)
        for own in by_agent.values()
    ]
