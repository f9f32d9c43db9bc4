"""ADS-B points, outlines and BlueSky scenarios. Flights are on the equator, where a degree is 60 NM."""

import csv
import gzip
import json
import tracemalloc
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

import clearway
from clearway import InputError
from clearway.formats.tracks.scn import read_scenario
from clearway.formats.tracks.scn_lines import read_lines

SECTOR = clearway.TASKS["sector"]
REAL = Path(__file__).parents[3] / "shared/data/air"
needs_real_files = pytest.mark.skipif(not REAL.exists(), reason="needs the real air traffic")
NINE = datetime(2018, 8, 1, 9, tzinfo=UTC).timestamp()
HEADINGS = ["timestamp", "callsign", "icao24", "latitude", "longitude", "altitude"]
SQUARE = [[-0.51, -0.5], [0.51, -0.5], [0.51, 0.5], [-0.51, 0.5], [-0.51, -0.5]]


def eastbound(callsign="SWR1", address="4b1800", starts=0, latitude=0.0, altitude=37_000, seconds=960):
    """From 1 W, at an eighth of a degree a minute, which is 450 kt. It crosses 0.5 W after 240 s."""
    return [
        [NINE + starts + time, callsign, address, latitude, -1 + time / 480, altitude]
        for time in range(0, seconds + 1, 10)
    ]


def two_flights():
    return eastbound() + eastbound("DLH2", "3c6444", starts=100, latitude=0.25, altitude=35_000)


def as_text(rows, headings=HEADINGS, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in [headings, *rows])


@pytest.fixture
def read(tmp_path):
    """Gives the airspace for a file's content."""
    folders = (tmp_path / str(number) for number in range(100))

    def airspace_of(content, name="tracks.csv", outline=None, **settings):
        (folder := next(folders)).mkdir()
        content = as_text(content) if isinstance(content, list) else content
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        if name.endswith(".scn"):
            return SECTOR.network(SECTOR.configure({"scn": folder / name, **settings})).airspace
        (folder / "outline.json").write_text(
            json.dumps(outline or {"type": "Polygon", "coordinates": [SQUARE]})
        )
        settings = {
            "tracks": folder / name,
            "boundary": folder / "outline.json",
            "start": "09:00",
            **settings,
        }
        return SECTOR.network(SECTOR.configure(settings)).airspace

    return airspace_of


def assert_same_flights(airspace, expected):
    assert airspace.callsigns == expected.callsigns
    assert np.array(airspace.flights) == pytest.approx(np.array(expected.flights), abs=0.01)


def test_a_flight_keeps_its_entry_its_exit_and_its_speed(read):
    airspace = read(two_flights())
    assert airspace.callsigns == ["SWR1", "DLH2"]
    assert airspace.notes == ["tracks.csv ends 18 minutes after the start, before the episode does."]
    first, second = airspace.flights
    assert [first.due, second.due] == pytest.approx([240, 340], abs=10)
    assert first[1:5] == pytest.approx([-30, 0, 30, 0], abs=1.3)
    assert (second.entry_y, second.entry_level, second.exit_level) == pytest.approx(
        (15, 35_000, 35_000), abs=0.1
    )
    assert first.mach == pytest.approx(450.3 / 573.6, abs=0.001)


def test_a_flights_own_avoiding_action_is_dropped(read):
    rows = eastbound()
    for row in rows[40:56]:
        row[3], row[5] = 0.01, 38_000
    assert read(rows).flights[0][:7] == read(eastbound()).flights[0][:7]


def test_a_flight_that_is_inside_at_the_start_begins_where_it_is(read):
    (flight,) = read(eastbound(), start="2018-08-01 09:08").flights
    assert (flight.due, flight.entry_x) == pytest.approx((0, 0), abs=0.01)


def changed(change):
    return [change(list(row)) for row in two_flights()]


def with_time(write):
    return changed(lambda row: [write(datetime.fromtimestamp(row[0], UTC)), *row[1:]])


def with_cell(number, column, value):
    rows = two_flights()
    rows[number][column] = value
    return rows


def with_cells(numbers, column, value):
    rows = two_flights()
    for number in numbers:
        rows[number][column] = value
    return rows


