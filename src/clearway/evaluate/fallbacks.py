"""How much of a language model's play is not its own. Boards and recordings must say so."""

from abc import abstractmethod
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from clearway.core.agent import Controller

Count = Annotated[int, Field(ge=0, lt=2**31)]


class Assistance(BaseModel):
    """The help that a language model had in one episode. For any other agent, every field is None."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True)

    fallbacks: Count | None = None
    """The steps for which it gave no usable answer."""
    decisions: Count | None = None
    """The number of times that it was asked. If that is not given, once a step."""
    hint: bool | None = None
    """Whether it was shown the recommendation of `rule-based`."""
    fallback: bool | None = None
    """Whether `rule-based` acted when its reply could not be used."""


class Assisted(Controller):
    """A controller that is, or may stand for, a language model."""

    @abstractmethod
    def assistance(self, row: int) -> Assistance: ...


def assistance_of(agent: Controller, row: int) -> Assistance:
    return agent.assistance(row) if isinstance(agent, Assisted) else Assistance()


def fallback_note(unusable: int, steps: int, hint: bool | None, fallback: bool | None) -> str:
    stand_in = "The rule-based controller" if fallback else "The action that changes nothing"
    share = unusable / max(steps, 1)
    note = f"{stand_in} took {share:.1%} of {steps} steps: those in which the model gave no usable reply."
    if hint is not None:
        note += f" The model was {'' if hint else 'not '}shown what rule-based recommends."
    return note
