"""`clearway audit`"""

import sys

import typer

from clearway.cli.common import AsJson, show_json
from clearway.cli.settings import parse_settings
from clearway.retiming import audit as job
from clearway.tasks import get_task


def audit(context: typer.Context, as_json: AsJson = False) -> None:
    """Check a signal timing for safety, without simulating any traffic.

    It looks for conflicting greens, yellow traps, short yellows, too little time for pedestrians, and
    neighbours whose cycles are out of step. Name the file that has the timing, in one of these ways:

    \b
      clearway audit --project corridor.toml
      clearway audit --utdf synchro.csv --nodes 94,93,82
      clearway audit --sumo city.sumocfg

    Every period is checked, unless --period names one. The exit status is 1 if anything is found.
    `clearway study --help` lists the other options for reading a file.
    """
    words = context.args[context.args[:1] == ["street"] :]
    settings = parse_settings(get_task("street"), words)
    if not settings:
        print("No file was named, so this audits a made-up grid. See --help.", file=sys.stderr)
    found = job.audit(**settings)
    if as_json:
        show_json(found.to_dict())
    else:
        for doubt in found.doubts:
            print(f"Check the data: {doubt}.", file=sys.stderr)
        for finding in found.findings:
            print("{period}, {kind}: {message}".format(**finding))
        guessed = " Where the source gives no timing, Clearway audited its own guess." * found.is_guessed
        print(f"{_counted(len(found.findings), 'finding')} at {_counted(found.signals, 'signal')}.{guessed}")
    if found.findings:
        raise typer.Exit(1)


def _counted(count: int, noun: str) -> str:
    return f"{count or 'No'} {noun}{'s' * (count != 1)}"
