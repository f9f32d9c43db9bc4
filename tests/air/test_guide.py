"""What a person is told of a conflict is what then happens."""

import re

import numpy as np

from clearway.air.rules import lost_separation
from clearway.core.batch import Batch
from clearway.tasks import TASKS

WARNING = re.compile(r"Too close to aircraft (\d+) (?:now|in (\d+) steps?), and closest (?:now|in (\d+))")


def test_a_warning_counts_to_the_step_in_which_the_pair_is_first_too_close():
    task = TASKS["flight4d"]
    batch, guide, checked = Batch(task, task.defaults, 1), task.guide(task.defaults), set()
    for seed in range(12):
        batch.reset(seeds=[seed])
        told, too_close = [], []
        while batch.running[0]:
            fleet, step = batch.arrays["fleet"][0], len(too_close)
            pairs = np.ndindex(len(fleet), len(fleet))
            too_close.append({(i, j) for i, j in pairs if lost_separation(fleet[i], fleet[j])})
            for i, panel in enumerate(guide.panels(batch, 0)):
                told += [
                    (step, (i, int(j)), int(steps or 0), closest)
                    for j, steps, closest in WARNING.findall(panel.status)
                ]
            batch.step(np.zeros(1, int))
        for step, pair, steps, closest in told:
            assert not any(pair in each for each in too_close[step : step + steps])
            if step + steps < len(too_close) and (not steps or int(closest) > steps):  # and not a near miss
                assert pair in too_close[step + steps]
                checked.add(steps)
    assert {0, 1, 5} <= checked
