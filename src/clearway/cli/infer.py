"""`clearway infer`"""

import sys
from functools import partial
from typing import Annotated

import typer

from clearway.cli.common import Hint
from clearway.core.extras import require
from clearway.core.seeds import HELD_OUT


def infer(
    seed: Annotated[
        int, typer.Option(help="The seed, which picks the traffic in each task.")
    ] = HELD_OUT.start,
    time_budget: Annotated[
        float | None,
        typer.Option(
            min=0,
            envvar="TIME_BUDGET",
            help="The seconds that the model has for all three tasks. Then rule-based plays the rest.",
        ),
    ] = None,
    hint: Hint = True,
) -> None:
    """Run a language model as the OpenEnv hackathon asks.

    The model plays one episode each of basic_flow, emergency_priority and dynamic_scenarios, and the results
    are printed in the hackathon's format. When a reply cannot be used, rule-based acts in its place.

    Set API_BASE_URL and MODEL_NAME to name the model, and API_KEY if it needs a key. The tasks are played on
    the Clearway server at SERVER_URL. If that is not set, it tries http://localhost:7860, and if nothing
    answers there it starts a server of its own.
    """
    require("llm", "infer")
    require("serve", "infer")
    from clearway import infer as job

    output = job.Output(partial(print, flush=True), partial(print, file=sys.stderr))
    raise typer.Exit(0 if job.infer(seed, time_budget, hint, output) else 1)
