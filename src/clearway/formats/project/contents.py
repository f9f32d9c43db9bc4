"""A project's tables, from which to take the corridor of any period and any alternative."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from pydantic import ValidationError

from clearway.core.errors import InputError, unknown
from clearway.formats.counts.junction import peaks_in
from clearway.formats.counts.schedule import Schedule, times_in
from clearway.formats.project.alternatives import Site, Version, alternatives_of, check_names
from clearway.formats.project.blame import keys_to_blame
from clearway.formats.project.corridors import CorridorBuilder
from clearway.formats.project.faults import FaultError, first_fault, within
from clearway.formats.project.observed import observed_at
from clearway.formats.project.periods import CountFiles, Period, schedule_of, stretches_as_periods
from clearway.formats.project.schema import ProjectFile
from clearway.formats.settings import NetworkSettings
from clearway.roads.layout.corridor import lay_out
from clearway.roads.network.corridor import Corridor


class Origin(NamedTuple):
    """All that a project is read from."""

    tables: Mapping[str, Any]
    name: str
    config: NetworkSettings
    files: Path | Mapping[str, Path]
    """The folder from which it names its counts, or the only files that it may open, by their names alone."""
    with_traffic: bool = True

    def find(self, counts: str) -> Path:
        if isinstance(self.files, Path):
            return self.files / counts.replace("\\", "/")
        if (own := PureWindowsPath(counts).name) not in self.files:
            raise InputError(f"it needs the count file {own!r}; drop that in together with the project")
        return self.files[own]

    def from_any_folder(self) -> "Origin":
        return self._replace(files=self.files.absolute()) if isinstance(self.files, Path) else self


class Project:
    def __init__(self, origin: Origin) -> None:
        check_names(origin.tables)
        try:
            self.file = file = ProjectFile.model_validate(origin.tables)
        except ValidationError as error:
            raise first_fault(error) from None
        self._origin, self.counts = origin, CountFiles(origin.find)
        self.base = Version({})
        for k, table in enumerate(file.junction):
            if table.name in self.base.sites:
                raise FaultError(("junction", k, "name"), f"two junctions are named {table.name!r}")
            self.base.sites[table.name] = Site(table)
        own_periods = self._named_periods() or self._counted_periods()
        for name in (each for each in own_periods if file.schedule and not times_in(each)):
            raise FaultError(("schedule",), f"a schedule's periods have names like 06:30-09:15, not {name!r}")
        self.alternatives = alternatives_of(file, self.base, own_periods)
        self._schedule: Schedule | None = None
        self.periods = [Period(name, name) for name in own_periods]
        if origin.config.time_of_day and not file.schedule:
            self._schedule = schedule_of(file.junction, self.counts)
            self.periods = stretches_as_periods(self._schedule, own_periods, file.junction, self.counts)

    def period(self, name: str) -> Period:
        for each in self.periods:
            if each.name.upper() == name.upper():
                return each
        raise unknown("period", name, (each.name for each in self.periods))

    def alternative(self, name: str | None) -> Version:
        if name is None or name.lower() == "existing":
            return self.base
        for own, version in self.alternatives.items():
            if own.lower() == name.lower():
                return version
        if not self.alternatives:
            raise InputError(f"unknown alternative {name!r}; the project has none")
        raise unknown("alternative", name, self.alternatives)

    def corridor(self, period: Period, version: Version | None = None) -> Corridor:
        """A new object. A fault is put in the first alternative that has it, or in the project itself."""
        version = version or self.base
        try:
            with self._in_alternative(version):
                return self._corridor(period, version)
        except FaultError:
            if version.about:
                self.corridor(period, self.alternative(version.about.parent))
            raise

    def check_alternatives(self, only_period: str | None = None) -> None:
        """Lay out each of them in each period, with no traffic on the roads, which takes little time."""
        for version in self.alternatives.values():
            for period in [self.period(only_period)] if only_period else self.periods:
                corridor = self.corridor(period, version)
                try:
                    with self._in_alternative(version):
                        lay_out(corridor, self._origin.config, with_traffic=False)
                except FaultError:
                    lay_out(self.corridor(period), self._origin.config, with_traffic=False)
                    raise

    @contextmanager
    def _in_alternative(self, version: Version) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if not version.about:
                raise
            name, keys = version.about.name, error.keys if isinstance(error, FaultError) else ()
            if keys:
                junction = self.file.junction[int(keys[1])].name
                keys = keys_to_blame(self.file.alternative[name], junction, keys[2:], str(error))
            raise FaultError(("alternative", name, *keys), f"in the alternative {name!r}, {error}") from None

    def _corridor(self, period: Period, version: Version) -> Corridor:
        file, origin = self.file, self._origin
        builder = CorridorBuilder(
            file, version, self.periods, self.counts, origin.config, origin.with_traffic
        )
        corridor = builder.corridor(file.title or origin.name, period)
        brief = corridor.brief
        brief.firm = file.firm
        brief.alternatives = tuple(each.about for each in self.alternatives.values() if each.about)
        if version.about:
            brief.alternative = version.about.name
        else:
            brief.origin = origin.from_any_folder() if self.alternatives else None
            self._add_observed(corridor, period)
        if version.growth != 1:
            corridor.notes.add(
                "scaling", f"The counted volumes have grown by a factor of {version.growth:.4g}."
            )
        if self._schedule:
            self._schedule.describe(corridor)
            if any(each.on_the_street for each in corridor.controllers) and self._named_periods():
                where = "in" if period.has_own_hour else "nearest to"
                corridor.notes.add(
                    "assumption",
                    f"The existing timing for {period.name} is that of the period {period.own}, "
                    f"whose hour is {where} it.",
                )
        elif file.schedule:
            brief.in_force = times_in(period.name)
        return corridor

    def _add_observed(self, corridor: Corridor, period: Period) -> None:
        for k, table in enumerate(self.file.junction):
            given = period.table_at(table).observed
            if given.greens or given.queues or given.travel_times:
                with within(("junction", k, "period", period.own, "observed")):
                    node = corridor.nodes[table.name]
                    corridor.brief.observed[node.id] = observed_at(node, given, corridor)

    def _named_periods(self) -> tuple[str, ...]:
        """Each as it is first spelt."""
        spellings: dict[str, str] = {}
        for table in self.file.junction:
            for name in table.period:
                spellings.setdefault(name.upper(), name)
        return tuple(spellings.values())

    def _counted_periods(self) -> tuple[str, ...]:
        first = self.file.junction[0]
        with within(("junction", 0, "counts")):
            if not first.counts and not self._origin.with_traffic:
                return ("all day",)
            if not first.counts:
                raise InputError("a junction needs its counts, or a period with volumes")
            return tuple(peaks_in(self.counts.load(first, first.counts))) or ("PM",)
