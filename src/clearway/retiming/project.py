"""`clearway project`: a project file to edit, from counts or from a Synchro model."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from clearway.core.errors import InputError
from clearway.core.files import write_whole
from clearway.core.paths import path_from
from clearway.formats.loading import corridors_of
from clearway.formats.project.writer import project_text
from clearway.roads.network.corridor import Units
from clearway.street.config import StreetConfig


def write_project(settings: Mapping[str, Any], out: Path, units: Units | None = None) -> None:
    config = StreetConfig(**settings)
    if config.source not in ("counts", "utdf"):
        raise InputError("a project starts from --counts FILE or --utdf FILE; give one of them")
    if out.exists() and out.is_file():
        raise InputError(f"{str(out)!r} exists, and may hold your edits; remove it, or name another file")
    periods, counts = [replace(each, units=units or each.units) for each in corridors_of(config)], None
    if config.counts and config.demand_scale == 1:
        counts = {"counts": Path(path_from(out.parent, config.counts)).as_posix()}
        counts |= {name: settings.get(name) for name in ("site", "day", "date_order", "add_repeats")}  # type: ignore[misc]
    write_whole(out, project_text(periods, counts).encode())
