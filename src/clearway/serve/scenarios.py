"""The only settings that a caller can choose: which generated network or sector is run, and for how long."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from clearway.core.errors import InputError, unknown, whole_number
from clearway.formats.generated.kinds import KINDS
from clearway.sector import config as sector
from clearway.street.task import STREET

SCENARIOS = {"street": tuple(KINDS), "sector": tuple(sector.SCENARIOS)}
_HOUR = {"street": 3600 // STREET.defaults.decision_interval, "sector": 3600 // sector.STEP}  # steps
_LISTED = " ".join(f"For {task}: {', '.join(names)}." for task, names in SCENARIOS.items())


class ScenarioChoice(BaseModel):
    """A part of each request that starts an episode. No field is a path, so no caller can name a file."""

    model_config = ConfigDict(strict=True, extra="forbid")

    scenario: str | None = Field(None, description=f"{_LISTED} The first by default")
    network_seed: int | None = Field(
        None, ge=0, lt=2**32, description="For street: which network of that kind"
    )
    max_steps: int | None = Field(
        None, ge=1, le=max(_HOUR.values()), description="For street and sector: by default, the whole hour"
    )

    def settings(self, task: str) -> dict[str, Any]:
        chosen = self.model_dump(include=set(ScenarioChoice.model_fields), exclude_none=True)
        if task not in SCENARIOS:
            if chosen:
                raise InputError(
                    f"{next(iter(chosen))} is for street or sector; {task} runs at its default settings"
                )
            return {}
        if task != STREET.name and "network_seed" in chosen:
            raise InputError(f"network_seed is for street; the seed draws all the traffic of {task}")
        if chosen.setdefault("scenario", SCENARIOS[task][0]) not in SCENARIOS[task]:
            raise unknown("scenario", self.scenario, SCENARIOS[task])
        # So that the store has one name for the whole hour.
        if self.max_steps and whole_number("max_steps", self.max_steps, 1, _HOUR[task]) == _HOUR[task]:
            del chosen["max_steps"]
        return chosen
