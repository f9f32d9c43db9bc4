"""`sector` beside BlueSky: the tracks, the losses and the speed."""

import itertools
import statistics
import tempfile
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from clearway.benchmarks.stepping import take_turns
from clearway.core.agent import Noop
from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.evaluate.play import play_batch
from clearway.formats.tracks.atmosphere import EARTH_RADIUS
from clearway.formats.tracks.bluesky_process import BlueSkyProcess
from clearway.sector import SECTOR, ProbingController
from clearway.sector.bluesky_engine import BlueSkyEngine
from clearway.sector.commands import Commands
from clearway.sector.config import STEP, Clearance

_GLOBE = "globe_x", "globe_y", "globe_z"
_CLEARANCES_EACH, _STEPS = 6, 120  # in 20 minutes


def track_errors(aircraft: int, seed: int, tick: float = 1.0) -> tuple[Array, Array]:
    """Each flight's greatest distance from BlueSky's track, in NM and in feet.

    The flights last 20 minutes in a 60 kt wind, and each gets about six clearances at random.
    """
    rng = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "long.scn")
        path.write_text(_long_flights(aircraft, rng))
        config = SECTOR.configure({"scn": path, "wind": 60, "max_steps": _STEPS})
        ours, theirs = Batch(SECTOR, config, 1), _in_bluesky(dict(config), tick)
    distances, heights = np.zeros((2, len(ours.layout.agents)))
    with closing(theirs):
        for batch in ours, theirs:
            batch.reset(seeds=[seed])
        counted = ours.occupied()[0]
        for _ in range(_STEPS):
            drawn = rng.integers(1, len(Clearance), ours.actions.shape)
            is_given = (rng.random(drawn.shape) < _CLEARANCES_EACH / _STEPS) & _mean_the_same(
                ours, theirs, drawn
            )
            for batch in ours, theirs:
                batch.step(drawn * is_given)
            counted &= ours.occupied()[0] & theirs.occupied()[0]
            a, b = ours.arrays["fleet"][0], theirs.arrays["fleet"][0]
            apart = np.linalg.norm([a[name] - b[name] for name in _GLOBE], axis=0) * EARTH_RADIUS
            distances, heights = (
                np.maximum(distances, apart),
                np.maximum(heights, abs(a["altitude"] - b["altitude"])),
            )
    return distances[counted], heights[counted]


def _long_flights(aircraft: int, rng: np.random.Generator) -> str:
    lines = ["00:00:00.00>CIRCLE SECTOR 52 4 400"]
    for k in range(aircraft):
        north, east, heading = rng.uniform((50.5, 1.5, 0), (53.5, 6.5, 360))
        level, mach = rng.integers(28, 42) * 1000, rng.uniform(0.7, 0.85)
        lines.append(f"00:00:00.00>CRE AC{k} A320 {north} {east} {heading} {level} {mach}")
    return "\n".join(lines)


def _mean_the_same(ours: Batch, theirs: Batch, actions: Array) -> Array:
    """Whether a clearance is legal in both, and if it is to the next level, whether that is the same one."""
    parts, same = ours.state.network.parts, ours.allows(actions) & theirs.allows(actions)
    for name in "next_above", "next_below":
        a, b = (each.plain_observation[..., parts[name].start] for each in (ours, theirs))
        same &= abs(a - b) < 500
    return same


def _in_bluesky(settings: Mapping[str, Any], tick: float = 1.0) -> Batch:
    batch = Batch(SECTOR, SECTOR.configure({**settings, "engine": "bluesky"}), 1)
    assert isinstance(batch.engine, BlueSkyEngine)
    batch.engine.tick = tick
    return batch


def losses_with_no_action(settings: Mapping[str, Any], seeds: range) -> tuple[int, int]:
    """In our engine, and as BlueSky's own conflict detection counts them on the same flights."""
    ours, counted = Batch(SECTOR, SECTOR.configure(settings), len(seeds)), 0
    play_batch(ours, Noop(), np.array(seeds))
    with closing(_in_bluesky(settings)) as theirs:
        assert isinstance(theirs.engine, BlueSkyEngine)
        theirs.engine.detects = True
        for seed in seeds:
            play_batch(theirs, Noop(), np.array([seed]))
            counted += theirs.engine.episodes[0].process.call("losses")
    return int(ours.state.losses.sum()), counted


def speeds(settings: Mapping[str, Any], seconds: float) -> dict[str, float]:
    """Aircraft-seconds a second: ours, batched on one thread with observations, and plain BlueSky's.

    Ours replays the clearances of `rule-based`. BlueSky flies the aircraft that the first episode starts
    with, in steps of 1 s and with its usual performance model. It looks for no conflicts, and is given no
    clearances.
    """
    config = SECTOR.configure(settings)
    envs = gym.make_vec(SECTOR.id, SECTOR.layout(config).usual_batch, **settings)
    rule, played = ProbingController(), list[Array]()
    observation, _ = envs.reset(seed=0)
    batch: Batch = envs.batch  # type: ignore[attr-defined]
    creations = list(Commands(batch.state.network).comings_and_goings(batch.arrays["fleet"][0], 0))
    for _ in range(min(_STEPS, config.max_steps)):
        played.append(rule.predict(observation)[0])
        observation = envs.step(played[-1])[0]
    turns = itertools.cycle(enumerate(played))

    def step_ours() -> int:
        step, actions = next(turns)
        if not step:
            envs.reset(seed=0)
        return STEP * int(envs.step(actions)[-1]["flying"].sum())

    def step_theirs() -> int:
        return 60 * len(bluesky.call("fly", [], {}, 60))

    with closing(BlueSkyProcess()) as bluesky:
        bluesky.call("start", 1.0, True)
        bluesky.call("fly", creations, {}, 0)
        rounds = take_turns({"ours": step_ours, "bluesky": step_theirs}, seconds)
    rates = {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}
    return rates | {"ratio": statistics.median(each["ours"] / each["bluesky"] for each in rounds)}
