"""`street` for a person who plays it by hand."""

from collections.abc import Sequence
from itertools import product
from typing import ClassVar

from clearway.core.compile import Record
from clearway.core.guide import Choice, Guide, Panel
from clearway.core.view import BatchView
from clearway.roads.network.records import NONE
from clearway.street.config import StreetConfig
from clearway.street.controllers import holding_action
from clearway.street.describe import NO_CHOICE, green_lengths, phase_in_words
from clearway.street.model import model_of
from clearway.street.topology import Topology


class StreetGuide(Guide):
    meanings: ClassVar = {
        "delay": "Seconds lost per vehicle, against driving on an empty road with green lights",
        "delay_p95": "95% of trips lose no more seconds than this. It is known only at the end",
        "travel_time": "Seconds per trip",
        "junction_travel_time": "Seconds per trip on the roads that lead to signals, as papers count it",
        "stops": "Stops per vehicle",
        "throughput": "Trips finished",
        "longest_queue": "The most vehicles that have queued for one lane",
        "gridlocked": "1 if a vehicle has stood still for minutes",
        "pedestrian_delay": "Seconds waited per pedestrian",
        "emergency_delay": "Seconds lost per emergency vehicle",
        "co2": "Kilograms of carbon dioxide from all vehicles, by SUMO's model",
    }
    term_meanings: ClassVar = {
        "vehicles": "Seconds that vehicles lost, per junction",
        "pedestrians": "Seconds that pedestrians waited, per junction",
        "emergency": "For time that emergency vehicles lost",
    }
    wait_label = "Hold every light"
    unsuitable_agents = ("existing",)  # a made-up network has no timing of its own

    def __init__(self, config: StreetConfig) -> None:
        self._config = config
        self._labels: list[list[str]] = []  # of each junction's phases, once they are needed

    def aim(self) -> str:
        return (
            "Run the signals so that traffic loses as little time as it can. "
            f"Every {self._config.step_seconds} s you can give one junction's green to other traffic. "
            "A green has a minimum length, and each change loses some seconds."
        )

    def rules(self) -> Sequence[str]:
        forces = (
            f"A signal changes by itself before anyone has waited {model_of(self._config).longest_wait} s."
        )
        return [
            "A phase is a set of movements that have a green together. Northbound traffic is heading up.",
            f"A vehicle is waiting if it has stopped within {self._config.detector_range:g} m of the line. "
            "One in a lane that two phases serve counts for both.",
            "The signals put in the yellow and the all-red themselves, so that no change is unsafe.",
            "A left turn that shares its green with oncoming traffic waits for a gap.",
            *([] if self._config.protocol else [forces]),
            "A built-in agent can change every junction in the same step.",
        ]

    def panels(self, batch: BatchView, row: int) -> Sequence[Panel]:
        model = model_of(self._config)
        if not self._labels:
            network = Topology(model)
            self._labels = [
                [phase_in_words(turns, phase).capitalize() for phase in range(count)]
                for turns, count in zip(network.movements, network.phase_counts, strict=True)
            ]
        controllers, masks = batch.arrays["signals.controllers"][row], batch.action_masks()[row]
        lengths, panels = green_lengths(self._config), []
        holding = [holding_action(batch, row, j) for j in range(len(controllers))]
        for j, (controller, labels) in enumerate(zip(controllers, self._labels, strict=True)):
            choices, waiting = [], _waiting_by_phase(batch, row, j)
            for action, ((phase, label), length) in enumerate(product(enumerate(labels), lengths)):
                refusal = "" if masks[j, action] else _refusal(controller)
                actions = [*holding[:j], action, *holding[j + 1 :]]
                choices.append(Choice(label + length, actions, refusal, f"{waiting[phase]} waiting"))
            state = "Changing to" if controller.changing else "Green"
            status = f"{state}: {labels[controller.target].lower()}."
            if len(labels) == 1:
                status = f"{NO_CHOICE}."
            panels.append(Panel(f"Junction {model.network.signals[j].id}", status, choices))
        return panels

    def ending(self, batch: BatchView, row: int) -> str:
        return f"All {batch.state.step[row]} steps were played."


def _waiting_by_phase(batch: BatchView, row: int, junction: int) -> list[int]:
    """The stopped vehicles that the detectors see, on the lanes to which each phase gives a green."""
    network: Topology = batch.state.network
    stopped, turns = (
        batch.plain_observation[row, junction, network.parts["stopped"]],
        network.movements[junction],
    )
    phases = range(network.phase_counts[junction])
    served = ({lane for turn in turns if phase in turn.phases for lane in turn.lanes} for phase in phases)
    return [round(stopped[list(lanes)].sum()) for lanes in served]


def _refusal(controller: Record) -> str:
    """Why the mask forbids a phase."""
    if controller.forced != NONE:
        return "Others have waited too long"
    if controller.changing:
        return "The lights are changing"
    return "The minimum green is not over" if controller.asked == NONE else "The chosen green is not over"
