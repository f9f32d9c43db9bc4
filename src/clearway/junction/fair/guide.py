"""The fair tasks for a person who plays them by hand."""

from collections.abc import Sequence
from typing import ClassVar

from clearway.core.guide import Choice, Guide, Panel
from clearway.core.view import BatchView
from clearway.junction.fair.config import SWITCH, FairConfig

_AXES = ("North-south", "East-west")


class FairGuide(Guide):
    meanings: ClassVar = {
        "return": "The sum of the rewards of all steps; higher is better",
        "total_cleared": "Vehicles that have crossed",
        "avg_waiting_time": "Steps waited per vehicle",
        "max_queue_length": "The most vehicles that have queued on one approach",
        "signal_switch_count": "Switches of the green",
        "congestion_score": "How full the junction is after the latest step, from 0 to 1",
        "avg_ev_clear_time": "Steps from an ambulance's arrival until it crosses",
        "fairness_score": "1 if all four approaches wait equally long, and less if they do not",
        "total_ev_penalty": "Reward lost to waiting ambulances",
    }
    term_meanings: ClassVar = {
        "throughput": "For vehicles that crossed",
        "density": "For vehicles waiting",
        "bottleneck": "For the longest queue",
        "switch": "For a switch",
        "fairness": "A bonus, or a cost for each starved approach",
        "golden_window": "For ambulances that crossed in time",
        "emergency_delay": "For ambulances waiting",
        "clip": "Keeps the reward between -1 and 1",
    }
    wait_label = "Keep the green"

    def __init__(self, config: FairConfig) -> None:
        self._config = config

    def aim(self) -> str:
        config = self._config
        return (
            f"Run the lights for {config.max_steps} steps, and switch seldom. Leave no queue on red for over "
            f"{config.starvation_limit} steps, and let each ambulance through within {config.golden_window}."
        )

    def rules(self) -> Sequence[str]:
        fewest, most = self._config.discharge
        return [
            f"The road with the green passes {fewest} to {most} vehicles a step, ambulances first.",
            "In the step of a switch it passes half as many. The other road flows from the next step.",
            f"An approach is starved after waiting on red for over {self._config.starvation_limit} steps.",
            f"An ambulance's golden window is its first {self._config.golden_window} steps.",
        ]

    def panels(self, batch: BatchView, row: int) -> Sequence[Panel]:
        status = f"{_AXES[batch.arrays['junction'][row].phase]} green."
        return [Panel("The lights", status, [Choice("Switch the green", SWITCH)])]

    def ending(self, batch: BatchView, row: int) -> str:
        return f"All {batch.state.step[row]} steps were played."
