"""What the fair tasks add to the picture of a junction."""

from clearway.core.compile import Record
from clearway.junction.draw import JunctionPainter


class FairPainter(JunctionPainter):
    badge_meaning = "steps left of a golden window"
    bar_meaning = "steps on red, towards starving"

    def badge(self, vehicle: Record) -> tuple[str, bool]:
        left = int(self.settings.golden_window - (self.episode.step - vehicle.step))
        return str(max(left, 0)), left <= 0

    def starvation(self, a: int) -> tuple[int, int]:
        return int(self.junction.red_time[a]), int(self.settings.starvation_limit)

    def figures(self) -> dict[str, str]:
        return {
            "cleared": str(self.episode.total_cleared),
            "mean wait": f"{self.episode.avg_waiting_time:.1f}",
            "fairness": f"{self.episode.fairness_score:.2f}",
            "switches": str(self.episode.signal_switch_count),
        }
