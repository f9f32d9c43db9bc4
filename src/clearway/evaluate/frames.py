"""An episode as the frames that a web page shows: for each step, its picture, its figures and its words."""

import json
from collections.abc import Container
from dataclasses import asdict
from typing import Any

import numpy as np

from clearway.core.batch import Batch
from clearway.core.guide import Choice, Guide
from clearway.core.picture import Painter
from clearway.evaluate.film import Film

MOST_SHAPES = 150_000  # at once, which is about 7 MB of JSON. Only a street's hour has more


def frames_of(
    film: Film,
    wanted: Container[int],
    stop_at: int | None = None,
    by_hand: bool = False,
    close_up: int | None = None,
) -> list[Any]:
    """Play the film to its end, or to the step `stop_at`, and draw the steps that are wanted.

    `close_up` is the number of a junction that is also drawn large.
    """
    batch, frames, shapes = film.batch, [], 0
    guide = batch.task.guide(batch.config)
    for step, painter in enumerate(film):
        if step in wanted and shapes < MOST_SHAPES:
            frames.append(_frame(film, painter, guide) | (_choices(batch, guide) if by_hand else {}))
            shapes += len(frames[-1]["shapes"])
            if close_up is not None:
                frames[-1]["close_up"] = {"place": close_up, "shapes": painter.close_up(close_up).shapes}
                shapes += len(frames[-1]["close_up"]["shapes"])
        if step == stop_at and batch.running[0]:
            break
    return frames


def compact_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _frame(film: Film, painter: Painter, guide: Guide) -> dict[str, Any]:
    batch = film.batch
    task, running = batch.task, batch.running[0]
    legal = [np.flatnonzero(mask).tolist() for mask in np.atleast_2d(batch.action_masks()[0] & running)]
    return {
        "step": film.shown_as(int(batch.state.step[0])),
        "horizon": film.shown_as(batch.layout.horizon),
        "view": painter.view,
        "shapes": painter.scene().shapes,
        "key": {name: symbol.shapes for name, symbol in painter.key().items()},
        "places": painter.places(),
        "status": painter.status(),
        "ending": "" if running else guide.ending(batch, 0),
        "terms": dict(zip(task.terms, batch.state.terms[0].tolist(), strict=True)),
        "score": task.score_so_far(batch, 0),
        "legal": legal if batch.layout.agents else legal[0],
    }


def _choices(batch: Batch, guide: Guide) -> dict[str, Any]:
    idle = [batch.task.idle_action(batch, 0, agent) for agent in range(len(batch.layout.agents) or 1)]
    wait = Choice(guide.wait_label, idle if batch.layout.agents else idle[0])
    return {"wait": asdict(wait), "panels": list(map(asdict, guide.panels(batch, 0)))}
