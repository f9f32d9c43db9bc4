"""What the Study tab sends. No field is a path."""

from typing import Literal

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field, JsonValue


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
    nodes: str | None = None


class Draft(_Request):
    project: dict[str, JsonValue] = Field(description="A project file's tables, with its volumes written out")


class StudyOrder(Draft):
    upload: Upload | None = Field(
        None, description="If it is a UTDF file and is unedited, the plan is one too"
    )
    effort: float = Field(1, gt=0, le=2)