AWKWARD = {
    "times that end in UTC": with_time(lambda time: f"{time:%Y-%m-%d %H:%M:%S} UTC"),
    "three wild positions in a row": with_cells(range(30, 33), 3, 0.4),
    "a position that is 3 NM too far along": with_cell(40, 4, two_flights()[40][4] + 0.05),
    "five wrong altitudes over the entry": with_cells(range(22, 27), 5, 41_000),
    "five altitudes of 0 over the exit": with_cells(range(70, 75), 5, 0),
    "an address in capitals now and then": with_cells(range(0, 97, 2), 2, "4B1800"),
    "times as text": with_time(lambda time: f"{time:%Y-%m-%d %H:%M:%S}"),
    "times with a T and a Z": with_time(lambda time: f"{time:%Y-%m-%dT%H:%M:%S.000Z}"),
    "times in another zone": with_time(lambda time: f"{time:%Y-%m-%d} {time.hour + 2}:{time:%M:%S}+02:00"),
    "milliseconds": changed(lambda row: [int(row[0] * 1000), *row[1:]]),
    "backwards": two_flights()[::-1],
    "every point twice": two_flights() * 2,
    "a gap over the entry": two_flights()[:10] + two_flights()[40:],
    "a wild altitude at the entry": with_cell(25, 5, 126_000),
    "no altitude at the entry": with_cell(25, 5, ""),
    "a wild position": with_cell(25, 3, 0.4),
    "a position that has not been updated": with_cell(30, 4, two_flights()[29][4]),
    "a point with no callsign": with_cell(25, 1, ""),
    "padded callsigns": changed(lambda row: [row[0], f"{row[1]:8}", *row[2:]]),
    "OpenSky's columns, in metres": as_text(
        changed(lambda row: [*row[:5], row[5] * 0.3048]),
        ["time", "callsign", "icao24", "lat", "lon", "baroaltitude"],
    ),
    "semicolons and decimal commas": as_text(two_flights(), separator=";").replace(".", ","),
    "Excel's Unicode text": as_text(two_flights(), separator="\t").replace("\n", "\r\n").encode("utf-16"),
    "a mark, a title and empty rows": ("\ufeffMorning\n\n" + as_text(two_flights()) + ",,,,,\n\n").encode(),
    "two files end to end": as_text(two_flights()[:50]) + as_text(two_flights()[50:]),
}


@pytest.mark.parametrize("kind", AWKWARD)
def test_an_awkward_file_gives_the_flights_of_a_clean_one(read, kind):
    assert_same_flights(read(AWKWARD[kind]), read(two_flights()))


@pytest.mark.parametrize("every", [1, 6, 24])
def test_a_track_that_is_cut_at_the_boundary_keeps_the_ends_of_its_climb(read, every):
    rows = [[*row[:5], 25_000 + (row[0] - NINE - 240) * 25] for row in eastbound()[24:73:every]]
    (flight,) = read(rows).flights
    assert (flight.entry_level, flight.exit_level) == (25_000, 37_000)


def test_an_episode_may_span_midnight(read):
    rows = changed(lambda row: [row[0] + 15 * 3600 - 300, *row[1:]])
    assert_same_flights(read(rows, start="23:55"), read(two_flights()))


def test_a_start_long_before_the_file_is_noted(read):
    assert read(two_flights(), start="08:30", max_steps=300).notes == [
        "tracks.csv begins at 2018-08-01 09:00 UTC, after the episode does."
    ]


@pytest.mark.parametrize("on_the_ground", [0, "", 37_000])
def test_an_aircraft_that_stands_between_two_flights_has_flown_two(read, on_the_ground):
    """It keeps sending from its stand, where its position wavers by some metres."""
    standing = [[NINE + 970 + 10 * k, "SWR1", "4b1800", k % 2 / 1e4, 1, on_the_ground] for k in range(90)]
    back = [[*row[:4], -row[4], row[5]] for row in eastbound("SWR2", starts=1870)]
    airspace = read(eastbound() + standing + back, max_steps=300)
    assert (airspace.callsigns, airspace.notes) == (["SWR1", "SWR2"], [])
    assert [each.exit_x for each in airspace.flights] == pytest.approx([30, -30], abs=1.3)


def box(west, east, south=-0.5, north=0.5):
    return [[west, south], [east, south], [east, north], [west, north], [west, south]]


def polygon(*rings):
    return {"type": "Polygon", "coordinates": rings}


