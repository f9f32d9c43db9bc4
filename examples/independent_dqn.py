"""Independent DQN, with a network for each junction: `python examples/independent_dqn.py`.

It trains three runs, and writes them as one row of a table in the folder `dqn`.
"""

import copy

import gymnasium as gym
import numpy as np
import torch
from torch import nn

import clearway

GAMMA, LEARNING_RATE, MINIBATCH = 0.9, 2e-3, 128
EPISODES_AT_ONCE, MEMORY, TARGET_EVERY = 8, 20_000, 50


class IndependentDQN(nn.Module):
    batched = True

    def __init__(self, junctions, length, phases):
        super().__init__()
        self.phases, self.learning_curve = phases, []
        self.networks = nn.ModuleList(
            nn.Sequential(nn.Linear(length, 64), nn.ReLU(), nn.Linear(64, phases)) for _ in range(junctions)
        )

    def forward(self, observation):
        """[episode, junction, phase]: the value of each phase that the mask allows."""
        values = [network(observation[:, j].log1p()) for j, network in enumerate(self.networks)]
        return torch.stack(values, 1).masked_fill(observation[..., -self.phases :] == 0, -torch.inf)

    @torch.no_grad()
    def predict(self, observation, deterministic=True):
        return self(torch.tensor(observation)).argmax(2).numpy(), None


def train(seed, rounds=10, **settings):
    """Each round plays `EPISODES_AT_ONCE` episodes to their end."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    envs = gym.make_vec("clearway/Street-v1", EPISODES_AT_ONCE, **settings)
    agent = IndependentDQN(*envs.single_observation_space.shape, int(envs.single_action_space.nvec[0]))
    target, optimiser = copy.deepcopy(agent), torch.optim.Adam(agent.parameters(), LEARNING_RATE)
    memory, steps = [], 0
    for done in range(rounds):
        exploration = max(1 - 2 * done / rounds, 0.05)
        observation, _ = envs.reset(seed=int(rng.integers(2**32, 2**52)))
        truncated = np.zeros(EPISODES_AT_ONCE, bool)
        while not truncated.any():
            actions, masks = agent.predict(observation)[0], envs.action_masks()
            any_legal = (rng.random(masks.shape) * masks).argmax(2)
            actions = np.where(rng.random(actions.shape) < exploration, any_legal, actions)
            following, _, _, truncated, info = envs.step(actions)
            rewards = info["junction_rewards"].astype(np.float32) / 100
            memory += zip(observation, actions, rewards, following, strict=True)
            del memory[:-MEMORY]
            learn(agent, target, optimiser, [memory[k] for k in rng.integers(len(memory), size=MINIBATCH)])
            observation, steps = following, steps + 1
            if steps % TARGET_EVERY == 0:
                target.load_state_dict(agent.state_dict())
        board = clearway.score("street", agent, seeds=2, seed0=800_000, progress=False, **settings)
        agent.learning_curve.append({"steps": steps * EPISODES_AT_ONCE, "delay": board.rows[0]["delay"]})
    return agent


def learn(agent, target, optimiser, transitions):
    """Episodes only ever run out of time, so the value of what follows always counts."""
    seen, actions, rewards, following = (
        torch.tensor(np.array(each)) for each in zip(*transitions, strict=True)
    )
    with torch.no_grad():
        wanted = rewards + GAMMA * target(following).amax(2)
    loss = nn.functional.smooth_l1_loss(agent(seen).gather(2, actions[..., None])[..., 0], wanted)
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()


if __name__ == "__main__":
    torch.set_num_threads(1)
    street = {"grid": "2x2", "max_steps": 240}
    methods = {"IDQN": [train(seed, **street) for seed in range(3)]}
    methods |= {name: name for name in ("fixed-time", "actuated", "max-pressure")}
    print(clearway.compare("street", methods, out="dqn", **street))
