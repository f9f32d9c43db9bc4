"""Rebuild the table that papers on signal control report, under their protocol xlight.

    python scripts/papers_table.py --data hangzhou-1 roadnet_4_4.json anon_4_4_hangzhou_real.json

Give --data once for each city. Under one of these names, a city also gets the published figures:
jinan-1, jinan-2, jinan-3, hangzhou-1, hangzhou-2 and new-york.
Each learned method is trained on each city. A run that is already in the folder is resumed, or used as it is.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import clearway
from clearway.street import STREET
from clearway.train.checkpoint import read_run, unpack

CITIES = "jinan-1", "jinan-2", "jinan-3", "hangzhou-1", "hangzhou-2", "new-york"
# Seconds in CityFlow, for each of those cities. The source is in the table's last line.
PUBLISHED = {
    "FixedTime": (428.11, 368.77, 383.01, 495.57, 406.65, 1507.12),
    "MaxPressure": (273.96, 245.38, 245.81, 288.54, 348.98, 1179.55),
    "Efficient-MP": (269.87, 239.75, 240.03, 284.44, 327.62, 1122.00),
    "Advanced-MP": (253.61, 238.62, 235.21, 279.47, 318.67, 1060.41),
    "MPLight": (297.46, 270.05, 276.15, 314.60, 357.61, 1321.40),
    "Advanced-CoLight": (245.73, 232.63, 229.01, 270.45, 310.74, 970.05),
}
RULES = {
    "FixedTime": "fixed-time",
    "MaxPressure": "plain-max-pressure",
    "Efficient-MP": "efficient-max-pressure",
    "Advanced-MP": "advanced-max-pressure",
}
NETWORKS = {"MPLight": "mplight", "Advanced-CoLight": "advanced-colight", "Clearway's": "task"}
METRIC = "junction_travel_time"
NOTE = (
    "Published figures were measured in CityFlow by Zhang and others (ICML 2022), and are taken from a third "
    "party's copy of their Table 2. The others are from Clearway's engine, on held-out seeds. There PPO "
    "trains each learned method, and FixedTime is the roadnet's plan. The clearances are not a real street's."
)


def train(network, files, folder, options):
    """Returns the folder, which has a run for each training seed."""
    for seed in range(options.runs):
        run = folder / f"seed-{seed}"
        if run.exists() and unpack(STREET, run)[1].steps >= read_run(STREET, run).options["steps"]:
            continue
        new = "street", "--cityflow", *files, "--protocol", "xlight", "--network", network, "--seed", seed
        limit = ("--steps", options.steps) if options.steps else ()
        words = ("street", "--resume", run) if run.exists() else (*new, *limit, "--out", run)
        command = sys.executable, "-m", "clearway", "train", *map(str, words)
        if status := subprocess.run(command, stdout=sys.stderr, check=False).returncode:
            sys.exit(status)
    return folder


def cells(paper, city, method):
    """The published figure, if the city has any, and then ours."""
    row = paper.row(city, method, METRIC)
    spread = f" ± {row['sd']:.1f}" if row and row["sd"] is not None else ""
    if city in CITIES:
        yield f"{PUBLISHED[method][CITIES.index(city)]:.1f}" if method in PUBLISHED else ""
    yield f"{row['mean']:.1f}{spread}" if row else "n/a"


def table(paper):
    headings = ["Method"]
    for city in paper.scenarios:
        headings += [f"{city}, published"] * (city in CITIES) + [f"{city}, our engine"]
    rows = [
        [method, *(cell for city in paper.scenarios for cell in cells(paper, city, method))]
        for method in paper.methods
    ]
    lines = [f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows)]
    return "\n".join([*lines, "", NOTE, ""])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--data", nargs=3, action="append", required=True, metavar=("NAME", "ROADNET", "FLOW")
    )
    parser.add_argument("--runs", type=int, default=1, help="Training runs of each learned method.")
    parser.add_argument("--steps", type=int, help="Of each run. By default, ten million.")
    parser.add_argument("--seeds", type=int, default=20, help="Held-out days that each method plays.")
    parser.add_argument("--out", type=Path, default=Path("out/table"), help="For the runs and the tables.")
    options = parser.parse_args()
    cities = {name: {"cityflow": tuple(files)} for name, *files in options.data}
    learned = {
        method: {
            name: train(network, city["cityflow"], options.out / name / network, options)
            for name, city in cities.items()
        }
        for method, network in NETWORKS.items()
    }
    paper = clearway.compare(
        "street", RULES | learned, cities, options.seeds, protocol="xlight", out=options.out
    )
    (options.out / "table.md").write_text(table(paper), "utf-8")
    print(table(paper))
    for each in paper.rejected:
        sys.exit(f"{each['agent']} failed: {each['reason']}")


if __name__ == "__main__":
    main()
