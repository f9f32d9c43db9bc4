"""The times in a file of counts: 12-hour clocks, ends of bins and lengths of bin."""

from datetime import time

import openpyxl
import pytest

from clearway import InputError
from clearway.street.counts import read_counts, read_peaks


def quarters(*hours):
    return [f"{hour}:{minute:02}" for hour in hours for minute in range(0, 60, 15)]


@pytest.fixture
def save(tmp_path):
    """Saves rows with these times. Each is busier than the one before, so the last hour is the peak."""

    def run(times, heading="Time", title=""):
        rows = "".join(f"{at},{k + 1},0\n" for k, at in enumerate(times))
        (tmp_path / "a.csv").write_text(f"{title}\n{heading},NBT,SBT\n{rows}")
        return tmp_path / "a.csv"

    return run


@pytest.mark.parametrize(
    ("times", "starts"),
    [
        (quarters(11, 12, 1), {"AM": "11:00", "PM": "13:00"}),
        (quarters(7, 8, 4, 5), {"AM": "08:00", "PM": "17:00"}),
        (quarters("07", "08", "04", "05"), {"AM": "08:00", "PM": "17:00"}),
        ([at.replace(":", "") for at in quarters(11, 12, "01")], {"AM": "11:00", "PM": "13:00"}),
        (quarters(*range(6, 13), *range(1, 8)), {"AM": "11:00", "PM": "19:00"}),
        (quarters(6, 7, 8, 3, 4, 5, 6), {"AM": "08:00", "PM": "18:00"}),
        (quarters(*[12, *range(1, 12)] * 2), {"AM": "11:00", "PM": "23:00"}),
        (quarters(12, 1), {"PM": "13:00"}),
        (quarters(7, 8), {"AM": "08:00"}),
        (quarters("03", "04"), {"AM": "04:00"}),
        (quarters(3, 4, 16), {"AM": "04:00", "PM": "16:00"}),
        ([*quarters(7, 8)[1:], "7:00"], {"AM": "08:00"}),  # one row out of place
        (["7:00 AM", *quarters(7)[1:], "4:00 PM", *quarters(4)[1:]], {"AM": "07:00", "PM": "16:00"}),
        (["11 AM", "noon", "1 PM"], {"AM": "11:00", "PM": "13:00"}),
        (["12:00-12:30", "12:30-1:00", "1:00-1:30"], {"PM": "12:30"}),
        (["7.00", "7.30", "8.00"], {"AM": "07:30"}),
        (["7:30-8:30", "16:00-17:00"], {"AM": "07:30", "PM": "16:00"}),
        (["7:00-7:29", "7:30-7:59", "7:00-8:00"], {"AM": "07:00"}),  # the last row is a total
    ],
)
def test_times(save, times, starts):
    assert {period: hour.start for period, hour in read_peaks(save(times)).items()} == starts


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (quarters(4, 5), "line 3: 4:00 could be AM or PM.* 4:00 PM or 16:00"),
        (quarters(1, 11, 12), "line 3: 1:00 could be AM or PM"),  # as a spreadsheet sorts them
        (quarters(11, 12, 1)[::-1], "line 3: 1:45 could be AM or PM"),
        (quarters(7, 7), "line 7 and line 3 both count 07:00"),
        (["17:00"], "line 3 is the only interval"),
        (["16:00-17:00", "16:15-17:15"], "line 4: 16:15 is out of step"),  # rolling hours
    ],
)
def test_times_in_doubt(save, times, message):
    with pytest.raises(InputError, match=message):
        read_counts(save(times))


def test_a_first_bin_that_ends_at_one_is_not_taken_for_noon(save):
    assert read_counts(save([f"{hour:02}:00" for hour in range(1, 13)], "End Time")).start == "11:00"
    bare = [f"{hour}:00" for hour in range(1, 13)]
    with pytest.raises(InputError, match="line 3: 1:00 could be AM or PM"):
        read_counts(save(bare, "End Time"))
    assert read_counts(save(bare[:3], "End Time", title="PM period")).start == "14:00"
    assert read_counts(save(["12:30", "1:00", "1:30"], "End Time")).start == "12:30"


def test_a_title_settles_only_what_is_in_doubt(save):
    assert read_counts(save(quarters(4, 5), title="PM period")).start == "17:00"
    assert read_counts(save(quarters(7, 8), title="Printed at 3:12 PM")).start == "08:00"


def test_times_typed_into_excel_without_pm(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Time", "NBT", "SBT"])
    for hour in (7, 4):
        for minute in range(0, 60, 15):
            book.active.append([time(hour, minute), 10 - hour, 0])
    book.save(tmp_path / "a.xlsx")
    assert read_counts(tmp_path / "a.xlsx").start == "16:00"


@pytest.mark.parametrize(
    ("heading", "times", "start"),
    [
        ("End Time", ["16:15", "16:30", "16:45", "17:00"], "16:00"),
        ("Date,End Time", [f"2025-03-18,{at}" for at in ("16:30", "17:00")], "16:00"),
        ("15 min ending", ["16:14", "16:29", "16:44", "16:59"], "16:00"),
        ("Period End", ["11:30", "12:00", "12:30", "1:00"], "12:00"),
        ("Hour Ending", ["16", "17"], "16:00"),
        ("End Time", ["23:30", "24:00"], "23:00"),
        ("Date,End Time", ["2025-03-18,23:30", "2025-03-18,00:00"], "23:00"),
        ("Date,End Time", ["2025-03-18,23:30", "2025-03-19,00:00"], "23:00"),
        ("End Time,Start Time", ["18:00,17:00"], "17:00"),
        ("From,To", ["16:00,16:30", "16:30,17:00"], "16:00"),
        ("Time,AM/PM", ["7:00,PM", "7:30,PM"], "19:00"),
        ("Hour", ["7", "8", "17"], "17:00"),
        ("Hour,Minute", ["16,0", "16,30"], "16:00"),
        ("Date,", ["2025-03-18,16:00", "2025-03-18,16:30"], "16:00"),
        ("", ["1600", "1630"], "16:00"),
    ],
)
def test_headings_of_time(save, heading, times, start):
    hour = read_counts(save(times, heading))
    assert (hour.start, hour.bins["NBT"][-1]) == (start, len(times))
    assert hour.day == ("2025-03-18" if "Date" in heading else None)


def test_a_title_gives_the_length_of_bins_that_stand_alone(save):
    found = read_peaks(save(["0700", "1700"], title="60 Minute Counts"))
    assert [(hour.start, hour.bin_minutes) for hour in found.values()] == [("07:00", 60), ("17:00", 60)]


def test_a_date_in_a_title_need_not_be_settled(save):
    path = save(quarters(7), title="Date: 7/11/2023")
    assert (read_counts(path).day, read_counts(path, date_order="mdy").day) == (None, "2023-07-11")
