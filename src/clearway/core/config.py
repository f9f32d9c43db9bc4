"""A task's settings: typed, frozen, and checked before compiled code sees them."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeVar

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, field_validator

from clearway.core.compile import Array, record
from clearway.core.errors import InputError, check_known
from clearway.core.faults import cause_of

T = TypeVar("T", int, float)


def _ascending(bounds: tuple[T, T]) -> tuple[T, T]:
    if bounds[0] > bounds[1]:
        raise ValueError("the lower bound should come first")
    return bounds


Range = Annotated[tuple[T, T], AfterValidator(_ascending)]  # inclusive
Weight = Annotated[float, Field(ge=0, le=1e6)]


class Config(BaseModel):
    """The base of each rule set's settings. A field's docstring is its help text."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True, use_attribute_docstrings=True
    )

    weights: ClassVar[tuple[str, ...]] = ()
    """The settings that change the reward and nothing else. Boards put them back to standard."""
    set_by_controllers: ClassVar[tuple[str, ...]] = ()
    """The settings that belong to whoever plays: see `Controller.overrides`."""
    chosen_by_agents: ClassVar[tuple[str, ...]] = ()
    """Settings that shape only what an agent sees and asks for. A user may give them, and an agent may
    override them."""

    @classmethod
    def left_to_agents(cls) -> tuple[str, ...]:
        """The settings that `Controller.overrides` may have."""
        return *cls.set_by_controllers, *cls.chosen_by_agents

    def __init__(self, **settings: Any) -> None:
        check_known("setting", settings, type(self).model_fields)
        try:
            super().__init__(**settings)
        except ValidationError as error:
            fault = error.errors()[0]
            cause = cause_of(fault)
            if fault["loc"]:
                name = str(fault["loc"][0])
                cause = f"bad setting {name}={settings[name]!r}: {cause}"
            raise InputError(cause) from None

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_booleans(cls, value: Any, field: Any) -> Any:
        if isinstance(value, bool) and cls.model_fields[field.field_name].annotation is not bool:
            raise ValueError("it should be a number")
        return value

    def replace(self, changes: Mapping[str, Any]) -> Self:
        """A copy with some settings changed, checked like a new one."""
        return type(self)(**{**dict(self), **changes})

    def choosable(self, overrides: Mapping[str, Any]) -> dict[str, Any]:
        """Those of an agent's overrides that shape only what it sees and asks for."""
        return {name: value for name, value in overrides.items() if name in self.chosen_by_agents}

    def absolute_paths(self) -> dict[str, object]:
        """For the settings that name a file, or several."""
        paths: dict[str, object] = {}
        for name, value in self:
            if isinstance(value, Path):
                paths[name] = value.absolute()
            elif isinstance(value, tuple) and value and isinstance(value[0], Path):
                paths[name] = tuple(each.absolute() for each in value)
        return paths

    def to_store(self) -> dict[str, Any]:
        """As JSON, with absolute paths, so that they can be used from any folder."""
        return self.replace(self.absolute_paths()).model_dump(mode="json")

    def pack(self) -> Array:
        """The numeric settings, as the one-record array that kernels read."""
        dtype = _packed_dtype(type(self))
        return np.array([tuple(getattr(self, name) for name in dtype.names or ())], dtype)


@cache
def _packed_dtype(kind: type[Config]) -> np.dtype[Any]:
    defaults = {name: np.asarray(value) for name, value in kind()}
    return record(
        *[(name, each.dtype, each.shape) for name, each in defaults.items() if each.dtype.kind in "bif"]
    )
