"""A Stable-Baselines3 zip as a controller."""

import io
import json
import pickle
import zipfile
from pathlib import Path
from typing import Any

import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.save_util import json_to_data

from clearway.core.agent import Controller
from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.core.errors import InputError, JobError

_POLICIES = {each.__module__: each for each in (ActorCriticPolicy, MaskableActorCriticPolicy)}


class ZipAgent(Controller):
    """SB3's own loader unpickles the zip, which runs its code. A plain PPO or MaskablePPO can do without."""

    def __init__(self, path: Path, trust_code: bool) -> None:
        self._path = path
        try:
            with zipfile.ZipFile(path) as archive:
                data = json.loads(archive.read("data"))
                self._weights = torch.load(io.BytesIO(archive.read("policy.pth")), "cpu", weights_only=True)
            self._kind, self._options = (
                _POLICIES.get(data["policy_class"]["__module__"]),
                data["policy_kwargs"],
            )
        except (
            OSError,
            zipfile.BadZipFile,
            KeyError,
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
        self._policy: Any = self._kind(
            batch.observation_space, batch.action_space, lambda _: 0.0, **self._options
        )
        try:
            self._policy.load_state_dict(self._weights)
        except RuntimeError:
            raise InputError(f"{str(self._path)!r} was trained on another task, settings or hooks") from None

    def act(self, batch: Batch, observation: Array) -> Array:
        masks = (
            {"action_masks": batch.action_masks()}
            if isinstance(self._policy, MaskableActorCriticPolicy)
            else {}
        )
        actions: Array = self._policy.predict(observation, deterministic=True, **masks)[0]
        return actions
