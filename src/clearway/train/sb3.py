"""A Stable-Baselines3 model, or its zip, as a controller."""

import base64
import inspect
import io
import json
import pickle
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.save_util import json_to_data

from clearway.adapters.base import agent_spaces
from clearway.core.agent import Controller
from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.core.errors import InputError, JobError
from clearway.core.files import note_input
from clearway.core.pickles import floats_of, read_inertly
from clearway.train.normalising import Traces, places_for_statistics, read_statistics

_POLICIES = {  # by their modules, which is all that a zip says of them outside its pickles
    "stable_baselines3.common.policies": "ActorCriticPolicy",
    "stable_baselines3.dqn.policies": "DQNPolicy",
    "sb3_contrib.common.maskable.policies": "MaskableActorCriticPolicy",
}


class _SB3Agent(Controller):
    """Where a task has several agents, a policy that was made for one of them plays for each."""

    _shape: tuple[int, ...]  # of one of the observations that it was trained on
    _normalise: Callable[[Array], Array] | None = None

    def without_state(self) -> Controller:
        return self

    def _spaces(self, batch: Batch, name: str) -> tuple[spaces.Box, spaces.Space[Any]]:
        """Those that the policy meets."""
        whole, layout = batch.observation_space, batch.layout
        if self._shape == whole.shape:
            return whole, batch.action_space
        if layout.agents and self._shape == whole.shape[1:]:
            return agent_spaces(batch)[0], batch.choices.of_agent
        raise InputError(
            f"{name} was trained on another task, settings, hooks or wrappers: "
            f"it takes observations of shape {self._shape}, and these are {whole.shape}"
        )

    def _play_with(self, predict: Callable[..., tuple[Any, Any]]) -> None:
        self._predict, self._memory = predict, None
        self._takes_masks = "action_masks" in inspect.signature(predict).parameters

    def act(self, batch: Batch, observation: Array) -> Array:
        rows, options = observation.reshape(-1, *self._shape), dict[str, Any]()
        if self._normalise:
            rows = self._normalise(rows)
        if self._takes_masks:
            options["action_masks"] = batch.action_masks().reshape(len(rows), -1)
        if self._memory is not None:  # of a recurrent policy
            options["state"] = self._memory
        actions, self._memory = self._predict(rows, deterministic=True, **options)
        return np.asarray(actions).reshape(batch.choices.shape)


class ModelAgent(_SB3Agent):
    """A model in memory. It plays under the `VecNormalize` that it has, without updating that."""

    def __init__(self, model: BaseAlgorithm) -> None:
        self._model, self._shape = model, model.observation_space.shape or ()
        self.hooks = getattr(model, "hooks", None)

    def start(self, batch: Batch) -> None:
        model: Any = self._model
        space, _ = self._spaces(batch, "the model")
        traces = Traces(model._last_obs, model._last_original_obs, isinstance(model, OnPolicyAlgorithm))
        if (wrapper := model.get_vec_normalize_env()) is not None:
            self._normalise = wrapper.normalize_obs
        elif traces.look_normalised(space):
            raise InputError(
                "the model was trained on normalised observations, and has no VecNormalize now; "
                "load it with env=VecNormalize.load(...)"
            )
        self._play_with(model.predict)


class ZipAgent(_SB3Agent):
    """SB3's own loader unpickles the zip, which runs its code. PPO, MaskablePPO and DQN can do without."""

    def __init__(self, path: Path, trust_code: bool) -> None:
        self._path, self._remarks = path, dict[str, Any]()
        note_input(path)
        try:
            with zipfile.ZipFile(path) as archive:
                data = json.loads(archive.read("data"))
                self._weights = torch.load(io.BytesIO(archive.read("policy.pth")), "cpu", weights_only=True)
            module, self._options = data["policy_class"]["__module__"], data["policy_kwargs"]
            self._kind = resolve_name(f"{module}:{_POLICIES[module]}") if module in _POLICIES else None
            self._shape = tuple(data["observation_space"]["_shape"])
            last, raw = (_stored_array(data.get(key)) for key in ("_last_obs", "_last_original_obs"))
            self._traces = Traces(last, raw, on_policy="gae_lambda" in data)
        except (
            OSError,
            zipfile.BadZipFile,
            KeyError,
            TypeError,
            ValueError,
            RuntimeError,
            pickle.UnpicklingError,
        ) as error:
            raise InputError(
                f"{str(path)!r} is damaged, or is not a Stable-Baselines3 model: {error}"
            ) from None
        if self._kind is None or ":serialized:" in self._options:
            if not trust_code:
                raise JobError(f"{str(path)!r} has pickled code in its policy; add --trust-code to run it")
            unpickled = json_to_data(
                json.dumps({key: data[key] for key in ("policy_class", "policy_kwargs")})
            )
            self._kind, self._options = unpickled["policy_class"], unpickled["policy_kwargs"]

    def start(self, batch: Batch) -> None:
        assert self._kind is not None
        observations, actions = self._spaces(batch, repr(str(self._path)))
        policy: Any = self._kind(observations, actions, lambda _: 0.0, **self._options)
        try:
            policy.load_state_dict(self._weights)
        except RuntimeError:
            raise InputError(f"{str(self._path)!r} was trained on another task, settings or hooks") from None
        self._find_statistics(observations)
        self._play_with(policy.predict)

    def summarise(self, notes: Mapping[str, Array]) -> dict[str, Any]:
        return self._remarks

    def _find_statistics(self, space: spaces.Box) -> None:
        needed, places = self._traces.look_normalised(space), places_for_statistics(self._path)
        found = next((each for each in places if each.is_file()), None)
        if needed and not found:
            raise InputError(
                f"{str(self._path)!r} was trained on normalised observations, and a zip leaves out their "
                f"statistics; save them beside it with VecNormalize.save({str(places[0])!r})"
            )
        if not found or not (needed or self._traces.surely_wrapped):
            return
        if statistics := read_statistics(found, self._shape):
            self._normalise = statistics.normalise
            self._remarks = {"note": f"Its observations are normalised by {found.name}."}


def _stored_array(entry: Mapping[str, str] | None) -> Array | None:
    return None if entry is None else floats_of(read_inertly(base64.b64decode(entry[":serialized:"])))