def features(*shapes):
    return {
        "type": "FeatureCollection",
        "features": [{"type": "Feature", "geometry": each} for each in shapes],
    }


OUTLINES = {
    "a hole": polygon(SQUARE, box(-0.2, 0.2, -0.2, 0.2)),
    "a ring that is not closed": polygon(SQUARE[:-1]),
    "a ring that crosses itself": polygon([SQUARE[k] for k in (0, 2, 1, 3, 0)]),
    "corners with heights": polygon([[*corner, 6000] for corner in SQUARE]),
    "polygons that overlap": features(polygon(box(-0.51, 0.3)), polygon(box(-0.3, 0.51))),
    "polygons apart": features(polygon(box(-0.51, -0.3)), polygon(box(0.3, 0.51))),
    "a point, and a feature with no shape": features(
        polygon(SQUARE), None, {"type": "Point", "coordinates": [5, 5]}
    ),
    "a collection in a collection": features(
        polygon(box(-0.51, 0)),
        {
            "type": "GeometryCollection",
            "geometries": [{"type": "MultiPolygon", "coordinates": [[box(0, 0.51)]]}],
        },
    ),
}


@pytest.mark.parametrize("kind", OUTLINES)
def test_an_awkward_outline_gives_the_flights_of_a_square(read, kind):
    assert_same_flights(read(two_flights(), outline=OUTLINES[kind]), read(two_flights()))


def test_a_flight_that_stays_in_a_hole_is_not_the_sectors(read):
    rows = two_flights() + eastbound("HOLE", "1", latitude=-0.1)[40:56]
    assert read(rows, outline=OUTLINES["a hole"]).callsigns == ["SWR1", "DLH2"]


@pytest.mark.parametrize("east", [-176, 184])
def test_a_side_over_the_date_line_follows_its_parallel(read, east):
    """A straight line between its ends would pass 3.6 NM north of 60 N."""
    rows = [[row[0], "NORTH", "1", 60 + row[4], 180, row[5]] for row in eastbound()]
    (flight,) = read(rows, outline=polygon(box(176, east, 59.99, 60.51))).flights
    assert flight.due == 480


def test_a_compressed_file(read):
    packed = gzip.compress(as_text(two_flights()).encode())
    assert_same_flights(read(packed, "tracks.csv.gz"), read(two_flights()))
    with pytest.raises(InputError, match=r"cannot read tracks\.csv\.gz"):
        read(packed[:-40], "tracks.csv.gz")


@pytest.mark.parametrize("second", [eastbound(starts=2000), eastbound(address="other", latitude=0.2)])
def test_a_reused_callsign_is_another_flight(read, second):
    assert read(eastbound() + second).callsigns == ["SWR1", "SWR1"]


def test_a_flight_over_the_date_line(read):
    rows = changed(lambda row: [*row[:4], row[4] % 360 - 180, row[5]])
    halves = [[[[side * (180 - x), y] for x, y in np.clip(SQUARE, [0, -1], 1).tolist()]] for side in (1, -1)]
    assert_same_flights(
        read(rows, outline={"type": "MultiPolygon", "coordinates": halves}), read(two_flights())
    )


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (eastbound("ODD", "1", latitude=0.3) + eastbound("ODD", "1", 5, -0.3), "the points jump about"),
        (eastbound("ODD", "1", altitude=""), "the points have no altitude"),
        (eastbound("ODD", "1")[:10] + eastbound("ODD", "1", altitude="")[10:], "the points have no altitude"),
        (eastbound("ODD", "1", latitude=""), "the points have no position"),
        (eastbound("ODD", "1")[:10] + eastbound("ODD", "1")[80:], "there is no point for over ten minutes"),
        (eastbound("ODD", "1")[:40] + eastbound("ODD", "1", altitude=25_000)[40:], "the altitudes jump"),
        (eastbound("ODD", "1", seconds=280), "the exit is within 10 NM"),
        (eastbound("ODD", "1", altitude=90_000), "the altitudes cannot be flown"),
        ([[NINE + k * 60, "ODD", "1", 0, k / 60, 30_000] for k in range(25)], "the speed is not between"),
    ],
)
def test_a_flight_that_is_left_out_is_counted_and_named(read, rows, cause):
    airspace = read(
        two_flights() + rows + eastbound("OUTSIDE", "2", latitude=2) + eastbound("LOW", "3", altitude=9000),
        max_steps=100,
    )
    (note,) = airspace.notes
    assert airspace.callsigns == ["SWR1", "DLH2"]
    assert note.startswith(f"1 of the flights in tracks.csv is left out, because {cause}")
    assert note.endswith(": ODD.")


