"""`Comparison`: methods, each of one training run or several, across scenarios."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np

from clearway.comparison.curves import Curve, History, combine
from clearway.comparison.runs import figures_of_runs, holm, method_interval, methods_p_value
from clearway.core.compile import Array
from clearway.core.config import Config
from clearway.core.task import Column, Task
from clearway.evaluate.fingerprint import distinct
from clearway.evaluate.play import Outcomes
from clearway.evaluate.statistics import SIGNIFICANCE

ByJunction = Mapping[str, Mapping[str, float]]  # a junction -> its figures


@dataclass
class Entry:
    """One method's results on one scenario."""

    runs: dict[str, Outcomes]
    junctions: list[ByJunction] = field(default_factory=list)
    """For each run, if the task has any."""
    histories: list[History] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    clairvoyant: bool = False
    """If so, it is not in the running for the best."""
    hooked: bool = False
    """Whether it played through hooks."""

    def has(self, column: Column) -> bool:
        return all(column.name in run for run in self.runs.values())

    def values(self, column: Column) -> Array:
        """[run, seed]"""
        return np.array([run[column.name] for run in self.runs.values()], float)


@dataclass
class Scenario:
    config: Config
    seeds: Array
    entries: dict[str, Entry] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    """Why a method has no entry."""


class Comparison:
    """Each of `rows`, `tests` and `junctions` is a list of dicts, as in the CSV files."""

    def __init__(
        self,
        task: Task[Any],
        methods: Sequence[str],
        scenarios: Mapping[str, Scenario],
        shown: Sequence[Column],
    ) -> None:
        """`shown` has the columns that get a table."""
        self.task, self.methods = task, list(methods)
        self.scenarios, self.shown = dict(scenarios), list(shown)
        self.rows = [row for name in scenarios for row in self._rows(name)]
        self.tests = [test for name in scenarios for test in self._tests(name)]
        self.junctions = [row for name in scenarios for row in self._junctions(name)]
        self.rejected = [
            {"agent": f"{method} on {name}", "reason": reason}
            for name, scenario in scenarios.items()
            for method, reason in scenario.failures.items()
        ]

    def row(self, scenario: str, method: str, column: str) -> dict[str, Any] | None:
        wanted = scenario, method, column
        return next((r for r in self.rows if (r["scenario"], r["method"], r["column"]) == wanted), None)

    def test(self, scenario: str, method: str, versus: str, column: str) -> dict[str, Any]:
        """The test between two methods, which may name them in either order."""
        for each in self.tests:
            pair = {each["method"], each["versus"]}
            if (each["scenario"], pair, each["column"]) == (scenario, {method, versus}, column):
                return each
        raise KeyError(f"there is no test of {method} against {versus} in {column} on {scenario}")

    def best(self, scenario: str, column: Column) -> list[str]:
        """The methods that share the best mean, if the column has a good direction."""
        direction, entries = column.better or column.wanted, self.scenarios[scenario].entries
        means = {
            method: row["mean"]
            for method, entry in entries.items()
            if not entry.clairvoyant and (row := self.row(scenario, method, column.name))
        }
        if direction is None or len(means) < 2:
            return []
        best = (min if direction == "lower" else max)(means.values())
        return [method for method, mean in means.items() if mean == best]

    def curves(self) -> dict[tuple[str, Column], dict[str, Curve]]:
        """For each scenario and ranking column: the curve of each method that has one."""
        panels = {}
        for name, scenario in self.scenarios.items():
            for column in self.task.columns_for(scenario.config):
                found = {m: combine(entry.histories, column.name) for m, entry in scenario.entries.items()}
                curves = {method: curve for method, curve in found.items() if curve}
                if curves and (column.better or column in self.shown):
                    panels[name, column] = curves
        return panels

    def episodes(self) -> Iterator[dict[str, Any]]:
        for name, scenario in self.scenarios.items():
            columns = self.task.columns_for(scenario.config)
            for method, entry in scenario.entries.items():
                for run, outcomes in entry.runs.items():
                    for k, seed in enumerate(scenario.seeds.tolist()):
                        figures = {
                            each.name: float(outcomes[each.name][k]) for each in filter(entry.has, columns)
                        }
                        yield {"scenario": name, "method": method, "run": run, "seed": seed, **figures}

    def _rows(self, name: str) -> Iterator[dict[str, Any]]:
        scenario = self.scenarios[name]
        for method, entry in scenario.entries.items():
            evidence = distinct(*entry.runs.values())
            for column in filter(entry.has, self.task.columns_for(scenario.config)):
                values = entry.values(column)
                low, high = method_interval(column, values, evidence) or (None, None)
                yield (
                    {"scenario": name, "method": method, "column": column.name}
                    | {"runs": len(values), "seeds": len(scenario.seeds)}
                    | _over_runs(figures_of_runs(column, values))
                    | {"low": low, "high": high}
                )

    def _tests(self, name: str) -> Iterator[dict[str, Any]]:
        scenario = self.scenarios[name]
        pairs = list(combinations(scenario.entries.items(), 2))
        evidence = [distinct(*ours.runs.values(), *theirs.runs.values()) for (_, ours), (_, theirs) in pairs]
        for column in self.task.columns_for(scenario.config):
            tests: list[dict[str, Any]] = []
            for ((method, ours), (versus, theirs)), seeds in zip(pairs, evidence, strict=True):
                if not (ours.has(column) and theirs.has(column)):
                    continue
                first, second = ours.values(column), theirs.values(column)
                gap = figures_of_runs(column, first).mean() - figures_of_runs(column, second).mean()
                tests.append(
                    {"scenario": name, "column": column.name, "method": method, "versus": versus}
                    | {"difference": float(gap), "p_value": methods_p_value(column, first, second, seeds)}
                )
            for test, corrected in zip(tests, holm([each["p_value"] for each in tests]), strict=True):
                yield test | {"p_holm": corrected, "differs": corrected < SIGNIFICANCE}

    def _junctions(self, name: str) -> Iterator[dict[str, Any]]:
        for method, entry in self.scenarios[name].entries.items():
            for junction in dict.fromkeys(each for run in entry.junctions for each in run):
                runs = [run[junction] for run in entry.junctions if junction in run]
                for column in runs[0]:
                    yield (
                        {"scenario": name, "method": method, "junction": junction, "column": column}
                        | {"runs": len(runs)}
                        | _over_runs(np.array([run[column] for run in runs]))
                    )


def _over_runs(figures: Array) -> dict[str, Any]:
    return {"mean": float(figures.mean()), "sd": float(figures.std(ddof=1)) if len(figures) > 1 else None}
