"""The process that runs BlueSky. It imports nothing of ours, and writes only in its working folder.

Distances are in metres and speeds in metres a second, as BlueSky has them.
"""

import pickle
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

# The compiled geometry turns half of the bearings by 180 degrees.
# The usual plugins would log, and delete flights.
_SETTINGS = "prefer_compiled = False\nenabled_plugins = []\n"


class Worker:
    def __init__(self) -> None:
        import bluesky

        folder = Path.cwd()
        usual = (Path(bluesky.__file__).parent / "resources" / "default.cfg").read_text("utf-8")
        (folder / "settings.cfg").write_text(f"{usual}\n{_SETTINGS}", "utf-8")
        bluesky.init(mode="sim", detached=True, workdir=folder)
        from bluesky.traffic.performance.perfbase import PerfBase

        self._bluesky, self._no_limits = bluesky, type("NoLimits", (PerfBase,), {})
        self._lost: set[frozenset[str]] = set()

    def start(self, tick: float, has_own_limits: bool = False) -> None:
        """Begin an episode, with steps of this many seconds.

        BlueSky's own ceilings and speed limits would refuse real flights. Its command PERF OFF, which should
        lift them, leaves it unable to take a step, so an empty performance model is put in their place.
        """
        self._bluesky.sim.reset()
        if not has_own_limits:
            self._no_limits.select()  # type: ignore[attr-defined]
        self._lost, self._tick = set(), tick
        self._obey([f"DT {tick}", "OP"])  # a reset goes back to BlueSky's own step

    def fly(
        self, commands: Sequence[str], limits: Mapping[str, Sequence[float]], seconds: float
    ) -> dict[str, list[float]]:
        """Returns each aircraft's latitude, longitude, altitude, rate of climb, heading and airspeed.

        It also says whether conflict resolution is steering it. `limits` has each one's acceleration, and
        the least and the most ground speed that the resolution may ask for. BlueSky would cap that with a
        calibrated airspeed, which slows a cruising aircraft by a third.
        """
        self._obey(commands)
        traffic = self._bluesky.traf
        if limits and traffic.ntraf:
            performance, own = traffic.perf, np.array([limits[name] for name in traffic.id])
            performance.axmax[:], performance.vmin[:], performance.vmax[:] = own.T
        for _ in range(round(seconds / self._tick)):
            self._bluesky.sim.step()
            self._lost |= traffic.cd.lospairs_unique
        values = (
            traffic.lat,
            traffic.lon,
            traffic.alt,
            traffic.vs,
            traffic.hdg,
            traffic.tas,
            traffic.cr.active,
        )
        return dict(zip(traffic.id, np.column_stack(values).tolist(), strict=True))

    def losses(self) -> int:
        """The pairs that BlueSky's own detection has found too close, if that is on."""
        return len(self._lost)

    def locate(self, names: Sequence[tuple[str, float, float]]) -> list[tuple[float, float] | None]:
        """Airports and waypoints. Of several with one name, it takes the nearest to the given place."""
        from bluesky.tools.position import txt2pos

        found = (txt2pos(*each) for each in names)
        return [(float(place.lat), float(place.lon)) if is_known else None for is_known, place in found]

    def _obey(self, commands: Sequence[str]) -> None:
        """BlueSky's own stack would only print a command that fails."""
        from bluesky.stack.cmdparser import Command

        for line in commands:
            name, _, arguments = line.partition(" ")
            worked, reason = Command.cmddict[name](arguments)
            if not worked:
                raise ValueError(f"it refused {line}: {reason}")


def answer_calls(calls: Iterator[Any], send: Callable[[bytes], None]) -> None:
    try:
        worker = Worker()
        for method, arguments in calls:
            send(pickle.dumps(getattr(worker, method)(*arguments)))
    except Exception as error:
        sys.exit(f"{type(error).__name__}: {error}")
