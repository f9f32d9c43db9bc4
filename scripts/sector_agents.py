"""Score the agents of `sector` in BlueSky, on held-out seeds, and print the manual's table.

python scripts/sector_agents.py switzerland-morning.csv.gz switzerland.geojson
"""

import argparse
import logging

import clearway

AGENTS = "noop", "mvp", "rule-based", "ppo"
DECIMALS = {"losses_per_hour": 3, "missed_exits": 1, "extra_time": 1, "clearances_per_flight": 1}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tracks")
    parser.add_argument("boundary")
    parser.add_argument("--start", default="09:00", help="Three hours are flown from this time.")
    parser.add_argument("--agent", action="append")
    parser.add_argument("--engine", default="bluesky")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    real = {"tracks": options.tracks, "boundary": options.boundary, "start": options.start, "max_steps": 1080}
    cases = {
        "`one-level`": (40, {"scenario": "one-level"}),
        "`busy`": (26, {"scenario": "busy"}),
        "Real": (2, real),
        "Real, doubled": (4, real | {"demand_scale": 2}),
    }
    for name, (seeds, settings) in cases.items():
        for agent in options.agent or AGENTS:
            row = clearway.score("sector", agent, seeds, engine=options.engine, **settings)[agent]
            figures = ("" if row.get(key) is None else f"{row[key]:.{n}f}" for key, n in DECIMALS.items())
            print(f"| {name} | `{agent}` | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
