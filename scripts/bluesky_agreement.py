"""Set `sector` beside BlueSky, and print the manual's figures. Run it on an idle machine.

python scripts/bluesky_agreement.py
"""

import argparse

import numpy as np
from scipy.stats import ttest_rel

import clearway
from clearway.benchmarks.bluesky import losses_with_no_action, speeds, track_errors

FIRST_SEED = 900_000


def print_speeds(seeds):
    rates = speeds({"scenario": "busy"}, seconds=8)
    print(f"Aircraft-seconds a second: ours {rates['ours']:,.0f}, BlueSky's {rates['bluesky']:,.0f}")
    print(f"Median ratio: {rates['ratio']:.0f}")


def print_tracks(seeds):
    miles, feet = track_errors(200, seeds[0])
    print(f"Distance from BlueSky's track, for {len(miles)} flights:")
    print(f"  95th percentile {np.percentile(miles, 95):.3f} NM and {np.percentile(feet, 95):.0f} ft")
    print(f"  greatest {miles.max():.3f} NM and {feet.max():.0f} ft")


def print_losses(seeds):
    for scenario in "one-level", "busy":
        ours, theirs = losses_with_no_action({"scenario": scenario}, seeds[:2])
        print(f"Losses with no action on {scenario}: ours {ours}, BlueSky's {theirs}")


def print_mvp(seeds):
    ours, theirs = (
        clearway.score("sector", "mvp", len(seeds), seeds[0], scenario="one-level", engine=engine).episodes[
            "mvp"
        ]
        for engine in ("model", "bluesky")
    )
    print("mvp on one-level:")
    for column in "losses_per_hour", "missed_exits", "extra_time":
        a, b = ours[column], theirs[column]
        print(f"  {column}: ours {a.mean():.3f}, BlueSky's {b.mean():.3f}, p = {ttest_rel(a, b).pvalue:.2f}")


PARTS = {"speed": print_speeds, "tracks": print_tracks, "losses": print_losses, "mvp": print_mvp}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--seeds", type=int, default=20, help="For mvp.")
    options = parser.parse_args()
    for part in options.only or PARTS:
        PARTS[part](range(FIRST_SEED, FIRST_SEED + options.seeds))


if __name__ == "__main__":
    main()
