import json
import re
import zipfile
from datetime import date, datetime, time, timedelta
from pathlib import Path

import openpyxl
import pytest

from clearway import InputError
from clearway.street.counts import MOVEMENTS, read_counts, sheets

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests/data/counts"
SHARED = ROOT.parent / "shared/data/counts"
EXPECTED = json.loads((DATA / "expected.json").read_text())
UTDF, LONG = ((DATA / name).read_text() for name in ("utdf.csv", "long.csv"))


def summary(hour):
    return {"start": hour.start, "total": hour.total, "volumes": hour.volumes}


@pytest.fixture
def read(tmp_path):
    def run(text, **options):
        (tmp_path / "counts.csv").write_bytes(text.encode())
        return read_counts(tmp_path / "counts.csv", **options)

    return run


def series(counts, first="2025-03-18 07:00", step=15):
    """A file with these northbound counts. None leaves out the row."""
    times = (datetime.fromisoformat(first) + timedelta(minutes=step * k) for k in range(len(counts)))
    return "time,NBT,SBT\n" + "".join(
        f"{t},{n},0\n" for t, n in zip(times, counts, strict=True) if n is not None
    )


@pytest.mark.parametrize("case", EXPECTED)
def test_samples(case):
    name, _, site = case.partition(" --site ")
    assert summary(read_counts(DATA / name, site or None)) == EXPECTED[case]


@pytest.mark.skipif(not SHARED.exists(), reason="Toronto's counts are not part of the project")
def test_toronto():
    expected = json.loads((SHARED / "expected.json").read_text())["toronto.csv"]
    assert summary(read_counts(SHARED / "toronto.csv")) == expected


def test_wide_form_adds_classes_and_names_the_side_traffic_comes_from(read):
    header = "start_time,n_appr_cars_l,n_appr_bus_l,w_appr_truck_t,n_appr_peds,n_appr_bike\n"
    hour = read(header + "".join(f"2024-06-19T16:{m:02}:00,5,1,2,30,9\n" for m in range(0, 60, 15)))
    assert (hour.bins["SBL"], hour.volumes["EBT"], hour.total) == ((6,) * 4, 8, 32)
    assert hour.absent == set(MOVEMENTS) - {"SBL", "EBT"}


def test_a_chosen_hour():
    hour = read_counts(DATA / "utdf.csv", "2", start="07:00")
    assert (hour.site, hour.day, hour.bin_minutes, hour.absent) == ("2", "2025-03-18", 15, {"NBL", "SBL"})
    assert (hour.bins["NBT"], hour.bins["NBL"]) == ((41, 48, 49, 46), (0,) * 4)


SAVED = {
    "semicolons": UTDF.replace(",", ";"),
    "tabs": UTDF.replace(",", "\t"),
    "lower case": UTDF.lower(),
    "BOM, CRLF and blank rows": "\ufeff" + UTDF.replace("\n", "\r\n\r\n"),
    "column order": "\n".join(",".join(row.rstrip(",").split(",")[::-1]) for row in UTDF.splitlines()),
    "AM": re.sub(r'="0(\d)(\d\d)"', r"\1:\2 AM", UTDF),
    "lost zeros": re.sub(r'="0(\d+)"', r"\1", UTDF),
    "day first": UTDF.replace("03/18/2025", "18.03.2025"),
    "month name": UTDF.replace("03/18/2025", "18-Mar-25"),
    "total row": UTDF + "Total,,1" + ",999" * 12 + "\nCounted in light rain\n",
    "other columns": UTDF.replace("WBR", "WBR,NBU,NB Peds,NB Total,Total").replace(",\n", ",1,2,3,4\n"),
    "two header rows": UTDF.replace(
        "DATE,TIME,INTID," + ",".join(MOVEMENTS),
        ",,,Northbound,,,Southbound,,,Eastbound,,,Westbound\nDate,Time,Site" + ",Left,Thru,Right" * 4,
    ),
}


@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(read, form):
    assert read(SAVED[form], site="1") == read(UTDF, site="1")


