"""A signal study as one self-contained HTML page."""

import base64
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
from matplotlib.figure import Figure

from clearway.core.compile import Array
from clearway.street.config import StreetConfig
from clearway.street.model import Model, model_of
from clearway.street.timing import Junction, TimingPlan, webster_plans

_SERVICE_LEVELS = {"A": 10, "B": 20, "C": 35, "D": 55, "E": 80}  # the Highway Capacity Manual's, in seconds
_JUNCTIONS_SHOWN = 16


class Queues(NamedTuple):
    """Stopped vehicles under one controller, as means over the seeds."""

    minutes: Array
    total: Array  # at each of those times
    longest: Array  # per lane


def level_of_service(delay: float) -> str:
    return next((level for level, most in _SERVICE_LEVELS.items() if delay <= most), "F")


def write_study(
    config: StreetConfig, board: Mapping[str, Any], queues: Mapping[str, Queues]
) -> tuple[str, str]:
    """The page, and its finding in a sentence or two. `board` is as in JSON."""
    model = model_of(config)
    plans = webster_plans(model.network, model.junctions)
    junctions = sorted(map(_describe, model.junctions, plans), key=lambda each: -each["worst"]["ratio"])
    finding = _finding(junctions, board["rows"])
    trips = round(sum(map(sum, model.network.flows.values()))) + len(model.network.trips)
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    page = templates.get_template("study.html").render(
        model=model,
        config=config,
        board=board,
        finding=finding,
        over=junctions[0]["worst"]["ratio"] > 1,
        junctions=junctions[:_JUNCTIONS_SHOWN],
        trips=trips,
        signals_met=max(
            sum(each.flows.sum() for each in model.junctions) * model.network.span / 3600 / max(trips, 1), 1
        )
        if len(junctions) > 1
        else 1,
        level=level_of_service,
        charts=[_over_time(queues), _by_lane(model, queues)],
    )
    return page, finding


def _describe(junction: Junction, plan: TimingPlan) -> dict[str, Any]:
    names = [f"{link.id.removesuffix('_in')} lane {lane + 1}" for link, lane in junction.lanes]
    lanes = [
        {
            "name": name,
            "turns": "/".join(dict.fromkeys(each.turn for each in movements)),
            "volume": flow,
            "capacity": capacity,
            "ratio": flow / capacity,
        }
        for name, movements, flow, capacity in zip(
            names, junction.lanes.values(), junction.flows, junction.capacities(plan), strict=True
        )
    ]
    phases = []
    for phase, green, ratio in zip(junction.signal.phases, plan.greens, junction.flow_ratios(), strict=True):
        letters = {
            f"{each.source.id.removesuffix('_in')} {each.turn}": phase.state[each.light or 0]
            for each in junction.signal.movements
        }
        serves = [name + " (yields)" * (letter == "g") for name, letter in letters.items() if letter != "r"]
        phases.append(
            {
                "serves": ", ".join(serves),
                "green": green,
                "ratio": ratio,
                "yellow": phase.yellow,
                "all_red": phase.all_red,
            }
        )
    return {
        "id": junction.signal.id,
        "plan": plan,
        "phases": phases,
        "lanes": lanes,
        "worst": max(lanes, key=lambda each: each["ratio"]),
    }


def _finding(junctions: list[dict[str, Any]], rows: list[dict[str, Any]]) -> str:
    worst, best = junctions[0]["worst"], rows[0]
    place = f"{worst['name']} ({worst['turns']})" + f" at {junctions[0]['id']}" * (len(junctions) > 1)
    load = f"under Webster's plan, {place} carries {worst['ratio']:.2f} of its capacity"
    if worst["ratio"] > 1:
        capacity = (
            f"The junction is over capacity: {load}. Its queue grows for as long as this demand lasts, so "
            "the delays here understate a longer peak."
        )
    else:
        capacity = f"The junction is {'near' if worst['ratio'] > 0.9 else 'within'} capacity: {load}."
    test = best["versus_next"]
    doubt = f" Its lead over {test['agent']} is within chance." if test and not test["differs"] else ""
    return f"{capacity} The least delay is with {best['agent']}: {best['delay']:.1f} s a vehicle.{doubt}"


def _over_time(queues: Mapping[str, Queues]) -> dict[str, str]:
    figure = Figure((9, 3.2), layout="constrained")
    axes = figure.subplots()
    for name, each in queues.items():
        parts = np.array_split(np.arange(len(each.total)), min(len(each.total), 20))
        axes.plot(
            [each.minutes[part].mean() for part in parts],
            [each.total[part].mean() for part in parts],
            label=name,
        )
    axes.set(xlabel="minutes", ylabel="vehicles queued", ylim=(0, None))
    return _chart(figure, "Vehicles queued on all lanes, over time")


def _by_lane(model: Model, queues: Mapping[str, Queues]) -> dict[str, str]:
    lanes = {key: model.roads.lane_of[key] for junction in model.junctions for key in junction.lanes}
    worst = sorted(lanes, key=lambda key: -max(each.longest[lanes[key]] for each in queues.values()))[:12]
    shown = [key for key in lanes if key in worst]
    figure = Figure((9, 3.4), layout="constrained")
    axes, width = figure.subplots(), 0.8 / len(queues)
    for k, (name, each) in enumerate(queues.items()):
        axes.bar(
            np.arange(len(shown)) + (k + 0.5) * width - 0.4,
            [each.longest[lanes[key]] for key in shown],
            width,
            label=name,
        )
    labels = [f"{link.id.removesuffix('_in')[-12:]}\nlane {lane + 1}" for link, lane in shown]
    axes.set_xticks(range(len(shown)), labels, fontsize=8, parse_math=False)
    axes.set(ylabel="vehicles")
    return _chart(figure, "The longest queue on each lane" + ", for the twelve worst" * (len(lanes) > 12))


def _chart(figure: Figure, caption: str) -> dict[str, str]:
    axes = figure.axes[0]
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    for text in figure.legend(loc="outside upper center", ncols=5, frameon=False).get_texts():
        text.set_parse_math(False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=140)
    return {"caption": caption, "png": base64.b64encode(picture.getvalue()).decode()}
