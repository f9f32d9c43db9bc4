"""Our engine agrees with SUMO as closely as docs/fidelity.md says, on the streets that come with Clearway."""

from itertools import permutations
from pathlib import Path

import numpy as np
import pytest

from clearway.benchmarks.fidelity.agreement import agreement

ROOT = Path(__file__).parents[2]
SOURCES = {
    "corridor": {"project": ROOT / "examples/corridor/elm.toml"},
    "counts": {"counts": ROOT / "examples/main-and-first.csv"},
    "grid": {"grid": "2x2"},
    "synchro": {"utdf": ROOT / "tests/data/utdf/two-signals.csv"},
}
QUARTER_HOUR = {"max_steps": 180}

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def rows():
    """Mean delay in each engine over eight held-out seeds, for each source and each of four controllers."""
    sources = {name: source | QUARTER_HOUR for name, source in SOURCES.items()}
    found = agreement(sources, 8, None, ["fixed-time", "webster", "actuated", "max-pressure"])
    return [case._replace(movements=[])._asdict() for case in found.cases]


def test_delays_agree(rows):
    errors = np.abs([row["error"] for row in rows])
    assert len(errors) == 16
    assert np.median(errors) <= 0.02, rows
    assert errors.max() <= 0.07, rows


@pytest.mark.parametrize("source", SOURCES)
def test_a_controller_that_is_clearly_better_in_sumo_is_better_here(rows, source):
    pairs = permutations([row for row in rows if row["source"] == source], 2)
    clear = [(better, worse) for better, worse in pairs if better["sumo"] < 0.95 * worse["sumo"]]
    assert len(clear) >= 5  # of the six pairs, only actuated and max-pressure may be close
    assert [(better, worse) for better, worse in clear if better["model"] >= worse["model"]] == []