def test_workbook_with_dates_and_times(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    sheet.append(["Date", "Time", "Site", *MOVEMENTS])
    for row in UTDF.splitlines()[3:]:
        _, at, *cells = row.rstrip(",").split(",")
        numbers = [cell if cell == "*" else int(cell) for cell in cells]
        sheet.append([date(2025, 3, 18), time(int(at[2:4]), int(at[4:6])), *numbers])
    book.save(tmp_path / "counts.xlsx")
    assert read_counts(tmp_path / "counts.xlsx", "2") == read_counts(DATA / "utdf.csv", "2")
    sheet["E20"] = "#REF!"
    book.save(tmp_path / "counts.xlsx")
    with pytest.raises(InputError, match="line 20: NBT is '#REF!'"):
        read_counts(tmp_path / "counts.xlsx", "2")
    sheet["XFD100000"] = 1
    book.save(tmp_path / "counts.xlsx")
    with pytest.raises(InputError, match="reaches cell XFD100000"):
        read_counts(tmp_path / "counts.xlsx")


@pytest.mark.parametrize("step", [1, 5, 15])
def test_lengths_of_bin(read, step):
    hour = read(series([1] + [2] * (60 // step) + [1], step=step))
    assert (hour.start, hour.bins["NBT"]) == (f"07:{step:02}", (2,) * (60 // step))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (UTDF, {}, "2 sites; choose with --site: '1', '2'"),
        (UTDF, {"site": "3"}, "no site '3'"),
        (UTDF.replace("03/18", "03/04"), {"site": "1"}, "line 4: '03/04/2025' could be .* --date-order"),
        (UTDF, {"site": "1", "date_order": "dmy"}, "not a date with --date-order dmy"),
        (UTDF.replace("NBR", "NB Rihgt"), {}, "column 6.* no known turn"),
        (UTDF.replace("NBR", "NBT"), {}, "both hold NBT"),
        (UTDF.replace("0715", "0775"), {}, "line 5: '0775' is not a time"),
        (UTDF.replace("0715", "0717"), {"site": "1"}, "line 5: 07:17 is out of step"),
        (LONG + LONG.splitlines()[1], {}, "line 183 and line 2 both count 16:00"),
        (LONG.replace("Light", "Class 4"), {}, "class 'Class 4'"),
        (LONG.replace("entry_dir_name", "direction"), {}, "comes from or where it heads"),
        (series([1] * 100), {}, "2 days; choose with --day"),
        (series([1] * 4), {"day": "2025-03-19"}, "no counts on 2025-03-19"),
        (series([1, -2, 1, 1]), {}, "line 3: NBT is '-2'"),
        (series([1, "1.000", 1, 1]), {}, "line 3: NBT is '1.000'"),
        (series([1, "1,000", 1, 1]), {}, "line 3 has 4 cells"),
        (series([1, 1, 1]), {}, "no whole hour"),
        (series([1] * 4, step=60), {}, "60 minutes apart"),
        (series([5, 5, 5, 5, None, 5]), {}, "no row for 08:00.* hide the peak.* --start 07:00"),
        (series([5, 5, 5, 5, "", 5]), {}, "line 6 has no count for NBT.* hide the peak"),
        (series([5, 5, 5, 5, None, 5]), {"start": "07:30"}, "no row for 08:00.* another --start"),
        (series([1] * 4), {"start": "07:05"}, "choose --start from 07:00"),
        (series([]), {}, "no rows"),
        ("", {}, "no header"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_doubt_gets_a_message(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


def test_a_total_among_the_classes_leaves_its_bin_alone(read):
    rows = (f"{kind},7:{m:02},NBL,{n}\n" for m in range(0, 60, 15) for kind, n in (("Total", 3), ("Car", 2)))
    assert read("class,time,movement,volume\n" + "".join(rows)).total == 8


def test_date_order(read):
    text = UTDF.replace("03/18", "03/04")
    assert [read(text, site="1", date_order=each).day for each in ("dmy", "mdy")] == [
        "2025-04-03",
        "2025-03-04",
    ]


def test_a_quiet_gap_and_a_break_between_periods_are_harmless(read):
    assert read(series([1, None, *[1] * 6, *[9] * 4, *[None] * 20, *[8] * 4])).start == "09:00"


def test_days_and_an_hour_across_midnight(read):
    text = series([1, 1, 9, 9, 9, 9, 2, 2, 2], first="2025-03-18 23:00")
    assert read(text, day="all") == read(text, day="2025-03-18")
    assert (read(text, day="all").start, read(text, day="2025-03-19").total) == ("23:30", 22)


def test_the_hour_repeated_when_clocks_go_back_does_not_stop_a_long_count(read):
    text = series([1] * 40 + [9] * 4, first="2025-11-02 00:00")
    assert read(text + "2025-11-02 01:00:00,1,0\n").start == "10:00"


def test_large_files_are_refused(tmp_path, monkeypatch):
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(sheets.MOST_BYTES + 1)
    with pytest.raises(InputError, match="limit of 100 MB"):
        read_counts(tmp_path / "large.csv")
    monkeypatch.setattr(sheets, "MOST_UNZIPPED_BYTES", 1_000_000)
    with zipfile.ZipFile(tmp_path / "large.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", " " * 2_000_000)
    with pytest.raises(InputError, match=r"unzips to 2\.0 MB"):
        read_counts(tmp_path / "large.xlsx")


@pytest.mark.parametrize(("name", "message"), [("a.csv", "not UTF-8"), ("a.xlsx", "not a readable workbook")])
def test_unreadable_files(tmp_path, name, message):
    with pytest.raises(InputError, match="cannot read"):
        read_counts(tmp_path / name)
    (tmp_path / name).write_text(UTDF, encoding="utf-16")
    with pytest.raises(InputError, match=message):
        read_counts(tmp_path / name)


def test_command(cli, examples):
    result = cli("counts --json --site 2", DATA / "utdf.csv")
    assert json.loads(result.out)["peak_hour"] == EXPECTED["utdf.csv --site 2"]
    assert "Peak hour from 16:30" in cli("counts", examples / "main-and-first.csv").out
    assert cli("counts", DATA / "utdf.csv").status == 2
