"""Uploaded files as a corridor in each of its periods. It works in the current folder, which is its own."""

import tomllib
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from clearway.core.errors import InputError
from clearway.formats.loading import corridors_of
from clearway.formats.project.reader import read_periods
from clearway.formats.text import read_text
from clearway.formats.utdf import read_utdf
from clearway.roads.network.corridor import Corridor, Units
from clearway.serve.guard import MAX_UPLOAD
from clearway.serve.study.requests import Upload
from clearway.street.config import StreetConfig

_SAVED_BY_THE_TAB = "# A Clearway project, saved from the Study tab."  # as web/study/toml.js starts one
_SPREADSHEETS = (".xls", ".xlsx")
_COUNT_OPTIONS = {"site", "day", "date_order", "add_repeats", "time_of_day", "drives_on"}


def saved(upload: Upload) -> dict[str, Path]:
    """Each file's place, by the name that it was sent under."""
    if sum(len(file.content) for file in upload.files) > MAX_UPLOAD:
        raise InputError(f"the files may have {MAX_UPLOAD // 10**6} MB in all")
    places: dict[str, Path] = {}
    for file in upload.files:
        name = PureWindowsPath(file.name).name  # which drops folders that are written either way
        path = Path(
            "".join(each if each.isalnum() or each in " .-&()" else "_" for each in name[-60:]).strip(" .")
        )
        if path.exists():
            raise InputError(f"{name!r} has the name of another file, or none; rename it")
        path.write_bytes(file.content)
        places[name] = path
    return places


def source_of(upload: Upload, files: dict[str, Path]) -> StreetConfig:
    projects = [path for path in files.values() if path.suffix.lower() == ".toml"]
    if len(projects) == 1:
        return StreetConfig(project=projects[0])
    if len(files) > 1:
        raise InputError("drop in one count or UTDF file, or one project file with the counts that it names")
    (path,) = files.values()
    if path.suffix.lower() not in _SPREADSHEETS and "[lanes]" in read_text(path).lower():
        return StreetConfig(utdf=path, nodes=upload.nodes)
    return StreetConfig(counts=path, **upload.model_dump(include=_COUNT_OPTIONS))


def corridors_in(config: StreetConfig, files: dict[str, Path]) -> list[Corridor]:
    if config.project:
        return read_periods(config.project, files)
    return [read_utdf(config.utdf, config.nodes)] if config.utdf else corridors_of(config)


class _Period(BaseModel):
    volumes: dict[str, Any]
    counts: None = None


class _Junction(BaseModel):
    name: str
    period: dict[str, _Period] = Field(min_length=1)
    counts: None = None
    timing: None = None


class _SavedProject(BaseModel):
    """What the form needs: each period has its own volumes and its own timing."""

    units: Units
    junction: list[_Junction] = Field(min_length=1)


def saved_by_the_tab(path: Path) -> dict[str, Any] | None:
    """The tables of such a project. They can go back into the form even if a value is wrong."""
    text = read_text(path)
    with suppress(tomllib.TOMLDecodeError, RecursionError, ValidationError):
        if text.startswith(_SAVED_BY_THE_TAB):
            _SavedProject.model_validate(tables := tomllib.loads(text))
            return tables
    return None
