"""A project where traffic keeps left is the mirror image of one where it keeps right."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest

import clearway
from clearway.core.errors import InputError
from clearway.formats.project.writer import project_text
from clearway.retiming.capacity import Analyser
from clearway.roads.audit import audit, own_programs
from clearway.roads.network.turnings import by_signal, named_movements
from clearway.roads.sumo.net_file import export_network
from clearway.roads.timing.plans import retimable
from clearway.street.draw import StreetPainter
from clearway.street.model import model_of

NEMA = {"EB": (2, 5), "WB": (6, 1), "NB": (8, 3), "SB": (4, 7)}  # the through phase, and the left's
TIMES = {"min_green": 5, "yellow": 4, "red": 1}
EIGHT = TIMES | {"phases": list(range(1, 9)), "split": [14, 30] * 4}
FOUR = TIMES | {"phases": [2, 4, 6, 8], "split": 35}


def junction(approaches, period, name="J", **keys):
    """Each turn has traffic of its own size, so that a mix-up shows."""
    names = [b + t for b, each in approaches.items() for t in re.findall("[ULTR]2?(?![\\d)])", each["lanes"])]
    volumes = {name: (260 if name[2] == "T" else 30) + 7 * k for k, name in enumerate(dict.fromkeys(names))}
    tables = {bound: {"speed": 30} | each for bound, each in approaches.items()}
    return {"name": name, **keys, **tables, "period": {"PM": {"volumes": volumes} | period}}


def with_arrows(lanes="L(150) T TR", permitted=True, **keys):
    return {
        bound: {
            "lanes": lanes,
            "protected": {"T": own, "L": left},
            "permitted": {"L": own} if permitted else {},
        }
        | keys
        for bound, (own, left) in NEMA.items()
    }


def plain(**lanes):
    return {bound: {"lanes": each, "protected": {"T": NEMA[bound][0]}} for bound, each in lanes.items()}


CROSSROADS = plain(EB="L(150) T TR", WB="LT TR", NB="LTR", SB="LT R(80)")
STEM = {"NB": {"lanes": "L R", "protected": {"L": 8, "R": 8}, "turn_on_red": True}}
WALKS = {"walk": [0, 7] * 4, "pedestrian_clearance": [0, 12] * 4, "pedestrians": {"S": 80, "E": 40}}
SIGNS = {"EB": {"lanes": "LTR"}, "WB": {"lanes": "LTR"}, "SB": {"lanes": "LTR", "sign": "stop"}}
FIFTH = {"NE": {"lanes": "L2L TR", "protected": {"L": 3, "T": 3}}}
FIVE = TIMES | {"phases": [2, 3, 4, 6, 8], "split": 25, "rings": ["2 | 3 | 4", "6 | | 8"]}
FORK = {bound: {"lanes": ""} for bound in ("SE", "SW", "WB")}  # NBT could take either of the first two
UNPHASED = {bound: {"lanes": "L L T TR" if bound == "EB" else "L TR"} for bound in NEMA}
PROJECTS = {
    "turns on red": [junction(with_arrows(turn_on_red=True, parking=20), EIGHT | WALKS)],
    "leading walks": [junction(with_arrows(), EIGHT | WALKS | {"leading_walk": [0, 4] * 4})],
    "trapped": [junction(with_arrows(), EIGHT | {"rings": ["1 2 | 3 4", "6 5 | 7 8"]})],
    "flashing": [junction(with_arrows(flashing_yellow=True), EIGHT | {"rings": ["1 2 | 3 4", "6 5 | 7 8"]})],
    "double lefts and U-turns": [junction(with_arrows("UL(200) L(150) T T R(90)", permitted=False), EIGHT)],
    "conflicts": [junction(CROSSROADS | {"EB": {"lanes": "L TR", "protected": {"L": 2, "T": 2}}}, FOUR)],
    "slip lanes": [junction(with_arrows("L T R(120)", free="R"), EIGHT | {"control": "actuated"})],
    "T": [junction(plain(EB="T TR", WB="L(100) T") | STEM, FOUR | {"pedestrians": {"S": 60, "W": 30}})],
    "one-way": [junction(plain(EB="LT T", NB="T TR"), FOUR)],
    "fork": [junction(plain(EB="T", NB="T") | FORK, FOUR)],
    "five legs": [junction(CROSSROADS | FIFTH, FIVE)],
    "guessed": [junction(UNPHASED, {"pedestrians": {"N": 50}})],
    "shared controller and signs": [
        junction(CROSSROADS, FOUR, "A", at=0),
        junction(CROSSROADS, {}, "B", at=300, controller="A"),
        junction(SIGNS, {}, "C", at=900, signal=False),
        junction(with_arrows(), EIGHT, "D", at=1600),
    ],
}


class Mirror:
    """It swaps left with right, and two points of the compass such as "NS"."""

    def __init__(self, points):
        self.letters = str.maketrans(f"LR{points}", f"RL{points[::-1]}")
        self.top = {"drives_on": "left", "direction": "east" if points == "NS" else "west"}

    def names(self, text):
        return re.sub(r"\b(?:[NSEW][BEW]?)?[ULTR]*2?\b", lambda found: found[0].translate(self.letters), text)

    def table(self, value, key=""):
        if isinstance(value, dict):
            return {self.names(name): self.table(each, name) for name, each in value.items()}
        if key == "lanes":
            return " ".join(reversed(value.translate(self.letters).split()))
        return self.names(value) if key == "free" else value


NORTH_SOUTH, EAST_WEST = Mirror("NS"), Mirror("EW")


@pytest.fixture
def pair(project):
    def both(name, mirror=NORTH_SOUTH):
        return project(*PROJECTS[name]), project(*map(mirror.table, PROJECTS[name]), **mirror.top)

    return both


def delay(config, agent="existing", seeds=1, **settings):
    return clearway.score("street", agent, seeds, project=config.project, **settings).rows[0]["delay"]


def findings(config, rename=str):
    network = model_of(config.replace({"control": "fixed-time"})).network
    found = audit(network, own_programs(network))
    return {(each.junction, each.kind, frozenset(rename(each.subject).split(" and "))) for each in found}


def loads(config, rename=str):
    model = model_of(config.replace({"control": "fixed-time"}))
    movements, found = by_signal(named_movements(model.network)), {}
    for j, design in enumerate(model.designs):
        analyser = Analyser(model.network, design, movements[j], model.routes.flows, config)
        for movement, load in analyser.analyse(design.signal.program).loads.items():
            found[movement.junction, rename(movement.name)] = load.v_c
    return found


def freedom(config):
    designs = model_of(config.replace({"control": "fixed-time"})).designs
    signals = [retimable(design, config) for design in designs]
    return [(each.lead_or_lag, each.sides, [green[1:] for green in each.greens]) for each in signals]


@pytest.mark.parametrize("name", PROJECTS)
def test_the_mirror_image_has_the_very_same_delay(pair, name):
    right, left = pair(name)
    for agent in "fixed-time" if name == "guessed" else "existing", "webster", "actuated", "max-pressure":
        assert delay(left, agent, max_steps=120) == pytest.approx(delay(right, agent, max_steps=120)), agent


@pytest.mark.parametrize("mirror", [NORTH_SOUTH, EAST_WEST], ids=["north-south", "east-west"])
@pytest.mark.parametrize("name", PROJECTS)
def test_it_has_the_same_findings_and_capacities_and_freedom_to_retime(pair, name, mirror):
    right, left = pair(name, mirror)
    assert findings(left) == findings(right, mirror.names)
    assert loads(left) == pytest.approx(loads(right, mirror.names), abs=1e-3)
    assert name == "guessed" or freedom(left) == freedom(right)  # a guess numbers its phases by the compass


def test_it_is_the_right_turn_that_conflicts_and_is_trapped_and_may_lag(pair):
    assert findings(pair("conflicts")[1]) == {("J", "conflict", frozenset({"EBR", "WBT"}))}
    assert findings(pair("trapped")[1]) == {("J", "yellow-trap", frozenset({"WBR"}))}
    assert len(freedom(pair("double lefts and U-turns")[1])[0][0]) == 4


@pytest.mark.slow
@pytest.mark.parametrize("name", ["turns on red", "double lefts and U-turns", "shared controller and signs"])
def test_sumo_gives_it_the_same_delay(pair, name):
    right, left = (delay(each, engine="sumo", max_steps=240) for each in pair(name))
    assert left == pytest.approx(right, rel=0.03)


def test_a_turn_on_red_is_to_the_left_and_the_right_turn_yields(pair, lights_of):
    lights = lights_of(pair("turns on red")[1], 200)
    assert ("s" in lights["NBL"], "s" in lights["NBR"]) == (True, False)
    assert re.search("G+y+r*g+y", lights["NBR"])


def test_every_shape_is_mirrored(pair, tmp_path):
    right, left = pair("turns on red")
    network, image = model_of(right).network, model_of(left).network
    assert (network.drives_on_left, image.drives_on_left) == (False, True)
    for kind in "movements", "crossings":
        for one, other in zip(getattr(network, kind), getattr(image, kind), strict=True):
            assert np.array(other.shape) == pytest.approx(np.array(one.shape) * (1, -1))
    (kerb_turn,) = image.turnings["J", "NBL"]
    east, north = kerb_turn.source.shape[-1]
    assert (kerb_turn.turn, east < 0, north < 0, kerb_turn.shape[-1][0] < east) == ("left", True, True, True)
    export_network(image, [each.program() for each in model_of(left).designs], tmp_path / "net.xml")
    assert ElementTree.parse(tmp_path / "net.xml").getroot().get("lefthand") == "true"


def test_a_picture_widens_lanes_towards_their_own_kerb(pair):
    right, left = (
        np.concatenate(StreetPainter(each).map.shapes) for each in pair("shared controller and signs")
    )
    assert left[:, 0] == pytest.approx(right[:, 0])
    assert np.ptp(left[:, 1] + right[:, 1]) < 1e-6


@pytest.mark.parametrize("name", ["turns on red", "double lefts and U-turns", "five legs", "slip lanes"])
def test_it_survives_being_written_out(pair, name, tmp_path):
    _, left = pair(name)
    (tmp_path / "copy.toml").write_text(project_text([model_of(left).network.corridor]))
    copy = left.replace({"project": tmp_path / "copy.toml"})
    assert delay(copy, max_steps=120) == pytest.approx(delay(left, max_steps=120))


def test_a_counted_u_turn_shares_the_right_lane(project, tmp_path):
    rows = [f"16:{minute:02},50,10,3,40\n" for minute in (0, 15, 30, 45)]
    (tmp_path / "count.csv").write_text("".join(["time,NBT,NBR,NBU,EBT\n", *rows]))
    approaches = {"NB": {"speed": 30, "lanes": "T R"}, "EB": {"speed": 30, "lanes": "T"}}
    config = project({"name": "J", "counts": "count.csv", **approaches}, drives_on="left")
    node = model_of(config.replace({"control": "fixed-time"})).network.corridor.nodes["J"]
    assert [lane.turns for lane in node.approaches["NB"].lanes] == [("T",), ("R", "U")]


def test_a_u_turn_from_the_left_lane_is_refused(project):
    config = project(junction(plain(EB="UL T", NB="T"), FOUR), drives_on="left")
    with pytest.raises(InputError, match=r"'UL T' cross each other.*U-turns on the right"):
        model_of(config)
