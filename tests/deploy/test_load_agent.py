"""`clearway.load_agent`: in a user's own loop, an agent takes the actions that it takes on the board."""

import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO

import clearway
from clearway import InputError, load_agent
from clearway.adapters.sb3 import BatchVecEnv
from clearway.agents.loading import AgentOptions, built_in_agents, name_agents
from clearway.agents.loading import load_agent as load_controller
from clearway.core.batch import Batch
from clearway.evaluate.play import steps

RELEASED = Path(__file__).parents[1] / "data/released"
SHORT = {"street": {"grid": "1x2", "max_steps": 40}}


def on_the_board(name, agent, seed, options=None, **settings):
    """The task's actions at each step."""
    task = clearway.TASKS[name]
    config, source = task.configure(settings), next(iter(name_agents(task, [agent]).values()))
    controller = load_controller(task, config, source, options or AgentOptions())
    batch = Batch(task, config.replace(controller.overrides), 1, hooks=controller.hooks)
    return [batch.actions[0].tolist() for _ in steps(batch, controller, np.array([seed]))][1:]


def in_a_loop(agent, seed, env=None):
    env = env or gym.make(agent.id, **agent.settings)
    (observation, _), taken, ended = env.reset(seed=seed), [], False
    agent.reset()
    while not ended:
        action, _ = agent.predict(observation)
        assert env.action_space.contains(action)
        observation, _, terminated, truncated, _ = env.step(action)
        taken.append(action.tolist())
        ended = terminated or truncated
    return taken


@pytest.mark.parametrize("name", ["ppo", "rule-based", "noop"])
def test_the_observation_is_enough(task, name):
    settings = SHORT.get(task.name, {})
    agent = load_agent(task.name, name, **settings)
    for seed in 1, 2:
        assert in_a_loop(agent, seed) == on_the_board(task.name, name, seed, **settings)


@pytest.mark.slow
@pytest.mark.parametrize("task_name", ["flight4d", "basic_flow", "fair_easy", "street"])
def test_every_built_in_agent_plays_with_its_env(task_name):
    task, settings = clearway.TASKS[task_name], SHORT.get(task_name, {})
    for name in built_in_agents(task).keys() - {"llm", "optimised", "existing"}:
        own = load_controller(task, task.configure(settings), name, AgentOptions()).overrides
        env = gym.make(task.id, **settings, **own)
        agent = load_agent(task_name, name, env=env, effort=0.1)
        for seed in 1, 2:
            expected = on_the_board(task_name, name, seed, AgentOptions(effort=0.1), **settings)
            assert in_a_loop(agent, seed, env) == expected, name


def test_rows_keep_their_own_memories_through_autoresets():
    agent = load_agent("fair_hard", "ppo")
    envs = gym.make_vec(agent.id, 3, autoreset_mode="SameStep")
    observation, _ = envs.reset(seed=1)
    for _ in range(2):
        seeds, taken, ended = envs.batch.state.seed.tolist(), [], [False]
        while not any(ended):
            taken.append(agent.predict(observation)[0])
            observation, _, _, ended, _ = envs.step(taken[-1])
        assert np.transpose(taken).tolist() == [on_the_board("fair_hard", "ppo", seed) for seed in seeds]


def test_a_control_inside_the_engine_is_in_the_settings():
    agent = load_agent("street", "actuated", **SHORT["street"])
    assert agent.settings == {**SHORT["street"], "control": "actuated"}
    env = gym.make(agent.id, **agent.settings)
    in_a_loop(agent, 900_000, env)
    board = clearway.score("street", {"built in": "actuated", "loaded": agent}, 1, **SHORT["street"])
    assert env.batch.state.delay[0] == board["built in"]["delay"] == board["loaded"]["delay"]
    with pytest.raises(InputError, match="control='actuated'"):
        load_agent("street", "actuated", env=gym.make(agent.id, **SHORT["street"]))


def test_a_run_names_its_own_task_and_settings(cli, tmp_path):
    run = tmp_path / "run"
    assert cli("train flight4d --n-flights 3 --steps 256 --n-envs 16 --out", run).status == 0
    agent = load_agent(run)
    assert (agent.id, agent.settings) == ("Flight4DEnv-v0", {"n_flights": 3})
    assert in_a_loop(agent, 1) == on_the_board("flight4d", run, 1, n_flights=3)
    assert load_agent(run, max_steps=9).settings == {"n_flights": 3, "max_steps": 9}
    assert load_agent("flight4d", run).settings == {}
    for seed in "01":
        shutil.copytree(run, tmp_path / f"seeds/seed-{seed}")
    with pytest.raises(InputError, match=r"several runs; name one, such as .*seed-0"):
        load_agent(tmp_path / "seeds")


