"""`clearway render`: agents' episodes as clips."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from PIL import Image

from clearway.agents.lineup import Lineup
from clearway.core.agent import Controller
from clearway.core.errors import InputError
from clearway.core.files import check_writable, make_folder, write_whole
from clearway.core.picture import Picture
from clearway.drawing.clips import check_clip, rasterise, save_clip, side_by_side
from clearway.evaluate.film import Film
from clearway.evaluate.recording import file_name

MAX_PICTURES = 2_500  # in one file: frames times agents


def render(
    lineup: Lineup, out: Path, extension: str, fps: float, together: bool, last_step: int | None
) -> list[Path]:
    """Write a file per agent, or one with all of them side by side, and return the paths."""
    writer = lineup.task.scenario_writer(lineup.config)
    if writer and extension == writer.extension:
        return _write_scenarios(lineup, out, extension, last_step)
    check_clip(extension, fps)
    groups = [list(lineup.agents)] if together else [[name] for name in lineup.agents]
    frames = 1 + min(lineup.task.layout(lineup.config).horizon, last_step if last_step is not None else 2**31)
    if extension != "png" and frames * len(groups[0]) > MAX_PICTURES:
        raise InputError(
            f"a clip may have {MAX_PICTURES:,} pictures; use --until, or fewer agents side by side"
        )
    make_folder(out)
    for group in groups:
        check_writable(_path(lineup, group, out, extension))

    def film(name: str, agent: Controller) -> list[Picture]:
        return _pictures(lineup, name, agent, frames, only_last=extension == "png")

    def save(films: Mapping[str, list[Picture]]) -> Path:
        path = _path(lineup, list(films), out, extension)
        save_clip(path, _frames(list(films.values())), fps)
        return path

    if together:
        return [save(lineup.with_each(film))]
    return list(lineup.with_each(lambda name, agent: save({name: film(name, agent)})).values())


def _write_scenarios(lineup: Lineup, out: Path, extension: str, last_step: int | None) -> list[Path]:
    """A file for each agent, which another simulator can play."""
    make_folder(out)
    for name in lineup.agents:
        check_writable(_path(lineup, [name], out, extension))

    def write(name: str, agent: Controller) -> Path:
        film, path = (
            Film(lineup.task, lineup.config, agent, int(lineup.seeds[0])),
            _path(lineup, [name], out, extension),
        )
        writer = lineup.task.scenario_writer(film.batch.config)
        assert writer
        for _ in islice(film, None if last_step is None else last_step + 1):
            writer.see(film.batch, 0)
        write_whole(path, writer.text().encode())
        return path

    return list(lineup.with_each(write).values())


def _path(lineup: Lineup, agents: Sequence[str], out: Path, extension: str) -> Path:
    stem = "-".join([lineup.task.name, f"seed{lineup.seeds[0]}", *map(file_name, agents)])[:200]
    return out / f"{stem}.{extension}"


def _pictures(lineup: Lineup, name: str, agent: Controller, frames: int, only_last: bool) -> list[Picture]:
    seed, pictures = int(lineup.seeds[0]), []
    film = Film(lineup.task, lineup.config, agent, seed)
    for count, painter in enumerate(film, 1):
        if not only_last or count == frames or not film.batch.running[0]:
            pictures.append(painter.draw(f"{name}, seed {seed}"))
        if count == frames and film.batch.running[0]:
            break
    return pictures


def _frames(films: Sequence[list[Picture]]) -> Iterator[Image.Image]:
    """An episode that ends first stays on its last picture."""
    latest: dict[int, Image.Image] = {}
    for step in range(max(map(len, films))):
        latest |= {k: rasterise(film[step]) for k, film in enumerate(films) if step < len(film)}
        yield side_by_side(list(latest.values()))
