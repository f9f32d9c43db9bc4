import numpy as np
import pytest
import torch

import clearway
from clearway.core.batch import Batch
from clearway.core.errors import InputError
from clearway.street.approaches import APPROACH_VALUES
from clearway.street.learning.first_features import OBSERVED, WIDTH, Features
from clearway.street.learning.first_policy import FirstPolicy
from clearway.train import launch
from clearway.train.agent import load_run
from clearway.train.arenas import Arenas
from clearway.train.checkpoint import Run, unpack
from clearway.train.options import SHIPPED
from clearway.train.ppo import standardised

STREET = clearway.TASKS["street"]


def test_features_pool_the_lanes_that_a_phase_serves_gains_and_loses():
    config = STREET.configure({"grid": "1x1", "demand": 0})
    observation = Batch(STREET, config, 1).reset(seeds=[0]).observation
    observation[0, 0, :4] = 6, 0, 12, 0  # stopped on the northbound and eastbound through lanes
    rows = Features(config)(torch.tensor(observation)).numpy()[0]
    served, gained, lost = rows[:, [9, 19, 29]].T * 6
    assert (served.tolist(), gained.tolist(), lost.tolist()) == ([6, 0, 12, 0], [0, 0, 12, 0], [0, 6, 6, 6])
    assert rows[0, OBSERVED] == 0 < rows[1:, OBSERVED].min()  # only a change takes time


def test_a_network_that_was_trained_on_the_observation_alone_ignores_the_rest():
    policy, stored = FirstPolicy(STREET.configure({"grid": "1x1"})), torch.rand(48, OBSERVED)
    inputs = torch.rand(WIDTH)
    assert torch.allclose(policy.fitted("encode.0.weight", stored) @ inputs, stored @ inputs[:OBSERVED])


def test_networks_give_way_to_new_ones_in_turn_and_are_never_those_that_are_scored():
    config = STREET.configure({"scenario": "easy", "max_steps": 8})
    options = {"networks": 2, "n_envs": 4, "rollout": 2}
    run = Run(format=1, task=STREET.name, id=STREET.id, settings={}, options=options, hooks=False)
    arenas, seeds = Arenas(STREET, config, run, None, None), []
    for update in range(5):
        arenas.move_on(update)
        seeds.append([arena.batch.config.network_seed for arena in arenas.current])
    assert (np.diff(seeds, axis=0) != 0).tolist() == [[0, 0], [0, 1], [0, 0], [1, 0]]
    assert len(np.unique(seeds)) == 4
    assert np.min(seeds) >= 2**31


def test_a_jammed_network_counts_no_more_than_a_quiet_one():
    quiet = torch.tensor([[1.0], [-1.0]])
    estimates = torch.cat([quiet, quiet, 100 * quiet - 500], 1)
    advantages, weights = standardised(estimates, torch.ones(2, 3, dtype=torch.bool), torch.arange(3))
    assert torch.allclose(advantages, quiet.expand(2, 3))
    assert weights[0].tolist() == pytest.approx([1, 1, 1e-4])


@pytest.mark.parametrize(
    ("line", "message"),
    [("street --networks 2", "needs a --scenario"), ("fair_easy --networks 2", "--networks is for street")],
)
def test_networks_need_the_generator(cli, tmp_path, line, message):
    result = cli(f"train {line} --out", tmp_path / "run")
    assert (result.status, message in result.err, (tmp_path / "run").exists()) == (2, True, False)


@pytest.mark.slow
def test_an_observation_of_ones_own_needs_one_width_on_every_network(cli, tmp_path):
    (tmp_path / "hooks.py").write_text("def observe(state, observation):\n    return observation\n")
    line = "train street --scenario easy --networks 2 --max-steps 8 --n-envs 4 --steps 64"
    line += f" --hooks {tmp_path}/hooks.py"
    assert "set --widths" in cli(f"{line} --out", tmp_path / "run").err
    assert cli(f"{line} --widths 20 4 6 --out", tmp_path / "run").status == 0


def with_a_flowing_green(**settings):
    """The shipped agent's chances, after 20 s of green, with a vehicle near each stop line."""
    agent = load_run(STREET, STREET.configure(settings), SHIPPED / "street", greedy=True, trust_code=False)
    config = STREET.configure(settings | agent.overrides)
    batch, parts = Batch(STREET, config, 1), STREET.network(config).parts
    batch.reset(seeds=[0])
    for _ in range(20):
        frame = batch.step(batch.actions * 0)
    seen, lanes = frame.observation.copy(), STREET.network(config).widths[0]
    near = parts["approaches"].start + APPROACH_VALUES.index("near") * lanes
    seen[..., parts["approaches"]], seen[..., parts["actuated"]] = 0, seen[..., parts["phase"]]
    seen[..., near : near + lanes] = 1

    def open_phases(**changes):
        changed = seen.copy()
        for name, value in changes.items():
            changed[..., parts[name]] = value
        inputs = torch.tensor(agent.policy.features(changed)), torch.tensor(batch.action_masks()[0])
        return int((agent.policy(*inputs)[0][0] > -1e6).sum())

    return open_phases


def test_the_policy_may_not_cut_a_young_green_that_is_flowing_at_a_signal_of_stages():
    open_phases = with_a_flowing_green(grid="1x1", demand=0)
    assert open_phases() == 1
    assert open_phases(age=40) == open_phases(emergency=1) == open_phases(approaches=0) == 4
    assert with_a_flowing_green(scenario="town")() > 1  # a ring controller


def started(tmp_path, settings, options=None, hooks=None):
    folder = tmp_path / f"run-{len(list(tmp_path.iterdir()))}"
    small = {"n_envs": 2} | (options or {})
    return launch.start(STREET, {"grid": "1x1"} | settings, small, folder, hooks, "cpu")[0]


def test_a_run_decides_each_second_unless_the_user_has_shaped_the_task(tmp_path, examples):
    assert started(tmp_path, {}).config.each_second
    assert started(tmp_path, {}, hooks=examples / "pressure_reward.py").config.each_second
    assert not started(tmp_path, {"phase_pairs": False}).config.phase_pairs
    for trainer in (
        started(tmp_path, {"decision_interval": 10}),
        started(tmp_path, {"approaches": False}),
        started(tmp_path, {}, {"network": "plain"}),
        started(tmp_path, {}, hooks=examples / "neighbours.py"),
    ):
        assert not (trainer.config.each_second or trainer.config.approaches)


def test_a_run_can_start_from_the_shipped_agent(tmp_path):
    shipped = unpack(STREET, SHIPPED / "street")[0]
    weights = started(tmp_path, {}, {"start_from": "ppo"}).agent.policy.state_dict()
    assert all(torch.equal(each, shipped[f"policy.{name}"]) for name, each in weights.items())
    with pytest.raises(InputError, match="another kind of network"):
        started(tmp_path, {"decision_interval": 5}, {"start_from": "ppo"})
    with pytest.raises(InputError, match="nowhere"):
        started(tmp_path, {}, {"start_from": str(tmp_path / "nowhere")})