def test_thirty_flights_that_are_left_out_are_all_named(read):
    rows = [row for k in range(30) for row in eastbound(f"ODD{k}", k, seconds=280)]
    (note,) = read(two_flights() + rows, max_steps=100).notes
    assert set(note.removesuffix(".").split(": ")[1].split(", ")) == {f"ODD{k}" for k in range(30)}


@pytest.mark.parametrize(
    ("content", "settings", "cause"),
    [
        (with_cell(3, 0, 0), {}, "line 5 has the time '0'"),
        (with_time(lambda time: f"{time:%H%M%S}"), {}, "line 2 has the time '090000'"),
        (with_time(lambda time: f"{time:%Y%m%d%H%M%S}"), {}, "line 2 has the time '20180801090000'"),
        (
            "A title\n" + as_text(with_cell(3, 1, '"SWR1')),
            {},
            "line 6 has a quotation mark that is not closed",
        ),
        (with_cells([3, 150], 1, '"SWR1'), {}, "line 5 has the callsign .* not closed"),
        (two_flights(), {"start": "0900"}, "start should be like"),
        (two_flights() + eastbound(starts=86_400), {"start": "14:00"}, "no position in the episode"),
        (changed(lambda row: [*row[:5], row[5] * 0.3048]), {"floor": 0}, "name it baroaltitude"),
        (as_text(two_flights(), [*HEADINGS[:5], "baroaltitude"]), {}, "baroaltitude is in metres"),
        (
            two_flights(),
            {"floor": 40_000},
            "the highest is at 37,000 ft, and the sector's floor is at 40,000",
        ),
        (changed(lambda row: [*row[:2], "", *row[3:]]), {}, "194 points name no aircraft"),
        (eastbound(altitude=""), {"boundary": None}, "the points have no altitude: SWR1"),
        (
            changed(lambda row: [*row[:3], row[4], row[3] + 47, row[5]]),
            {"outline": polygon(box(-0.5, 0.5, 46.5, 47.5))},
            "boundary is around latitude 47.0 and longitude -?0.0; .* swapped",
        ),
        (two_flights(), {"outline": {"type": "Polygon", "coordinates": SQUARE}}, "should be a list of rings"),
        (two_flights(), {"outline": polygon([*SQUARE[:2], [None, 1]])}, "corners that are numbers"),
        (with_cell(3, 3, "north"), {}, "line 5 has the latitude 'north'"),
        (with_cell(3, 3, -122.3), {}, "line 5 has the latitude '-122.3'; .* not the longitude"),
        (with_cell(3, 4, 200), {}, "line 5 has the longitude '200'"),
        (with_cell(3, 5, "FL370"), {}, "line 5 has the altitude 'FL370'"),
        (with_cell(3, 0, "01/08/2018 09:00"), {}, "line 5 has the time '01/08/2018 09:00'"),
        (with_cell(3, 1, "SWR,1"), {}, "line 5 has 7 cells"),
        (as_text([row[:5] for row in two_flights()], HEADINGS[:5]), {}, "no column altitude"),
        ("", {}, "not a CSV file of tracks"),
        ([], {}, "has no points"),
        (two_flights(), {"start": "14:00"}, "runs from 2018-08-01 09:00 to 2018-08-01 09:17 UTC"),
        (two_flights(), {"start": "nine"}, "start should be like"),
        (changed(lambda row: [*row[:5], row[5] * 0.3048]), {}, "altitude is in feet"),
        (two_flights(), {"outline": {"type": "Point", "coordinates": [0, 0]}}, "has no polygon"),
        (two_flights(), {"outline": {"type": "Shape"}}, "is not GeoJSON"),
        (
            two_flights(),
            {"outline": {"type": "Polygon", "coordinates": [np.multiply(SQUARE, 1e5).tolist()]}},
            "in degrees",
        ),
        (
            two_flights(),
            {"outline": {"type": "Polygon", "coordinates": [np.multiply(SQUARE, 40).tolist()]}},
            "may reach 500",
        ),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_line_and_cause(read, content, settings, cause):
    with pytest.raises(InputError, match=cause):
        read(content, **settings)


def test_memory_does_not_grow_with_the_rest_of_the_file(read, tmp_path, monkeypatch):
    monkeypatch.setattr("clearway.formats.tracks.points._ROWS_AT_ONCE", 1000)
    read(two_flights())
    peaks = []
    for days in 100, 300:
        path = tmp_path / f"{days}.csv"
        path.write_text(as_text([row for day in range(days) for row in eastbound(starts=86_400 * day) * 4]))
        tracemalloc.start()
        assert len(SECTOR.network(SECTOR.configure({"tracks": path})).airspace.flights) == 1
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


SCENARIO = """\
# Two flights
00:00:00.00>BOX SECTOR -0.5,-0.5 0.5,0.5
00:00:00.00>CRE KL1 B738 0,-0.25 90 FL370 M.8
00:01:00.00>CRE KL2 B738 0.25,0 180 35000 250
00:01:00.00>ADDWPT KL2 -0.25,0
00:01:10.00>ALT KL2 FL330
00:02:00.00>HDG KL1 120
00:02:00.00>ZOOM 2
"""


def test_a_scenarios_aircraft_keep_their_routes_and_what_is_left_out_is_named(read):
    airspace = read(SCENARIO, "a.scn")
    first, second = airspace.flights
    assert first == pytest.approx([0, -15, 0, 29.6, 0, 37_000, 37_000, 0.8], abs=0.5)
    assert second[:7] == pytest.approx([60, 0, 15.01, 0, -15.01, 35_000, 33_000], abs=0.01)
    assert second.mach == pytest.approx(0.717, abs=0.005)  # 250 kt is 0.741 at FL350 and 0.711 at FL330
    assert airspace.notes == ["These commands of a.scn are left out: HDG (1), ZOOM (1)."]


def scenario(*commands):
    """A sector from 2 E to 3 E. A command with no time is given at the start."""
    lines = ["BOX SECTOR -1,2 1,3", *commands]
    return "".join(f"{each}\n" if ">" in each else f"0:00:00>{each}\n" for each in lines)


def test_a_calibrated_airspeed_is_held_through_a_climb(read):
    (flight,) = read(scenario("CRE A B738 0,0 90 10000 250", "ALT A FL350 3000"), "a.scn").flights
    assert (flight.entry_level, flight.mach) == pytest.approx((35_000, 0.741), abs=0.002)


@pytest.mark.parametrize(("commands", "levels"), [([], (30_000, 30_000)), (["VNAV A ON"], (35_000, 28_000))])
def test_the_altitudes_of_waypoints_are_reached_there_and_only_with_vnav(read, commands, levels):
    """The exit is 60 NM before the last waypoint, so a descent of 300 ft a mile has 18,000 ft to go."""
    route = "CRE A B738 0,0 90 FL300 M.8", "ADDWPT A 0,1 FL350", "ADDWPT A 0,4 FL100"
    (flight,) = read(scenario(*route, *commands), "a.scn").flights
    assert (flight.entry_level, flight.exit_level) == levels


def test_an_aircraft_keeps_its_heading_until_it_is_given_a_route(read):
    """It flies north for 30 NM, in 235 s, and then east."""
    (flight,) = read(scenario("CRE A B738 0,0 0 FL370 M.8", "0:03:55>DEST A 0.5,4"), "a.scn").flights
    assert (flight.entry_y, flight.exit_y) == pytest.approx((30, 30), abs=0.2)


def test_a_callsign_that_is_in_use_is_named_and_does_not_divert_the_first(read):
    first = "CRE A B738 0,0 90 FL370 M.8", "DEST A 0,4"
    airspace = read(
        scenario(*first, "0:01:00>CRE A B738 0.5,1 90 FL350 M.8", "0:01:00>DEST A 0.9,4"), "a.scn"
    )
    assert_same_flights(airspace, read(scenario(*first), "a.scn"))
    assert airspace.notes == [
        "These commands of a.scn are left out: DEST (1).",
        "1 of the flights in a.scn is left out, because the callsign is in use when it is created: A.",
    ]


def test_the_parts_of_a_waypoint_that_are_left_out_are_named(read):
    airspace = read(scenario("CRE A B738 0,0 90 FL370 M.8", "ADDWPT A 0,4 FL370 250 A001"), "a.scn")
    assert airspace.notes == [
        "These commands of a.scn are left out: the speed in ADDWPT (1), the place in the route in ADDWPT (1)."
    ]


def test_a_scenario_with_no_flight_names_the_commands_that_were_left_out(read):
    with pytest.raises(InputError, match=r"no flight of a\.scn .* left out: MCRE \(1\)"):
        read(scenario("MCRE 20"), "a.scn")


def test_aircraft_that_have_gone_before_the_start_are_not_flown(tmp_path):
    (path := tmp_path / "a.scn").write_text(
        scenario(*(f"{k}:00:00>CRE A{k} B738 0,0 90 FL370 M.8" for k in range(24)))
    )
    tracks = read_scenario(path, read_lines(path), "20:30", 600).tracks
    assert [each.callsign for each in tracks] == ["A18", "A19", "A20"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("250\n00:01:00.00>ADDWPT", "250 ; ADDWPT"),
        ("\n", "\r\n"),
        ("CRE KL1 B738 0,-0.25 90 FL370 M.8", "cre kl1, b738, N0, W0'15'00, 090, 37000, 0.8  # a remark"),
        ("ADDWPT KL2 -0.25,0", "DEFWPT OUT -0.25,0\n0:1:0>KL2 ADDWPT OUT"),
        ("BOX SECTOR -0.5,-0.5 0.5,0.5", "POLY S -0.5,-0.5 -0.5,0.5 \\\n 0.5,0.5 0.5,-0.5"),
        ("# Two flights", "00:00:00.00>CIRCLE BIG 0,0 200\n00:00:01.00>AREA SECTOR"),
    ],
)
def test_a_scenario_as_people_type_it(read, old, new):
    assert_same_flights(read(SCENARIO.replace(old, new), "a.scn"), read(SCENARIO, "a.scn"))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("00:01:10.00>", "", "line 6 does not start with a time"),
        ("0.25,0 180", "95,0 180", "CRE on line 4 has the latitude '95'"),
        (" 35000 250", "", "CRE on line 4 needs a callsign"),
        ("0.25,0 180", "0,25 0,0 180", "CRE on line 4 needs a callsign, .* and has 9 values"),
        ("FL330", "HIGH", "ALT on line 6 has the altitude 'HIGH'"),
        (" 0.5,0.5", "", "BOX on line 2 has too few numbers"),
        ("ZOOM 2", "AREA OTHER", "names OTHER, which is no shape"),
    ],
)
def test_a_bad_scenario_is_refused_with_its_line_and_cause(read, old, new, cause):
    with pytest.raises(InputError, match=cause):
        read(SCENARIO.replace(old, new), "a.scn")


