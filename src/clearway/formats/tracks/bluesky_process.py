"""BlueSky, in a process and a temporary folder of its own. It keeps one simulation in global variables."""

import os
import pickle
import site
import tempfile
import weakref
from pathlib import Path
from typing import IO, Any

from clearway.core.errors import InputError
from clearway.processes.child import Child

_WORKER = Path(__file__).with_name("bluesky_worker.py")
# Where BlueSky and the libraries under it would otherwise keep their files.
_FOLDERS = "HOME", "USERPROFILE", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "MPLCONFIGDIR"


class BlueSkyProcess:
    """Calls the methods of `bluesky_worker.Worker`. It ends with this object, or however our process ends."""

    def __init__(self) -> None:
        folder = tempfile.TemporaryDirectory(prefix="clearway-bluesky-")
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed by _stop)
        environment = os.environ | dict.fromkeys(_FOLDERS, folder.name) | {"OPENBLAS_NUM_THREADS": "1"}
        environment |= {"PYTHONUSERBASE": site.getuserbase()}  # which a new home would move
        self.child = Child(_WORKER, stderr=self._log, cwd=folder.name, env=environment)
        self.close = weakref.finalize(self, _stop, self.child, self._log, folder)

    def call(self, method: str, *arguments: object) -> Any:
        try:
            return self.child.call(pickle.load, method, arguments)
        except ChildProcessError as status:
            self._log.seek(0)
            last_line = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"BlueSky stopped with status {status}. {last_line}".strip()) from None


def _stop(child: Child, log: IO[bytes], folder: tempfile.TemporaryDirectory[str]) -> None:
    child.close()
    log.close()
    folder.cleanup()
