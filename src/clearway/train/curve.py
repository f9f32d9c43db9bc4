"""The learning curve of a run, as a picture."""

import io
import math
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure

from clearway.core.config import Config
from clearway.core.task import Task


def learning_curve(task: Task[Any], config: Config, history: Sequence[Mapping[str, float]]) -> bytes:
    """A PNG with a panel for each column that the board ranks by."""
    columns = [column for column in task.columns_for(config) if column.better]
    figure = Figure((max(3.0 * len(columns), 6), 3.2), layout="constrained")
    figure.suptitle(f"{task.name}: the greedy policy on validation seeds")
    for axes, column in zip(figure.subplots(1, len(columns), squeeze=False)[0], columns, strict=True):
        # A validation under an earlier version of the task may lack the column.
        values = [each.get(column.name, math.nan) for each in history]
        axes.plot([each["steps"] / 1e6 for each in history], values, marker=".")
        per = "" if column.kind == "mean" else " per 100 episodes"
        axes.set(xlabel="million steps", title=column.name + per)
        if not column.signed:
            axes.set_ylim(bottom=0)
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()
