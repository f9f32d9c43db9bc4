"""Small scenes on the equator, where a minute of arc is a mile, and north on the radar is true north."""

import math

import gymnasium as gym
import numpy as np
import pytest

MILES_PER_DEGREE = 6_371_000 / 1852 * math.pi / 180


def position(x, y):
    return f"{y / MILES_PER_DEGREE:.7f},{x / MILES_PER_DEGREE:.7f}"


class Scene:
    """A circle of 60 NM radius. Places are in NM east and north of its centre."""

    def __init__(self, path):
        self.path, self._lines = path, ["00:00:00.00>CIRCLE SECTOR 0,0 60"]

    def flight(self, name, entry, way_out, level=370, exit_level=None, due=0, mach=0.8):
        """Mach 0.8 is 459 kt from FL370 up, which is 1.275 NM in a step."""
        commands = [
            f"CRE {name} A320 {position(*entry)} 0 FL{level} M{mach}",
            f"ADDWPT {name} {position(*way_out)}",
        ]
        commands += [f"ALT {name} FL{exit_level}"] if exit_level else []
        self._lines += [f"00:{due // 60:02d}:{due % 60:02d}.00>{each}" for each in commands]
        self.path.write_text("\n".join(self._lines))
        return self

    def head_on(self, apart=0.0, level=370):
        """They would meet at the centre after 314 s."""
        return self.flight("EAST", (-40, 0), (40, 0)).flight("WEST", (40, apart), (-40, apart), level)

    def start(self, **settings):
        self.env = gym.make("clearway/Sector-v0", scn=self.path, **{"max_steps": 120, **settings}).unwrapped
        self.observation, self.info = self.env.reset(seed=0)
        return self

    def step(self, times=1, **clearances):
        """The clearances, by callsign, are given in the first of the steps."""
        for _ in range(times):
            action = np.zeros(self.env.action_space.shape, int)
            for name, clearance in clearances.items():
                action[self.row(name)] = clearance
            self.observation, self.reward, _, _, self.info = self.env.step(action)
            clearances = {}
        return self

    def finish(self):
        """The last info, with the board's figures."""
        batch = self.step(self.env.config.max_steps - self.info["time"] // 10).env.batch
        return self.info | {name: values.item() for name, values in batch.task.outcome(batch.state).items()}

    def flying(self):
        return [self.env.network.callsign(int(each)) for each in self.info["flight_numbers"] if each >= 0]

    def row(self, name):
        return list(self.info["flight_numbers"]).index(self.env.network.callsigns.index(name))

    def seen(self, name, part):
        values = self.observation[self.row(name), self.env.network.parts[part]]
        return values.item() if len(values) == 1 else values


@pytest.fixture
def scene(tmp_path):
    made = Scene(tmp_path / "scene.scn")
    yield made
    if hasattr(made, "env"):
        made.env.close()
