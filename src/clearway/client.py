"""Typed OpenEnv clients for `clearway serve`. They need the `serve` extra."""

from typing import Any, ClassVar
from urllib.parse import urlsplit

from openenv.core.client_types import StepResult
from openenv.core.env_client import EnvClient

from clearway.serve.models import (
    EpisodeState,
    FairAction,
    FairObservation,
    FlightAction,
    FlightObservation,
    SectorAction,
    SectorObservation,
    SectorState,
    StreetAction,
    StreetObservation,
    StreetState,
    TrafficAction,
    TrafficObservation,
    TrafficState,
)

__all__ = [
    "EpisodeState",
    "FairAction",
    "FairObservation",
    "FairSignalClient",
    "FlightAction",
    "FlightClient",
    "FlightObservation",
    "SectorAction",
    "SectorClient",
    "SectorObservation",
    "SectorState",
    "StreetAction",
    "StreetClient",
    "StreetObservation",
    "StreetState",
    "TrafficAction",
    "TrafficControlEnv",
    "TrafficObservation",
    "TrafficState",
]


class _Client(EnvClient):  # type: ignore[misc]
    """`base_url` is the server's, with or without this client's own path."""

    _path: ClassVar[str]
    _observation: ClassVar[Any]
    _state_model: ClassVar[Any] = EpisodeState

    def __init__(self, base_url: str | None = None, **options: Any) -> None:
        if base_url and not urlsplit(base_url).path.rstrip("/").endswith(self._path):
            base_url = base_url.rstrip("/") + self._path
        super().__init__(base_url, **options)

    def _step_payload(self, action: Any) -> dict[str, Any]:
        return action if isinstance(action, dict) else dict(action.model_dump(exclude_defaults=True))

    def _parse_result(self, payload: dict[str, Any]) -> Any:
        ending = {"reward": payload.get("reward"), "done": payload.get("done", False)}
        return StepResult(observation=self._observation(**payload["observation"], **ending), **ending)

    def _parse_state(self, payload: dict[str, Any]) -> Any:
        return self._state_model(**payload)


class TrafficControlEnv(_Client):
    """The control tasks: `TrafficAction` in, `TrafficObservation` and `TrafficState` out."""

    _path, _observation, _state_model = "", TrafficObservation, TrafficState


class FairSignalClient(_Client):
    """The fair tasks: `FairAction` in, `FairObservation` and `EpisodeState` out."""

    _path, _observation = "/fair", FairObservation


class FlightClient(_Client):
    """The flight tasks: `FlightAction` in, `FlightObservation` and `EpisodeState` out."""

    _path, _observation = "/flight4d", FlightObservation


class _PatientClient(_Client):
    def __init__(self, base_url: str | None = None, **options: Any) -> None:
        """It waits longer for a reply than OpenEnv does, since a server's first episode has to compile."""
        super().__init__(base_url, **{"message_timeout_s": 600, **options})


class StreetClient(_PatientClient):
    """`street`: `StreetAction` in, `StreetObservation` and `StreetState` out."""

    _path, _observation, _state_model = "/street", StreetObservation, StreetState


class SectorClient(_PatientClient):
    """`sector`: `SectorAction` in, `SectorObservation` and `SectorState` out."""

    _path, _observation, _state_model = "/sector", SectorObservation, SectorState
