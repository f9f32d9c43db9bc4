"""The commands as a whole: their list in `clearway --help`, and the hint for a misspelt option."""

from typing import Any

from typer.core import TyperGroup

from clearway.cli.settings import UnknownOptionError

COMMANDS = {
    "Train and compare agents": {
        "tasks": "List the tasks, or show one task's settings and agents.",
        "score": "Play agents on the same episodes, and rank them.",
        "render": "Draw an episode as a GIF, a video or a picture.",
        "train": "Train an agent with PPO.",
        "compare": "Make a paper's tables, over training runs and scenarios.",
        "calibrate": "Check what a reward pays for, before you train on it.",
        "dataset": "Save an agent's episodes as a dataset.",
        "export": "Write a trained agent as an ONNX file.",
    },
    "Retime real signals": {
        "counts": "Find the peak hours in a file of turning counts.",
        "project": "Start a project file from counts or a Synchro model.",
        "audit": "Check signal timing for safety faults.",
        "study": "Find a better timing plan, and write a report.",
    },
    "Teach, or test language models": {
        "serve": "Start the dashboard and the OpenEnv server.",
        "contest": "Rank a folder of entries, and write a leaderboard.",
        "infer": "Let a language model play three tasks on a server.",
    },
    "Check Clearway itself": {
        "bench": "Measure the tasks' speed on this computer.",
        "fidelity": "Compare Clearway's road simulator with SUMO.",
    },
}


class Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """The parser of settings does not know a command's own options, which may be what was meant."""
        try:
            return super().invoke(ctx)
        except UnknownOptionError as error:
            own = [name for each in self.commands[ctx.invoked_subcommand].params for name in each.opts]
            raise UnknownOptionError(error.given, [*own, *error.known]) from None

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for heading, summaries in COMMANDS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), summary) for name, summary in summaries.items()])
