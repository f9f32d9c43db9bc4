"""Finding the entries in a contest's folder, and the agent in an entry. Nothing is left out in silence."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from clearway.core.errors import InputError

AGENT, RUN, HOOKS = "agent.py", "run.json", "hooks.py"
_DEEPEST = 4  # folders below an entry's own, as unzipping or `runs/NAME/seed-0` adds them
_EXPECTED = f"a file {AGENT} with a class Agent, a folder from clearway train, or a Stable-Baselines3 zip"
_LEFT_BY_TOOLS = ("__pycache__", "__MACOSX", "__init__.py")


def find_entries(folder: Path, *, one_entry: bool = False, taken: Collection[str] = ()) -> dict[str, Path]:
    """Each entry's folder or zip, by its name. `taken` has the names of the board's other rows."""
    if not folder.is_dir():
        hint = "; give the folder that holds it" if folder.is_file() else ""
        raise InputError(f"there is no folder {str(folder)!r}{hint}")
    if one_entry or _is_an_entry(folder):
        named = [(folder.resolve().name, folder)]
    else:
        named = [(_entry_name(path), path) for path in _contents(folder) if _could_be_an_entry(path)]
    if not named:
        raise InputError(f"{str(folder)!r} has no entries; give each a subfolder with {_EXPECTED}")
    entries: dict[str, Path] = {}
    for text, path in named:
        name = _printable(f"{text} (entry)" if text in taken else text)
        if name in entries:
            raise InputError(f"{entries[name].name!r} and {path.name!r} would both be {name!r}; rename one")
        entries[name] = path
    return entries


def find_agent(entry: Path) -> Path:
    """The entry's `agent.py`, `run.json` or zip: the nearest, and in one folder the first of those."""
    if entry.is_file():
        if entry.suffix != ".zip":
            raise InputError(f"an entry must be a folder; move it to {entry.stem}/{AGENT}")
        return entry
    nearest = next(_agents_by_rank(entry), None)
    if nearest is None:
        raise InputError(f"it has no agent; an entry needs {_EXPECTED}")
    if len(nearest) > 1:
        raise InputError(f"it has several agents ({_listed(nearest[:5], entry)}); keep one")
    return nearest[0]


def entry_files(folder: Path, entries: dict[str, Path]) -> Iterator[Path]:
    """What the entries' processes may read. Beside an agent in `folder` itself there can be results too."""
    for place in entries.values():
        yield place
        for agent in _all_agents(place):
            yield from [agent] if agent.parent == folder else agent.parent.rglob("*")


def left_out(folder: Path, entries: dict[str, Path]) -> list[str]:
    """Sentences that name whatever may have been handed in, and is neither played nor rejected."""
    notes = []
    places = set(entries.values())
    if folder not in places and (others := [path for path in _contents(folder) if path not in places]):
        notes.append(f"These are not entries, so they are not played: {_listed(others, folder)}.")
    for name, entry in entries.items():
        with suppress(InputError, OSError):  # such an entry is rejected in its turn
            played = find_agent(entry)
            if unplayed := [agent for agent in _all_agents(entry) if agent != played]:
                notes.append(
                    f"The agent of {name} is {_listed([played], entry)}, "
                    f"so these are not played: {_listed(unplayed, entry)}."
                )
    return notes


def _is_an_entry(folder: Path) -> bool:
    """Whether a folder is one student's, and not a class's. It is refused if it could be either."""
    own = [name for name in (AGENT, RUN) if (folder / name).is_file()]
    if not own:
        return False
    subfolders = [path for path in _contents(folder) if _all_agents(path)]
    zips = [path for path in _contents(folder) if path.suffix == ".zip" and path.is_file()]
    if subfolders or len(zips) > 1:  # one zip is the agent's weights
        raise InputError(
            f"{str(folder)!r} has its own {own[0]}, and also what could be other entries "
            f"({_listed([*subfolders, *zips][:5], folder)}); move {own[0]} into a subfolder, "
            "or add --one-entry if the whole folder is one entry"
        )
    return True


def _could_be_an_entry(path: Path) -> bool:
    return path.is_dir() or (path.suffix in (".zip", ".py") and path.name != HOOKS)


def _entry_name(path: Path) -> str:
    """A zip is named without its suffix, unless a folder has that name."""
    is_lone_zip = path.suffix == ".zip" and not (path.is_file() and path.with_suffix("").is_dir())
    return path.stem if is_lone_zip else path.name


def _agents_by_rank(entry: Path) -> Iterator[list[Path]]:
    """The agents of each depth and kind that has any, those with the best claim first."""
    folders = [entry]
    for _ in range(_DEEPEST + 1):
        paths = [path for folder in folders for path in _contents(folder)]
        for pattern in AGENT, RUN, "*.zip":
            if found := [path for path in paths if path.match(pattern) and path.is_file()]:
                yield found
        folders = [path for path in paths if path.is_dir() and not path.is_symlink()]


def _all_agents(entry: Path) -> list[Path]:
    agents = []
    with suppress(OSError):  # it is a file, or a folder that cannot be read
        for found in _agents_by_rank(entry):
            agents += found
    return agents


def _contents(folder: Path) -> list[Path]:
    """Without hidden files, such as `.git`, and what else tools leave behind."""
    shown = (path for path in folder.iterdir() if not path.name.startswith("."))
    return sorted(path for path in shown if path.name not in _LEFT_BY_TOOLS)


def _listed(paths: Iterable[Path], within: Path) -> str:
    return _printable(", ".join(path.relative_to(within).as_posix() for path in paths))


def _printable(text: str) -> str:
    """Without control characters, and the bytes of a file name that are not text."""
    return "".join(each if each.isprintable() else "?" for each in text)
