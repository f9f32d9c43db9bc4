"""Counts that are missing, or that could be lost in the reading, are never zeros without a word."""

import json
from datetime import datetime
from pathlib import Path

import pytest

from clearway import InputError
from clearway.street.counts import MOVEMENTS, load_counts

DATA = Path(__file__).parents[1] / "data/counts"
HEADER = ["Time", "NBT", "SBT"]
AM, PM = 7 * 60, 16 * 60


def clock(minute):
    return f"{minute // 60:02}:{minute % 60:02}"


def rows(northbound, first=AM, step=15, southbound=100):
    return [[clock(first + step * k), count, southbound] for k, count in enumerate(northbound)]


def empty(first, count, cell=""):
    return rows([cell] * count, first, southbound=cell)


def on_day(day, table):
    return [[datetime.fromisoformat(f"2025-03-{day} {at}"), *counts] for at, *counts in table]


@pytest.fixture
def load(save_sheets):
    """Reads rows as a CSV file, or named sheets as a workbook."""

    def run(table=(), **sheets):
        return load_counts(save_sheets({"": table} if table else sheets))

    return run


def test_a_long_run_of_blanks_is_a_gap():
    with pytest.raises(InputError, match="no whole hour of counts: line 3 has no count for NBT at 07:15"):
        load_counts(DATA / "long-blank-run.csv").hour()


@pytest.mark.parametrize("form", ["blank cells", "rows left out"])
@pytest.mark.parametrize(
    ("counts", "step", "total"),
    [
        ([2, "", 1, 3], 15, 6),
        ([7, "", 5, 6], 15, 18),
        ([2, *[""] * 10, 2], 5, 4),
        ([25, "", "", 25] * 15, 1, 750),  # the light was red
        ([2, "", 21, 20], 15, 43),  # as a real camera saw the morning begin
        ([18, "", 17, 16], 15, None),
        ([12, "", "", 12], 15, None),
        (["", "", "", 9], 15, None),
        ([30, 30, 30, ""], 15, None),
        ([9, *[""] * 10, 9], 5, None),
    ],
)
def test_the_counts_beside_it_tell_a_zero_from_a_gap(load, form, counts, step, total):
    table = [HEADER, *rows(counts, step=step)]
    if form == "rows left out":
        long = [[at, *pair] for at, *own in table[1:] for pair in zip(HEADER[1:], own, strict=True)]
        table = [["Time", "Movement", "Volume"], *(row for row in long if row[2] != "")]
    if total is None:
        with pytest.raises(InputError, match="has no count for NBT"):
            load(table).hour()
    else:
        assert load(table).hour().volumes["NBT"] == total


def test_a_table_of_trucks_may_leave_out_quiet_rows_only(load):
    def table(*counts):
        filled = [[clock(AM + 15 * k), *[count] * 12] for k, count in enumerate(counts) if count]
        return [["Time", *MOVEMENTS], *filled]

    assert load(Cars=table(9, 9, 9, 9), Trucks=table(1, 0, 1, 1)).hour().total == 12 * 39
    with pytest.raises(InputError, match=r"no count for EBL \(trucks\) at 07:30"):
        load(Cars=table(9, 9, 9, 9), Trucks=table(2, 2)).hour()


@pytest.mark.parametrize("cell", ["", "-", "n/a"])
def test_the_empty_rows_of_a_form_are_not_gaps(load, cell):
    morning, evening = rows([50] * 4), rows([70] * 4, PM)
    before, between, after = empty(AM - 30, 2, cell), empty(AM + 60, 32, cell), empty(PM + 60, 1, cell)
    counts = load([HEADER, *before, *morning, *between, *evening, *after])
    assert (counts.peak("AM").total, counts.peak("PM").total) == (600, 680)
    assert counts.doubts[1].startswith("08:00 to 16:00 (from line 8) has no counts")


@pytest.mark.parametrize(
    ("stops", "doubt"),
    [(7, "07:00 to 09:00 (after line 5)"), (9, None), (13, None), (16, "16:00 to 18:00 (after line 5)")],
)
def test_no_hour_spans_two_missing_hours_and_those_of_a_rush_hour_are_told(load, stops, doubt):
    counts = load(
        [HEADER, *rows([10, 10, 90, 90], 60 * stops - 60), *rows([95, 95, 10, 10], 60 * stops + 120)]
    )
    assert (counts.hour().start, counts.hour().total) == (clock(60 * stops + 120), 610)
    assert counts.doubts == ([f"{doubt} has no rows, so a peak in that time is missed"] if doubt else [])


def test_a_break_lasts_two_hours(load):
    def table(empty_rows):
        later = rows([50] * 4, AM + 60 + 15 * empty_rows)
        return [HEADER, *rows([50] * 4), *empty(AM + 60, empty_rows), *later]

    assert load(table(8)).hour().total == 600
    with pytest.raises(InputError, match="could hide the peak"):
        load(table(7)).hour()


def test_other_tables_have_no_say_in_the_times_and_dates(load):
    cars, all_day = [HEADER, *rows([50] * 4)], rows([3] * 52, 6 * 60, southbound=3)
    assert load(Cars=cars, Bikes=[HEADER, *on_day(19, all_day)]).hour().day is None
    assert load(Cars=cars, Bank2=[HEADER, *empty(0, 96, 0)]).doubts == []
    assert load(Cars=cars, Peds=[["Time", "North", "South"], *all_day]).hour().pedestrians["N"] == 12


