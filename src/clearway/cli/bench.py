"""`clearway bench`"""

from typing import Annotated

import typer

from clearway.benchmarks import stepping as job
from clearway.cli.common import AsJson, show, show_json
from clearway.cli.settings import parse_settings
from clearway.core.extras import require
from clearway.evaluate.table import plain_table
from clearway.tasks import TASKS, get_task


def bench(
    context: typer.Context,
    task: Annotated[
        str | None,
        typer.Argument(help="The task to time. Its settings can be given as options.  [default: every task]"),
    ] = None,
    n_envs: Annotated[
        int | None,
        typer.Option(help="The environments in each batch.  [default: 4096; fewer for street and sector]"),
    ] = None,
    threads: Annotated[
        int, typer.Option(help="Time each batch on this many threads, as well as on one.")
    ] = 2,
    seconds: Annotated[float, typer.Option(help="The seconds to spend on each row of the table.")] = 1.0,
    server: Annotated[
        bool,
        typer.Option(
            "--server",
            help="Time the OpenEnv server instead, and compare it with one whose environment does nothing.",
        ),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Measure each task's steps per second on this computer, as one environment and as a batch.

    Gymnasium's CartPole is timed in the same run as a yardstick. In the table, 2.00x means twice as fast.
    """
    if server:
        _bench_server(seconds, as_json)
        return
    tasks = [get_task(task)] if task else list(TASKS.values())
    settings = parse_settings(tasks[0], context.args)
    rows = job.bench(tasks, settings, n_envs, threads, seconds)
    if as_json:
        show_json({"rows": rows} | tasks[0].provenance(tasks[0].configure(settings)))
        return
    table = plain_table("task", "envs", "threads", "steps/s", "vs CartPole", "vs 1 thread")
    for row in rows:
        ratios = [f"{row[key]:.2f}x" if row[key] else "" for key in ("vs_cartpole", "vs_one_thread")]
        table.add_row(
            row["task"], f"{row['envs']:,}", str(row["threads"]), f"{row['steps_per_second']:,.0f}", *ratios
        )
    show(table)


def _bench_server(seconds: float, as_json: bool) -> None:
    require("serve", "--server")
    from clearway.benchmarks.server import bench_server

    rows = bench_server(seconds)
    table = plain_table("task", "steps/s", "vs empty")
    for row in rows:
        table.add_row(row["task"], f"{row['steps_per_second']:,.0f}", f"{row['vs_empty']:.2f}x")
    show_json({"rows": rows}) if as_json else show(table)
