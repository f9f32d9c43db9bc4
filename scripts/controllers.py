"""Set an agent beside the best rule on each of some real networks, and print the manual's table.

    python scripts/controllers.py ppo --engine sumo city.sumocfg town.sumocfg
    python scripts/controllers.py ppo --engine sumo --against existing --utdf city.csv 127,113,106 85,86,87
    python scripts/controllers.py "runs/{name}" --engine sumo city.sumocfg

`{name}` in the agent stands for a network's name. A wait is the longest that any vehicle stood without a
break, on any of the days.
"""

import argparse
import logging
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from clearway.agents.lineup import Lineup
from clearway.agents.loading import AgentOptions
from clearway.evaluate.play import play

HEADINGS = "Network", "Against", "Its delay, s", "Agent's delay, s", "Ratio"
BESIDE = "95th percentile, s", "Longest wait, s", "Pedestrians' delay, s", "Days of gridlock"


def measure(agent, settings, options):
    """Its delay, and the figures that stand beside that."""
    lineup = Lineup.of("street", [agent], options.days, options.seed0, settings, AgentOptions())
    waits = []

    def watch(batch, step):
        waits.append(batch.arrays["_traffic.run"]["longest_standing"].max())

    controller = next(iter(lineup.agents.values()))  # of a run's two, the greedy one
    days = play(lineup.task, lineup.config, controller, lineup.seeds, watch=watch)
    beside = days["delay_p95"].mean(), max(waits), days["pedestrian_delay"].mean(), days["gridlocked"].sum()
    return days["delay"].mean(), np.round(beside).astype(int)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("agent")
    parser.add_argument("networks", nargs="+", help="SUMO's configurations, or with --utdf lists of nodes.")
    parser.add_argument("--utdf", type=Path)
    parser.add_argument("--against", default="actuated,max-pressure")
    parser.add_argument("--engine", default="model")
    parser.add_argument("--days", type=int, default=4)
    parser.add_argument("--seed0", type=int, help="By default, the first held-out seed.")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    print("|", " | ".join([*HEADINGS, *BESIDE]), "|")
    ratios = []
    for network in options.networks:
        source = {"utdf": options.utdf, "nodes": network} if options.utdf else {"sumo": network}
        name, settings = Path(network).parent.name or network, source | {"engine": options.engine}
        rules = {rule: measure(rule, settings, options) for rule in options.against.split(",")}
        best = min(rules, key=lambda rule: rules[rule][0])
        (before, theirs), (after, own) = (
            rules[best],
            measure(options.agent.format(name=name), settings, options),
        )
        ratios.append(after / before)
        beside = (f"{one} → {other}" for one, other in zip(theirs, own, strict=True))
        cells = name, f"`{best}`", f"{before:.1f}", f"{after:.1f}", f"{ratios[-1]:.2f}", *beside
        print("|", " | ".join(cells), "|", flush=True)
    print(f"The geometric mean of the ratios is {geometric_mean(ratios):.3f}.")


if __name__ == "__main__":
    main()
