"""An entry with an observation and actions of its own, which hooks.py defines."""

SECONDS_AHEAD = 6


class Agent:
    def predict(self, observation, deterministic=True):
        (seconds_to_conflict,) = observation
        return int(seconds_to_conflict < SECONDS_AHEAD), None
