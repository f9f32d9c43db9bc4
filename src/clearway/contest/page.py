"""The leaderboard as one HTML file, with the dashboard's player for its replays."""

import base64
import gzip
import math
import re
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path

from clearway.core.pages import render_page
from clearway.evaluate.board import Board
from clearway.evaluate.film import Film
from clearway.evaluate.frames import compact_json, frames_of
from clearway.evaluate.recording import Recording, Replay
from clearway.evaluate.table import figure, legend, notes_on_rows, ranking_note, title, verdict

_MOST_FRAMES = 150  # of a replay. A longer episode shows every second step, or fewer


def leaderboard_page(board: Board, recordings: Mapping[str, Sequence[Recording]]) -> str:
    here, dashboard = files(__package__), files("clearway.serve") / "web"
    scripts = (*(dashboard / name for name in ("common.js", "paint.js", "player.js")), here / "replays.js")
    script = "\n".join(each.read_text("utf-8") for each in scripts)
    replays = [
        {
            "agent": row["agent"],
            "films": {str(each.seed): _packed_frames(board, each) for each in recordings[row["agent"]]},
        }
        for row in board.rows
    ]
    return render_page(
        __package__,
        {"figure": figure, "verdict": verdict},
        board=board,
        title=title(board.task, board.config, board.seeds),
        ranking_note=ranking_note(board.columns),
        legend=legend(board.task, board.config),
        notes=[*board.task.caveats(board.config), *notes_on_rows(board.rows)],
        style=(dashboard / "style.css").read_text("utf-8"),
        replays=replays,
        script=re.sub(r"^import .*$", "", script, flags=re.MULTILINE),  # the modules become one
    )


def _packed_frames(board: Board, recording: Recording) -> str:
    """As base64 of gzipped JSON."""
    agent = Replay(board.task, {Path(recording.agent): recording})
    film = Film(board.task, board.task.configure(agent.settings), agent, recording.seed)
    last, horizon = map(film.shown_as, (len(recording.actions), film.batch.layout.horizon))
    every = math.ceil(horizon / _MOST_FRAMES)
    frames = frames_of(film, {*range(0, last, every), last})
    packed = gzip.compress(compact_json(frames).encode(), mtime=0)
    return base64.b64encode(packed).decode()
