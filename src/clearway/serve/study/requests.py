"""What the Study tab sends. No field is a path."""

from typing import Literal

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field, JsonValue, ValidationInfo, field_validator

from clearway.core.errors import InputError
from clearway.retiming.report_settings import ReportSettings
from clearway.roads.settings import SimulationSettings


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class File(_Request):
    name: str = Field(min_length=1, max_length=255)
    content: Base64Bytes


class Upload(_Request):
    files: list[File] = Field(
        min_length=1, max_length=50, description="One file, or a project and its counts"
    )
    units: Literal["feet", "metres"] | None = Field(None, description="By default the file's, or metres")
    site: str | None = None
    day: str | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    add_repeats: bool = False
    time_of_day: bool = False
    drives_on: Literal["right", "left"] = "right"
    nodes: str | None = None


class Draft(_Request):
    project: dict[str, JsonValue] = Field(description="A project file's tables, with its volumes written out")


class EditedModel(Draft):
    upload: Upload = Field(description="The UTDF file that the project was read from")


class StudyOrder(Draft):
    """The choices are those of `clearway study`."""

    upload: Upload | None = Field(None, description="If it is a UTDF file, the plan is one too")
    effort: float = Field(1, gt=0, le=2)
    period: str | None = Field(None, description="By default, all of them")
    cycle_range: list[int] = []
    favour: str | None = None
    lock: list[str] = Field([], description="The names of junctions whose signals keep their timing")
    neighbours: bool = True
    alternatives: bool = True
    report: ReportSettings = Field(default_factory=ReportSettings)

    @field_validator("cycle_range", "favour")
    @classmethod
    def _is_a_valid_setting(cls, value: object, field: ValidationInfo) -> object:
        """So that a wrong one is refused at once, and not after the wait for a worker."""
        try:
            SimulationSettings(**{str(field.field_name): value})
        except InputError as error:
            raise ValueError(str(error).partition(": ")[2]) from None  # the cause, without the setting's name
        return value
