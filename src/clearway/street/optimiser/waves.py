"""Drafts whose offsets and orders of phases make green waves.

A short run shows when each stream has its green, which detectors may make other than the splits say. The
model in `platoons.py` then slides those greens against each other.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.core.cores import usable_cores
from clearway.core.task import Task
from clearway.roads.network.lights import PERMISSIVE, PROTECTED
from clearway.roads.network.roads import turn_across
from clearway.roads.timing.splits import Splitter
from clearway.street.config import StreetConfig
from clearway.street.model import model_of
from clearway.street.optimiser.platoons import STEP, Platoons
from clearway.street.optimiser.refining import Draft
from clearway.street.optimiser.streams import streams_of
from clearway.street.optimiser.trials import FAVOURED

_WARM_UP, _WATCHED = 200, 700  # s
# Shares of the saturation flow, and our assumptions.
_YIELDING = 0.5  # for a turn across traffic that must wait for gaps
_SELDOM = 0.1  # for a green that shows in under half the cycles


class WaveFinder:
    """`config` is from `trial_settings`."""

    def __init__(
        self,
        task: Task[Any],
        config: StreetConfig,
        splitters: Sequence[Splitter],
        random: np.random.Generator,
    ) -> None:
        model = model_of(config)
        self._task, self._splitters, self._random = task, splitters, random
        self._span = min(_WARM_UP + _WATCHED, model.seconds)
        self._config = config.replace({"decision_interval": 1, "max_steps": self._span})
        self._streams = streams_of(model, config)
        movements = [each.movement for each in self._streams]
        across = turn_across(model.network.drives_on_left)
        self._weights = [
            FAVOURED if (each.bound, each.turn) == (config.favour, "T") else 1 for each in movements
        ]
        self._yielding = np.array(
            [_YIELDING if each.paths[0].turn in (across, "U-turn") else 1 for each in movements]
        )

    def waves(
        self, drafts: Sequence[Draft], seed: int, tries: int, most_orders: int = 1
    ) -> list[list[Draft]]:
        """For each try, the drafts with new offsets and the same splits.

        Each signal may also take another order of its phases, from among its first `most_orders`.
        """
        may_move = [bool(each.cycle) and not each.is_kept and not each.keeps_middle for each in drafts]
        if not any(may_move) or not any(each.feeds for each in self._streams):
            return [list(drafts)]
        orders = [
            min(2 ** len(each.signal.lead_or_lag), most_orders) if moves else 1
            for each, moves in zip(self._splitters, may_move, strict=True)
        ]
        lights, found = self._lights(drafts, orders, seed), [list(drafts) for _ in range(tries)]
        for cycle, members in self._by_cycle(drafts).items():
            counts = [orders[j] * (j in members) for j in range(len(drafts))]
            platoons = Platoons(
                self._streams, self._weights, cycle, self._greens(lights, cycle), counts, may_move
            )
            for own in found:
                later, order = platoons.anneal(self._random)
                for j in (j for j in members if may_move[j]):
                    own[j] = replace(
                        drafts[j], middle=drafts[j].middle + later[j], swapped=drafts[j].swapped ^ order[j]
                    )
        return found

    def _by_cycle(self, drafts: Sequence[Draft]) -> dict[int, set[int]]:
        """The signals that keep each cycle. One on half of another's is counted with that."""
        cycles = {j: each.cycle for j, each in enumerate(drafts) if each.cycle and not each.is_kept}
        found: dict[int, set[int]] = {}
        for cycle in sorted(set(cycles.values()), reverse=True):
            placed = set[int]().union(*found.values())
            if any(own == cycle and j not in placed for j, own in cycles.items()):
                found[cycle] = {j for j, own in cycles.items() if cycle in (own, 2 * own)}
        for cycle, members in found.items():
            kept = (
                j for j, each in enumerate(drafts) if each.is_kept and self._splitters[j].signal.keeps_cycle
            )
            members |= {j for j in kept if cycle / self._splitters[j].signal.cycle in (1, 2)}
        return found

    def _lights(self, drafts: Sequence[Draft], orders: Sequence[int], seed: int) -> Array:
        """[second, order, stream]"""
        plans = [
            tuple(
                replace(draft, swapped=draft.swapped ^ (order % count)).retiming(splitter)
                for splitter, draft, count in zip(self._splitters, drafts, orders, strict=True)
            )
            for order in range(max(orders))
        ]
        batch = Batch(self._task, self._config, len(plans), threads=min(usable_cores(), len(plans)))
        batch.reset(seeds=[seed] * len(plans), options={"plans": plans})
        lights = batch.arrays["signals.groups"]["light"]
        groups, seen = [each.group for each in self._streams], []
        while batch.running.all():
            batch.step_checked(batch.actions)
            seen.append(lights[:, groups])
        return np.array(seen)

    def _greens(self, lights: Array, cycle: int) -> Array:
        """[order, stream, step], as `Platoons` takes them."""
        steps, seconds = round(cycle / STEP), np.arange(min(_WARM_UP, len(lights) // 4), len(lights))
        step_of = seconds % cycle * steps // cycle
        is_in_step = step_of == np.arange(steps)[:, None]  # [step, second]
        means = is_in_step / np.maximum(is_in_step.sum(axis=1, keepdims=True), 1)
        green, protected = (
            np.einsum("ts,sok->okt", means, lights[seconds] >= each) for each in (PERMISSIVE, PROTECTED)
        )
        shares: Array = protected + self._yielding[:, None] * (green - protected)
        return np.ascontiguousarray(shares * np.where(green > 0.5, 1, _SELDOM))
