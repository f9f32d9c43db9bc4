"""The agent `optimised`: what it may change, what it gains, and that a plan can be handed on."""

from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import clearway
from clearway import InputError
from clearway.core.search import Search
from clearway.street.config import Retiming
from clearway.street.model import model_of
from clearway.street.optimiser.offsets import best_angles, fit_waves
from clearway.street.optimiser.search import optimise
from clearway.street.timing.plans import retimable
from clearway.street.timing.splits import Splitter

STREET = clearway.TASKS["street"]
SYNCHRO = {"utdf": Path(__file__).parents[1] / "data/utdf/two-signals.csv", "max_steps": 180}


def test_any_wish_gives_a_plan_that_keeps_every_minimum_and_fills_its_cycle(examples):
    rng = np.random.default_rng(0)
    for settings in SYNCHRO, {"project": examples / "corridor/elm.toml"}, {"grid": "1x1", "pedestrians": 50}:
        config = STREET.configure(settings)
        model = model_of(config)
        for design, junction in zip(model.designs, model.junctions, strict=True):
            splitter = Splitter(retimable(design, config), junction, 1800)
            for _ in range(40):
                cycle = int(rng.integers(splitter.shortest_cycle, 150))
                splits = splitter.fitted(rng.uniform(-20, 90, len(splitter.own_splits)), cycle)
                swapped = [pair for pair in splitter.signal.lead_or_lag if rng.random() < 0.5]
                new, old = (
                    splitter.signal.program(splitter.retiming(splits, 7, swapped)),
                    design.signal.program,
                )
                assert new.cycle == pytest.approx(cycle)
                if config.source == "grid":
                    changed = {
                        k
                        for k, pair in enumerate(zip(new.steps, old.steps, strict=True))
                        if pair[0] != pair[1]
                    }
                    assert all("y" not in old.steps[k].lights + old.steps[k + 1].lights[12:] for k in changed)
                    continue
                before = {phase.number: phase for phase in old.phases}
                for phase, (starts, ends) in new.greens().items():
                    assert ends - starts == pytest.approx(phase.max_green)  # the rings meet at each barrier
                    assert (
                        phase.max_green
                        >= max(phase.min_green, phase.walk + phase.pedestrian_clearance) - 1e-9
                    )
                    assert vars(phase) | {"max_green": 0} == vars(before[phase.number]) | {"max_green": 0}


def test_only_a_left_that_cannot_trap_a_driver_may_lag(examples):
    config = STREET.configure({"project": examples / "corridor/elm.toml"})
    signals = [retimable(design, config) for design in model_of(config).designs]
    swaps = [
        [{signal.own.order[place] for place in pair} for pair in signal.lead_or_lag] for signal in signals
    ]
    assert swaps == [[], [], [{1, 2}, {5, 6}], []]


def test_a_plan_below_a_minimum_is_refused():
    plan = (Retiming(0, (20, 3, 20, 10)),)
    with pytest.raises(InputError, match="green of 3 s, below its minimum 7"):
        model_of(STREET.configure({"grid": "1x1", "control": "plan", "plan": plan}))


def test_offsets_are_found_from_random_trials():
    rng, lags = np.random.default_rng(0), np.array([1.0, -2.0])
    angles = rng.uniform(0, 2 * np.pi, (40, 3))
    costs = np.column_stack([np.ones(40), 5 - np.cos(np.diff(angles) - lags)]) + rng.normal(0, 0.1, (40, 3))
    means, waves = fit_waves(angles, costs, [[1], [0, 2], [1]])
    assert means == pytest.approx([1, 5, 5], abs=0.1)
    assert np.cos(np.diff(best_angles(waves, rng)) - lags) == pytest.approx(1, abs=0.01)


def test_it_beats_the_existing_plan_and_the_same_inputs_give_the_same_plan():
    config = STREET.configure(SYNCHRO)
    assert optimise(STREET, config, Search(0.05)) == optimise(STREET, config, Search(0.05))
    best, _ = clearway.score("street", ["existing", "optimised"], 8, effort=0.2, **SYNCHRO).rows
    assert (best["agent"], best["versus_next"]["differs"]) == ("optimised", True)


@pytest.mark.parametrize("rounds", [0, 30])
def test_ctrl_c_keeps_the_best_plan_so_far(rounds, caplog):
    @contextmanager
    def progress(label, total):
        left = iter(range(rounds))

        def advance(count):
            if next(left, None) is None:
                raise KeyboardInterrupt

        yield advance

    config = STREET.configure(SYNCHRO)
    own = tuple(retimable(design, config).own for design in model_of(config).designs)
    assert (optimise(STREET, config, Search(progress=progress)) == own) == (rounds == 0)
    assert "best plan so far" in caplog.text


def test_a_recording_carries_its_plan(tmp_path):
    settings = {"grid": "1x1", "max_steps": 60}
    played = clearway.score("street", "optimised", 2, effort=0.05, record=tmp_path, **settings)
    assert clearway.score("street", tmp_path).rows[0]["delay"] == played.rows[0]["delay"]