@pytest.mark.parametrize("hooks", ["flight_hooks.py", "flight_actions.py"])
def test_a_run_with_hooks_plays_the_plain_env_through_them(cli, tmp_path, examples, hooks):
    run = tmp_path / "run"
    assert cli("train flight4d --steps 256 --n-envs 16 --hooks", examples / hooks, "--out", run).status == 0
    with pytest.raises(InputError, match="trust"):
        load_agent(run)
    with pytest.raises(InputError, match=r"env=gym.make\('Flight4DEnv-v0'\)"):
        load_agent(run, trust_code=True)
    env = gym.make("Flight4DEnv-v0")
    expected = on_the_board("flight4d", run, 1, AgentOptions(trust_code=True))
    assert in_a_loop(load_agent(run, env=env, trust_code=True), 1, env) == expected


def test_a_zip_gets_the_masks_from_the_observation(tmp_path):
    path = tmp_path / "model.zip"
    model = MaskablePPO("MlpPolicy", BatchVecEnv("Flight4DEnv-v0", 2), seed=0)
    model.policy.action_net.bias.data = torch.arange(36.0)  # so it takes the last legal action
    model.save(path)
    taken = in_a_loop(load_agent("flight4d", path), 1)
    assert taken == on_the_board("flight4d", path, 1)
    assert len(set(taken)) > 1


def test_a_file_of_code_plays_one_episode_at_a_time(tmp_path):
    (tmp_path / "counter.py").write_text(
        "class Counter:\n"
        "    def reset(self):\n"
        "        self.count = 0\n"
        "    def predict(self, observation, deterministic=True):\n"
        "        self.count += 1\n"
        "        return self.count % 3, None\n"
    )
    agent = load_agent("basic_flow", f"{tmp_path}/counter.py:Counter")
    assert in_a_loop(agent, 1)[:4] == in_a_loop(agent, 2)[:4] == [1, 2, 0, 1]
    with pytest.raises(InputError, match="one episode at a time"):
        agent.predict(gym.make_vec(agent.id, 2).reset(seed=0)[0])


def test_a_planner_refuses_what_it_has_not_planned():
    env = gym.make("Flight4DEnv-v0")
    agent = load_agent("flight4d", "planner", env=env, effort=0.1)
    first, _ = env.reset(seed=1)
    agent.predict(first)
    env.reset(seed=2)
    later, *_ = env.step(0)
    with pytest.raises(InputError, match="last observation"):
        agent.predict(first)
    with pytest.raises(InputError, match="from their first step"):
        agent.predict(later)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: load_agent("flight4d"), "name an agent after the task"),
        (lambda: load_agent("ppo"), "name its task first"),
        (lambda: load_agent("flight4d", "random"), "needs the episode's state"),
        (lambda: load_agent("flight4d", "random", env=gym.make("CartPole-v1")), "one of Clearway's"),
        (lambda: load_agent("flight4d", "random", env=gym.make("clearway/FairEasy-v0")), "of the task fair"),
        (lambda: load_agent("flight4d", RELEASED / "3cd2592/recordings/flight4d"), "has recordings"),
        (lambda: load_agent("street", "ppo", control="actuated"), "sets control for itself"),
        (lambda: load_agent(RELEASED / "3cd2592/runs/street", site="1"), "unless you name the task"),
        (lambda: load_agent("flight4d", "ppo").predict(np.zeros(63)), r"\*\*agent.settings"),
        (lambda: load_agent("flight4d", "ppo").predict(np.full(103, np.nan)), "finite"),
        (lambda: load_agent("flight4d", "ppo").predict((np.zeros(103), {})), "array of numbers"),
        (lambda: load_agent("flight4d", "ppo").predict(np.zeros(103), False), "must be True"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_importing_loads_neither_torch_nor_onnx():
    code = "import sys, clearway.cli; assert not {'torch', 'onnx', 'onnxruntime'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True)
