"""Finding the entries in a contest's folder, and the agent in an entry."""

from pathlib import Path

from clearway.core.errors import InputError

AGENT, RUN, HOOKS = "agent.py", "run.json", "hooks.py"
_DEEPEST = 4  # folders below an entry's own, as unzipping or `runs/NAME/seed-0` adds them
_EXPECTED = f"an {AGENT} that defines Agent, a run folder or a Stable-Baselines3 zip"


def find_entries(folder: Path) -> dict[str, Path]:
    """Each entry's folder or zip, by its name. A folder that is an entry itself is the only one."""
    if not folder.is_dir():
        raise InputError(f"there is no folder {str(folder)!r}")
    if (folder / AGENT).is_file() or (folder / RUN).is_file():
        return {_name(folder.resolve().name): folder}
    entries: dict[str, Path] = {}
    for path in _contents(folder):
        if path.is_dir() or (path.suffix in (".zip", ".py") and path.name != HOOKS):
            has_twin = path.is_file() and path.with_suffix("").is_dir()
            entries[_name(path.name if path.suffix != ".zip" or has_twin else path.stem)] = path
    if not entries:
        raise InputError(f"{str(folder)!r} has no entries; give each a subfolder with {_EXPECTED}")
    return entries


def find_agent(entry: Path) -> Path:
    """The entry's `agent.py`, `run.json` or zip: the nearest, and in one folder the first of those."""
    if entry.is_file():
        if entry.suffix != ".zip":
            raise InputError(f"a file by itself is no entry; move it to {entry.stem}/{AGENT}")
        return entry
    folders = [entry]
    for _ in range(_DEEPEST + 1):
        paths = [path for folder in folders for path in _contents(folder)]
        for pattern in AGENT, RUN, "*.zip":
            found = [path for path in paths if path.match(pattern) and path.is_file()]
            if len(found) > 1:
                names = ", ".join(str(path.relative_to(entry)) for path in found[:5])
                raise InputError(f"it has several agents ({names}); keep one")
            if found:
                return found[0]
        folders = [path for path in paths if path.is_dir() and not path.is_symlink()]
    raise InputError(f"it has no agent; an entry needs {_EXPECTED}")


def _contents(folder: Path) -> list[Path]:
    """Without what tools leave behind, such as `.git`, `__pycache__` and `__MACOSX`."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__")))


def _name(text: str) -> str:
    """Without control characters, and the bytes of a file name that are not text."""
    return "".join(each if each.isprintable() else "?" for each in text)
