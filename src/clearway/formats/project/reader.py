"""A project file, as the corridor of one of its periods."""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import MappingProxyType
from typing import Any

from clearway.core.errors import InputError
from clearway.formats.project.contents import Origin, Project
from clearway.formats.project.faults import FaultError, line_of, syntax_advice
from clearway.formats.settings import NetworkSettings
from clearway.formats.text import read_text
from clearway.roads.network.corridor import Corridor

MOST_BYTES = 2_000_000


def read_project(
    path: Path, config: NetworkSettings, with_traffic: bool = True
) -> tuple[Corridor, list[Path]]:
    """The corridor that `config` names, and the files that it was read from.

    With no `config.period`, it is in the period that is busiest in the project as it stands.
    Without traffic, a junction need have neither counts nor volumes.
    """
    with _tables_of(path) as tables:
        project = Project(Origin(tables, path.name, config, path.parent, with_traffic))
        version = project.alternative(config.alternative)
        if config.period:
            corridor = project.corridor(project.period(config.period), version)
        else:
            corridor = max(map(project.corridor, project.periods), key=_traffic)
            if version.about:
                corridor = project.corridor(project.period(corridor.period), version)
        return corridor, [path, *project.counts.paths]


def check_alternatives(config: NetworkSettings) -> None:
    """Find any fault in any alternative of a project, in `config.period` or in all. Nothing is simulated.

    Reading one corridor finds only the faults in that one, and those in the names and keys of the others.
    """
    if path := config.project:
        with _tables_of(path) as tables:
            project = Project(Origin(tables, path.name, config, path.parent))
            project.check_alternatives(config.period)


def read_periods(path: Path, uploaded: Mapping[str, Path]) -> list[Corridor]:
    """An uploaded project, in each of its periods."""
    with _tables_of(path) as tables:
        return periods_of(tables, path.name, uploaded)


def periods_of(
    tables: Mapping[str, Any], name: str = "the project", uploaded: Mapping[str, Path] = MappingProxyType({})
) -> list[Corridor]:
    """It opens no file but those that are `uploaded`, which it finds by their names alone."""
    project = Project(Origin(tables, name, NetworkSettings(), dict(uploaded)))
    corridors = list(map(project.corridor, project.periods))
    project.check_alternatives()
    return corridors


@contextmanager
def _tables_of(path: Path) -> Iterator[dict[str, Any]]:
    """Within it, a fault is told with its line."""
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{str(path)!r} is over the limit of {MOST_BYTES // 10**6} MB for a project file")
    text = "\n".join(read_text(path).splitlines()).replace("\N{NO-BREAK SPACE}", " ")
    try:
        yield tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{str(path)!r} is not valid TOML: {error}; {syntax_advice(error, text)}") from None
    except FaultError as fault:
        raise InputError(f"{str(path)!r}, line {line_of(text, fault.keys)}: {fault}") from None


def _traffic(corridor: Corridor) -> float:
    return sum(each.volume for node in corridor.nodes.values() for *_, each in node.turnings())