def test_the_only_date_holds_for_every_table(load):
    cars, trucks = [HEADER, *rows([50] * 4)], rows([1] * 4, southbound=1)
    hour = load(Cars=cars, Trucks=[HEADER, *on_day(18, trucks)]).hour()
    assert (hour.day, hour.total) == ("2025-03-18", 608)
    with pytest.raises(InputError, match="line 2 has no date, and other rows have 2"):
        load(Cars=cars, Trucks=[HEADER, *on_day(18, trucks), *on_day(19, trucks)])
    with pytest.raises(InputError, match="line 5 has no date, though the next row has"):
        load([HEADER, *rows([50] * 4, 23 * 60), *on_day(19, rows([50] * 4, 0))])


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("Time,NB Left,Thru,SB Left,SB Thru", "column 3, 'Thru', has no approach"),
        ("Time,Nortbound Left,NBT,SBL,SBT", "column 2, 'Nortbound Left', has no known heading"),
        ("Time,NBL,BNT,SBL,SBT", "column 3, 'BNT'"),
        ("Time,NBL,,SBL,SBT", "column 3, ''"),
        ("Time,NBL,NBT,SBL,STB", "column 5, 'STB'"),
        (",Northbound,,Southbound,\nTime,Lft,Thru,Left,Thru", "column 2, 'Lft'"),
        ("60 Minute Counts\nTime,NBL,NBT,SBL,SBT", "like rolling totals"),
        ("Rolling hour totals\nTime,NBL,NBT,SBL,SBT", "like rolling totals"),
    ],
)
def test_headings_that_would_give_a_wrong_volume(load, header, message):
    with pytest.raises(InputError, match=message):
        load([*(line.split(",") for line in header.splitlines()), *([*row, 5, 5] for row in rows([5] * 4))])


def test_other_columns_beside_all_twelve_movements_are_passed_over(load):
    table = [[clock(AM + 15 * k), k, *[5] * 12, 21] for k in range(4)]
    assert load([["Time", "No.", *MOVEMENTS, "Temperature"], *table]).hour().total == 240


@pytest.mark.parametrize("name", ["Westbound I-5 SB Off Ramp", "WB (I-5 SB ramp)", "I-5 SB Ramp From East"])
def test_a_ramp_is_not_named_for_its_own_direction(load, name):
    table = [["", "Northbound", name], ["Time", "Thru", "Left"], *rows([5] * 4)]
    assert load(table).hour().volumes["WBL"] == 400


def test_approaches_that_change_places_need_a_whole_header(load):
    def table(*approaches):
        header = [["", "Northbound", "Southbound"], ["Time", "Thru", "Thru"]]
        return [*header, *rows([5] * 4), ["", *approaches], *rows([6] * 4, PM)]

    assert load(table("Northbound", "Southbound")).hour().volumes["NBT"] == 24
    with pytest.raises(InputError, match="line 7 names the approaches in a new order"):
        load(table("Southbound", "Northbound"))


@pytest.mark.parametrize("label", ["AM:", "Peak period:"])
def test_a_label_in_the_margin_does_not_drop_its_row(load, label):
    first, *others = rows([90, 50, 50, 50, 50])
    summary = ["Peak hour:", "07:00", 240, 400]
    assert (
        load([["", *HEADER], [label, *first], *(["", *row] for row in others), summary]).hour().total == 640
    )


@pytest.mark.parametrize("time", ["16:00*", "16;00", "16 h 00", "1600 hrs"])
def test_a_misspelt_time_is_refused_even_below_a_total(load, time):
    with pytest.raises(InputError, match=r"line 7: .* is not a time"):
        load([HEADER, *rows([5] * 4), ["Total", 20, 400], [time, 9, 9]])


@pytest.mark.parametrize(
    ("title", "heading", "start"),
    [
        ("", "To", "06:45"),
        ("", "Finish", "06:45"),
        ("Counts for the 15 minutes ending at the time shown", "Time", "06:45"),
        ("Counts for the period ending 08:00", "Time", "07:00"),
        ("Week ending 21 March", "Time", "07:00"),
    ],
)
def test_times_that_end_their_bins(load, title, heading, start):
    assert load([[title], [heading, *HEADER[1:]], *rows([5] * 4)]).hour().start == start


@pytest.mark.parametrize(
    ("counts", "doubt"),
    [
        ([90, 0, 0, 80, 90], "07:15 to 07:45 (from line 3) has zeros for NBT between busy bins"),
        ([90, 180, 275, 350, 440, 520], "07:00 to 08:30 (from line 2) has counts that only rise"),
        ([4, 0, 0, 6, 9], None),
        ([90, 180, 275, 350, 440, 430], None),
    ],
)
def test_counts_that_are_hard_to_believe_are_read_with_a_doubt(load, cli, tmp_path, counts, doubt):
    found = load([HEADER, *rows(counts)]).doubts
    assert [each.partition(";")[0] for each in found] == ([doubt] if doubt else [])
    result = cli("counts --json", tmp_path / "a.csv")
    assert json.loads(result.out)["doubts"] == found
    assert result.err == "".join(f"In a.csv, {each}.\n" for each in found)


def test_a_sheet_of_counts_that_is_not_read_is_named(load):
    morning, evening = rows([50] * 4), rows([70] * 4, PM)
    counts = load(AM=[HEADER, *morning], PM=evening, Summary=[HEADER, *evening], Notes=[["Rain at", "7:30"]])
    assert counts.doubts == [
        "sheet 'PM' has times and numbers, and is not read",
        "sheet 'Summary' has times and numbers, and is not read",
    ]
