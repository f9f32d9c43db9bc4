"""`clearway render`: agents' episodes as clips."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from PIL import Image

from clearway.core.clips import check_clip, rasterise, save_clip, side_by_side
from clearway.core.errors import InputError
from clearway.core.files import make_folder
from clearway.core.picture import Picture
from clearway.evaluate.film import Film
from clearway.evaluate.recording import file_name
from clearway.jobs.contest import Contest, playing

MAX_PICTURES = 2_500  # in one file: frames times agents


def render(
    contest: Contest, out: Path, extension: str, fps: float, together: bool, last_step: int | None
) -> Iterator[Path]:
    """Write a file per agent, or one with all of them side by side, and yield each path."""
    check_clip(extension, fps)
    groups = [list(contest.agents)] if together else [[name] for name in contest.agents]
    frames = 1 + min(
        contest.task.layout(contest.config).horizon, last_step if last_step is not None else 2**31
    )
    if extension != "png" and frames * len(groups[0]) > MAX_PICTURES:
        raise InputError(
            f"a clip may have {MAX_PICTURES:,} pictures; use --until, or fewer agents side by side"
        )
    make_folder(out)
    for group in groups:
        films = [_pictures(contest, name, frames, only_last=extension == "png") for name in group]
        stem = "-".join([contest.task.name, f"seed{contest.seeds[0]}", *map(file_name, group)])[:200]
        save_clip(path := out / f"{stem}.{extension}", _frames(films), fps)
        yield path


def _pictures(contest: Contest, agent: str, frames: int, only_last: bool) -> list[Picture]:
    seed, pictures = int(contest.seeds[0]), []
    film = Film(contest.task, contest.config, contest.agents[agent], seed)
    with playing(agent):
        for count, painter in enumerate(film, 1):
            if not only_last or count == frames or not film.batch.running[0]:
                pictures.append(painter.draw(f"{agent}, seed {seed}"))
            if count == frames and film.batch.running[0]:
                break
    return pictures


def _frames(films: Sequence[list[Picture]]) -> Iterator[Image.Image]:
    """An episode that ends first stays on its last picture."""
    latest: dict[int, Image.Image] = {}
    for step in range(max(map(len, films))):
        latest |= {k: rasterise(film[step]) for k, film in enumerate(films) if step < len(film)}
        yield side_by_side(list(latest.values()))
