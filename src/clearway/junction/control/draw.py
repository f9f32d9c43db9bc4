"""What the control tasks add to the picture of a junction."""

from clearway.core.compile import Record
from clearway.junction.control.config import GRIDLOCK_STEPS, MAX_URGENCY
from clearway.junction.control.rules import urgency_of
from clearway.junction.control.score import grade
from clearway.junction.draw import JunctionPainter
from clearway.junction.queues import waiting


class ControlPainter(JunctionPainter):
    badge_meaning = "an ambulance's urgency"
    bar_meaning = "steps on red, towards gridlock"

    def badge(self, vehicle: Record) -> tuple[str, bool]:
        urgency = urgency_of(int(vehicle.amount), int(self.episode.step - vehicle.step))
        return str(urgency), urgency == MAX_URGENCY

    def starvation(self, a: int) -> tuple[int, int]:
        return int(self.junction.without_green[a // 2]) * (waiting(self.junction, a) > 0), GRIDLOCK_STEPS

    def figures(self) -> dict[str, str]:
        final = self.episode.collision or self.episode.step == self.settings.max_steps
        return {
            "grade" if final else "projected grade": f"{grade(self.settings, self.episode):.3f}",
            "cars passed": str(self.episode.total_vehicles_passed),
            "ambulances": str(self.episode.total_emergency_passed),
            "changes": str(self.episode.total_phase_changes),
        }

    def ending(self) -> str:
        return "COLLISION" if self.episode.collision else ""
