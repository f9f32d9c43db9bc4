"""The Gymnasium environment of the control tasks."""

from clearway.adapters.env import TaskEnv
from clearway.junction.control.score import Grade, read_grade


class ControlEnv(TaskEnv):
    def grade(self) -> Grade:
        """The grade and its parts: projected in mid-episode, and final at the end."""
        self.batch.require_reset()
        return read_grade(self.batch, 0)
