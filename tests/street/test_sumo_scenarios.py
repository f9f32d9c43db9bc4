"""`existing` in SUMO gives what plain `sumo -c` gives, however a scenario is written."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

import clearway
from clearway.street.sumo.tools import run_tool

CASES = Path(__file__).parents[1] / "data/sumo-cases"
EXPECTED = json.loads((CASES / "expected.json").read_text())
SHARED = Path(__file__).parents[3] / "shared/data/sumo"
SEED = 900_000


def trips_in(path):
    trips = ElementTree.parse(path).findall("tripinfo")
    delay = sum(float(each.get("timeLoss")) + float(each.get("departDelay")) for each in trips)
    return {"vehicles": len(trips), "delay": delay / len(trips)}


def plain_sumo(source, folder):
    run_tool(
        "sumo",
        *("-c", source.name, "--seed", SEED, "--time-to-teleport=-1", "--no-step-log", "--no-warnings"),
        *("--tripinfo-output", folder / "plain.xml"),
        *("--tripinfo-output.write-unfinished", "--tripinfo-output.write-undeparted"),
        folder=source.parent,
    )
    return trips_in(folder / "plain.xml")


def existing(source, folder, **settings):
    """The delay on the board, and the vehicles in the record that SUMO kept."""
    board = clearway.score(
        "street", "existing", 1, SEED, sumo=source, engine="sumo", sumo_output=folder / "kept", **settings
    )
    (record,) = folder.glob("kept/**/tripinfo.xml")
    return {"vehicles": trips_in(record)["vehicles"], "delay": board["existing"]["delay"]}


@pytest.mark.parametrize("name", EXPECTED)
def test_each_case_gives_sumos_vehicles_and_delay(name, tmp_path):
    before = sorted(CASES.iterdir())
    assert existing(CASES / f"{name}.sumocfg", tmp_path) == pytest.approx(EXPECTED[name], rel=0.02)
    assert sorted(CASES.iterdir()) == before


@pytest.mark.parametrize("engine", ["model", "sumo"])
def test_a_trip_with_no_route_is_named_and_the_other_runs(engine, caplog, tmp_path):
    for name in ("net2.net.xml", "unroutable-trip.rou.xml", "unroutable-trip.sumocfg"):
        (tmp_path / name).write_bytes((CASES / name).read_bytes())  # a notice is given once for a file
    board = clearway.score("street", "existing", 1, sumo=tmp_path / "unroutable-trip.sumocfg", engine=engine)
    assert board["existing"]["throughput"] == 1
    assert "no route for 'a'" in caplog.text


@pytest.mark.skipif(not SHARED.exists(), reason="the real junctions' licences keep them out of this project")
def test_a_real_junction_gives_sumos_vehicles_and_delay(tmp_path):
    source = SHARED / "ingolstadt1/ingolstadt1.sumocfg"
    assert existing(source, tmp_path) == pytest.approx(plain_sumo(source, tmp_path), rel=0.02)
