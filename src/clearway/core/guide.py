"""A task as it is put to a person who plays it by hand: the aim, the choices, and what the figures mean."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from clearway.core.view import BatchView


@dataclass(frozen=True)
class Choice:
    """One action, in plain words."""

    label: str
    action: Any
    """As the task takes it: a number, or a list with one for each of its agents."""
    refusal: str = ""
    """Why it cannot be taken now, if it cannot."""
    note: str = ""
    """What helps to choose it, such as the traffic that waits for it."""


@dataclass(frozen=True)
class Panel:
    """The choices for one aircraft or junction."""

    name: str
    status: str
    choices: Sequence[Choice]
    urgent: bool = False


class Guide(ABC):
    """It only reads. Whether an action is legal is the mask's to say, and the guide gives the reason."""

    meanings: ClassVar[Mapping[str, str]]
    """Of each figure in `Task.score_so_far`."""
    term_meanings: ClassVar[Mapping[str, str]]
    """Of each of the reward's terms."""
    wait_label: ClassVar[str]
    """For the action that changes nothing."""
    unsuitable_agents: ClassVar[Sequence[str]] = ()
    """Built-in agents that were made for other settings than a person is offered."""

    @abstractmethod
    def aim(self) -> str:
        """What to achieve, and the limits, in two or three sentences."""

    @abstractmethod
    def rules(self) -> Sequence[str]: ...

    @abstractmethod
    def panels(self, batch: BatchView, row: int) -> Sequence[Panel]:
        """In the order of `Painter.places`. Their choices keep their places from step to step."""

    @abstractmethod
    def ending(self, batch: BatchView, row: int) -> str:
        """Why an episode that has ended did so."""
