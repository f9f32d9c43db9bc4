"""Studying a Synchro model that was edited as a project, and putting the plan back into the model."""

import tomllib
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

from clearway.core.errors import InputError
from clearway.formats.project.reader import periods_of
from clearway.formats.project.writer import project_tables
from clearway.formats.utdf import read_utdf
from clearway.formats.utdf.edited import write_edited
from clearway.formats.utdf.export import retimed_utdf
from clearway.roads.network.corridor import BOUNDS, Corridor
from clearway.serve.study.requests import Upload
from clearway.serve.study.uploads import saved, source_of


class Model:
    """`path` is the uploaded model with the project's edits, and `lacks` names those that it cannot hold."""

    def __init__(self, original: Path, nodes: str | None, edited: Corridor) -> None:
        self.path, self._edited = Path("edited") / original.name, edited
        self.path.parent.mkdir()
        self.nodes = nodes
        self.lacks = write_edited(original, nodes, edited, self.path)
        self.is_edited = self.path.read_bytes() != original.read_bytes()

    @classmethod
    def of(cls, upload: Upload | None, edited: Corridor) -> "Model | None":
        """None unless the upload is a UTDF file."""
        source = source_of(upload, saved(upload)) if upload else None
        return cls(source.utdf, source.nodes, edited) if source and source.utdf else None

    def with_neighbours(self, project: Mapping[str, Any]) -> dict[str, Any]:
        """The project's tables, with the signals that a study of the model would simulate around them."""
        wider = read_utdf(self.path, self.nodes, with_neighbours=True)
        tables = deepcopy(dict(project))
        own = {table["name"]: table for table in tables["junction"]}
        for table in project_tables([replace(wider, units=self._edited.units)])["junction"]:
            if table["name"] not in own:
                tables["junction"].append(table)
                continue
            mine, controller = own[table["name"]], wider.controller_at(table["name"])
            for bound in (each for each in BOUNDS if each in mine and "neighbour" in table.get(each, ())):
                mine[bound] |= {key: table[bound][key] for key in ("neighbour", "distance")}
            if controller and controller.is_uncounted:  # it keeps its timing, and passes its traffic on
                for name, period in table["period"].items():
                    mine["period"][name] |= {
                        key: period[key] for key in ("volumes", "neighbour_only") if key in period
                    }
        return tables

    def left_out(self, with_neighbours: bool) -> list[str]:
        """The coordinated signals next to those that are simulated. A project does not know of them."""
        controllers = read_utdf(self.path, self.nodes, with_neighbours).controllers
        return list(dict.fromkeys(id for each in controllers for id in each.outer_cycles))

    def with_plan(self, plan: Path) -> bytes:
        """The model with the timing of a project file, at the signals that were picked."""
        planned = periods_of(tomllib.loads(plan.read_text(encoding="utf-8")))[0]
        controllers, programs = [], []
        for controller in read_utdf(self.path, self.nodes).controllers:
            if (new := planned.controller_at(controller.nodes[0])) is None:
                raise InputError(f"the plan has no signal at node {controller.nodes[0]}")
            if not (new.locked or new.is_outer):
                controllers.append(controller)
                programs.append(new.timing)
        return retimed_utdf(self.path, controllers, programs)
