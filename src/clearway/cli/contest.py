"""`clearway contest`"""

import secrets
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from clearway.cli.common import AsJson, Seeds, TaskName, exit_if_rejected, show_result
from clearway.cli.settings import parse_settings
from clearway.contest import Contest
from clearway.contest.process import Limits
from clearway.core.files import check_writable
from clearway.core.spreadsheets import write_csv
from clearway.tasks import get_task


def contest(
    context: typer.Context,
    task: TaskName,
    folder: Annotated[
        Path,
        typer.Argument(help="A folder with a subfolder for each entry, or the folder of a single entry."),
    ],
    one_entry: Annotated[
        bool,
        typer.Option(
            "--one-entry", help="Play FOLDER as a single entry, even if its subfolders hold agents."
        ),
    ] = False,
    secret: Annotated[
        str | None,
        typer.Option(
            help="Any text. It picks the seeds, so the same secret gives the same traffic again.  "
            "[default: a random one, which is printed at the end]"
        ),
    ] = None,
    seeds: Seeds = None,
    seconds: Annotated[
        float,
        typer.Option(help="The seconds that each entry may take in all, to load and to play every episode."),
    ] = 300,
    memory: Annotated[float, typer.Option(help="The memory that each entry may use, in MB.")] = 2048,
    baselines: Annotated[
        list[str] | None,
        typer.Option("--agent", help="Add a row to compare with, such as rule-based. Give it once for each."),
    ] = None,
    out: Annotated[Path, typer.Option(help="The HTML file to write the leaderboard to.")] = Path(
        "leaderboard.html"
    ),
    replays: Annotated[
        int, typer.Option(min=0, help="The number of seeds for which the leaderboard has replays.")
    ] = 3,
    record: Annotated[
        Path | None,
        typer.Option(help="Save every episode in a new folder, so that clearway score can check the board."),
    ] = None,
    as_json: AsJson = False,
    csv: Annotated[
        Path | None, typer.Option(help="Also write a CSV file, with a line for each entry and seed.")
    ] = None,
) -> None:
    """Rank a class's agents on secret seeds, and write a leaderboard page.

    An entry is a folder that holds agent.py with a class Agent, a run of clearway train, or a
    Stable-Baselines3 zip. Each entry runs in a process of its own, so one that fails does not stop the rest.

    Entries can read and change your files. If you do not trust them, run the contest in a container.
    """
    found, drawn = get_task(task), secrets.token_hex(12)
    with redirect_stdout(sys.stderr):
        event = Contest(
            found,
            folder,
            secret=secret or drawn,
            seeds=seeds,
            settings=parse_settings(found, context.args),
            limits=Limits(seconds, memory),
            baselines=baselines or [],
            page=out,
            record=record,
            one_entry=one_entry,
        )
        if csv:
            check_writable(csv)
        result = event.play()
    show_result(result.board, as_json)
    for note in event.left_out:
        print(note, file=sys.stderr)
    if not secret:
        print(f"To play the same seeds again, add --secret {drawn}", file=sys.stderr)
    if csv:
        write_csv(csv, result.board.to_csv())
    event.publish(result, replays)
    print(f"The leaderboard is in {out}", file=sys.stderr)
    exit_if_rejected(result.board.rejected)
