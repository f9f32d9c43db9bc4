"""The traffic of one row of a batch, moved by SUMO in a new process for each episode."""

import shutil
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from clearway.core.compile import Array, Record
from clearway.core.errors import InputError
from clearway.roads.network.description import Network
from clearway.roads.network.programs import StepProgram
from clearway.roads.network.road_tables import RoadTableMaker
from clearway.roads.sumo.net_file import export_network
from clearway.roads.sumo.process import SumoProcess
from clearway.roads.sumo.route_file import export_trips
from clearway.roads.sumo.tools import COMMON_OPTIONS, output_folder, outputs_into
from clearway.roads.sumo.tripinfo import read_tripinfo
from clearway.roads.sumo.wiring import Wiring
from clearway.roads.traffic.routes import TripRoutes
from clearway.roads.traffic.state import Traffic

# Teleporting is off, and every trip that was due is recorded. Nothing else changes how SUMO drives.
_RUN_OPTIONS = (
    "--time-to-teleport=-1",
    "--random=false",
    "--tripinfo-output=tripinfo.xml",
    "--tripinfo-output.write-unfinished=true",
    "--tripinfo-output.write-undeparted=true",
    "--device.tripinfo.probability=1",
    "--device.tripinfo.deterministic=true",  # a draw would change which vehicles get the scenario's devices
    "--human-readable-time=false",
    "--no-step-log=true",
    "--no-warnings=true",
    *COMMON_OPTIONS,
)
_EMISSIONS = "--device.emissions.probability=1", "--device.emissions.deterministic=true"
EXPORTED_RUN = "--net-file=net.xml", "--route-files=routes.xml", "--time-to-impatience=-1"
_RECORD_SIGNALS = b'<additional><timedEvent type="SaveTLSStates" dest="signals.xml"/></additional>'


class SumoTraffic(Wiring):
    """`timing` is an additional file that gives a SUMO source other programs."""

    process: SumoProcess

    def __init__(
        self,
        network: Network,
        roads: RoadTableMaker,
        groups: Sequence[Array],
        left_alone: Sequence[bool],
        programs: Sequence[StepProgram],
        timing: bytes | None = None,
        presence_only: bool = False,
    ) -> None:
        super().__init__(network, roads, groups, left_alone, presence_only)
        self._timing = timing
        folders = ExitStack()
        self._remove_folders = weakref.finalize(self, folders.close)
        self._folder = Path(folders.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        self._runs_in = network.sumo.folder if network.sumo else self._folder
        self._outputs = folders.enter_context(output_folder(self._runs_in)) / "outputs"
        if not network.sumo:
            export_network(network, programs, self._folder / "net.xml")
        self._running = ExitStack()  # ends the episode's process, if there is one

    def start(
        self, seed: int, rules: Record, traffic: Traffic, record_signals: bool, measures_all: bool
    ) -> None:
        """For a source of ours, `traffic` must have the day's trips.

        Without `measures_all`, it leaves out the emissions and the time on signals' approaches.
        """
        self._running.close()
        self.process = SumoProcess(self._runs_in)  # it gets ready while its files are written
        self._running.callback(self.process.close)
        outputs, scenario = self._outputs, self._network.sumo
        shutil.rmtree(outputs, ignore_errors=True)
        outputs.mkdir()
        arguments, additional = [*EXPORTED_RUN], []
        if scenario:
            arguments, additional = [*scenario.arguments], [*scenario.additional_files]
        else:
            export_trips(self._roads, self._network, traffic, self._folder / "routes.xml")
        ours = {
            "timing.add.xml": self._timing,
            "signals.add.xml": _RECORD_SIGNALS if record_signals else None,
        }
        for name, content in ours.items():
            if content:
                (self._folder / name).write_bytes(content)
                additional.append(str(self._folder / name))
        if any(ours.values()):
            arguments.append(f"--additional-files={','.join(additional)}")
        arguments += *_RUN_OPTIONS, outputs_into(outputs), f"--seed={seed % 2**31}"
        self.process.call("start", [*arguments, *(_EMISSIONS if measures_all else ())])
        self.process.call("run_to", scenario.begin if scenario else 0)
        self.wire(seed, rules, scenario.unroutable if scenario else frozenset(), measures_all)

    def finish(self, traffic: Traffic, keep_in: Path | None) -> dict[str, float]:
        """End the run, fill in its trips, and return its figures. `keep_in` is a folder for its outputs."""
        numbers, emergencies, left_out, routes = self.process.call("finish")
        outputs, scenario = self._outputs, self._network.sumo
        trips = min(outputs.glob("tripinfo*.xml"))  # the configuration may add a suffix
        figures, outcomes = read_tripinfo(trips, emergencies, left_out)
        self._keep_trips(
            traffic.trips, numbers if scenario else {id: int(id) for id in outcomes}, outcomes, routes
        )
        if keep_in:
            if scenario and scenario.tripinfo_name not in ("", trips.name):
                shutil.copyfile(trips, outputs / scenario.tripinfo_name)
            try:
                shutil.copytree(outputs, keep_in, dirs_exist_ok=True, copy_function=shutil.copyfile)
            except OSError as error:
                raise InputError(f"cannot keep SUMO's outputs in {str(keep_in)!r}: {error}") from None
        return figures

    def _keep_trips(
        self,
        trips: Array,
        numbers: dict[str, int],
        outcomes: dict[str, tuple[float, bool]],
        routes: list[tuple[str, ...]],
    ) -> None:
        """As our own engine leaves them. `routes` is then what SUMO chose, for a SUMO source."""
        trips["lost"] = -1
        lost, finished = trips["lost"], trips["finished"]
        for id, number in numbers.items():
            if id in outcomes and number < len(trips):
                lost[number], finished[number] = outcomes[id]
        places, routes = {link.id: k for k, link in enumerate(self._network.links)}, routes[: len(trips)]
        links = np.array([places.get(id, 0) for route in routes for id in route], np.int64)
        self.routes = TripRoutes(np.cumsum([0, *map(len, routes)]), links)

    def close(self) -> None:
        self._running.close()
        self._remove_folders()