@needs_real_files
def test_the_swiss_flights_are_those_that_a_plain_reading_finds():
    path, outline = REAL / "switzerland-morning.csv.gz", REAL / "switzerland.geojson"
    airspace = SECTOR.network(
        SECTOR.configure({"tracks": path, "boundary": outline, "start": "09:00"})
    ).airspace
    ring = outer_ring(json.loads(outline.read_text()))
    with gzip.open(path, "rt") as file:
        rows = [row for row in csv.DictReader(file) if row["timestamp"][11:13] == "09"]
    inside = {
        row["callsign"] for row in rows if encloses(ring, float(row["longitude"]), float(row["latitude"]))
    }
    named = {name for name in inside if name in airspace.callsigns or name in " ".join(airspace.notes)}
    assert len(airspace.flights) > 70
    assert set(airspace.callsigns) <= inside | {row["callsign"] for row in rows[-200:]}
    assert len(inside - named) <= 1  # one that clips a corner between two of our samples


def outer_ring(shape):
    while isinstance(shape, dict):
        shape = shape["features"][0] if "features" in shape else shape.get("geometry") or shape["coordinates"]
    while isinstance(shape[0][0], list):
        shape = max(shape, key=lambda part: len(str(part)))
    return np.array(shape)


def encloses(ring, x, y):
    """A ray to the east crosses the ring an odd number of times."""
    (x1, y1), (x2, y2) = ring[:-1].T[:2], ring[1:].T[:2]
    crosses = (y1 > y) != (y2 > y)
    return ((x1 + (x2 - x1) * (y - y1) / np.where(crosses, y2 - y1, 1) > x) & crosses).sum() % 2 == 1
