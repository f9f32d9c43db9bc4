"""The picture of a street network, with each vehicle where it is. It is the same for either engine."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from clearway.core.errors import whole_number
from clearway.core.picture import BLUE, INK, MUTED, WIDTH, Painter, Picture, Point
from clearway.core.view import BatchView
from clearway.roads.network.geometry import points_along
from clearway.street.config import StreetConfig
from clearway.street.describe import approach_of
from clearway.street.model import model_of
from clearway.street.state import unpack
from clearway.street.street_map import QUEUE, SIDE, TOP, Moment, StreetMap
from clearway.street.topology import Topology

_AROUND, _CLOSE_UP = 130.0, 90.0  # m of road that are shown beyond the outermost signals, and around one
_LABELLED_AT = 20.0  # m before the stop line, in a close-up
_BESIDE = 62, 32  # pixels from the kerb lane to the middle of a label, sideways and up or down
_MOST_NAMED = 16  # junctions, beyond which their names would hide the roads


class StreetPainter(Painter):
    view = 0, TOP, WIDTH, SIDE

    def __init__(self, config: StreetConfig) -> None:
        self._model = model_of(config)
        self._places = np.array([signal.place for signal in self._model.network.signals])
        self.map = StreetMap(self._model, self._places, _AROUND)
        self._close_ups: dict[int, StreetMap] = {}

    def see(self, batch: BatchView, row: int) -> None:
        street = unpack(batch.world, row)
        self._episode, traffic = batch.episodes[row].copy(), street.traffic
        self._moment = Moment(
            traffic.vehicles[traffic.on_road[: traffic.run[0].driving]],
            street.signals.state.groups["light"].copy(),
            street.readings.walkers["on_kerb"].copy(),
        )
        self._network: Topology = batch.state.network
        self._stopped = batch.plain_observation[row, :, self._network.parts["stopped"]].copy()

    def scene(self) -> Picture:
        picture = self.map.draw(self._moment)
        if 1 < len(self._places) <= _MOST_NAMED:
            for name, (x, y) in zip(self._network.junctions, self.places(), strict=True):
                picture.text((x + 16, y - 22), name[:12], MUTED)
        return picture

    def close_up(self, place: int) -> Picture:
        """With the vehicles that the detectors see waiting on each approach."""
        whole_number("close_up", place, 0, len(self._places) - 1)
        if place not in self._close_ups:
            self._close_ups[place] = StreetMap(self._model, self._places[[place]], _CLOSE_UP)
        street_map = self._close_ups[place]
        picture, approaches = street_map.draw(self._moment), defaultdict[str, set[int]](set)
        picture.text(
            (WIDTH - 12, TOP + 20), f"Junction {self._network.junctions[place]}", INK, 16, "right", True
        )
        for turn in self._network.movements[place]:
            approaches[approach_of(turn)].update(turn.lanes)
        for name, lanes in approaches.items():
            x, y = self._beside_the_kerb(street_map, place, min(lanes))
            picture.text((x, y - 9), name, MUTED, 13, "center")
            picture.text(
                (x, y + 9), f"{self._stopped[place, list(lanes)].sum():.0f} waiting", INK, 13, "center", True
            )
        return picture

    def status(self) -> str:
        episode = self._episode
        status = f"{episode.time // 60}:{episode.time % 60:02}  ·  delay {episode.delay:.1f} s"
        return f"{status}  ·  finished {episode.throughput}  ·  longest queue {episode.longest_queue}"

    def key(self) -> Mapping[str, Picture]:
        key = defaultdict[str, Picture](Picture)
        for name, colour in {"moving": BLUE, "stopped": QUEUE, "emergency vehicle": INK}.items():
            key[name].circle((0, 0), 4, colour)
        return key

    def draw(self, title: str) -> Picture:
        picture = self.scene()
        picture.heading(title, self.status())
        for k, (name, symbol) in enumerate(self.key().items()):
            picture.paste(symbol, (24 + 88 * k, 625))
            picture.text((33 + 88 * k, 625), name, MUTED, 11)
        return picture

    def places(self) -> Sequence[Point]:
        return self.map.to_pixels(self._places.tolist())

    def _beside_the_kerb(self, street_map: StreetMap, junction: int, lane: int) -> Point:
        """Where the label goes for the approach that has this lane of a junction."""
        kerb_lane = list(self._model.junctions[junction].lanes)[lane].link.lanes[0]
        share = max(1 - _LABELLED_AT / max(kerb_lane.link.length, 1), 0)
        before, at_line = np.array(
            street_map.to_pixels(points_along(kerb_lane.shape, np.array([share, 1])).tolist())
        )
        east, south = (at_line - before) / max(np.hypot(*(at_line - before)), 1e-9)
        side = -1 if self._model.network.drives_on_left else 1
        return before[0] - side * south * _BESIDE[0], before[1] + side * east * _BESIDE[1]
