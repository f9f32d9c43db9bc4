"""The Study tab, as an engineer uses it in a browser."""

import tomllib
from itertools import product
from pathlib import Path

import pytest
from playwright.sync_api import expect

import clearway
from clearway.formats.project.writer import project_tables
from clearway.formats.utdf import read_utdf

STREET_NAME = 'Elm <b>& "Co"</b>'
UTDF = Path(__file__).parents[1] / "data/utdf/two-signals.csv"
LAPTOP, PHONE = {"width": 1024, "height": 700}, {"width": 390, "height": 844}
STREETS, AVENUES = ["Ash Street", "Birch Street", "Cedar Street", "Dock Street"], range(1, 7)
A_RUN = 600_000  # milliseconds
expect.set_options(timeout=90_000)


class Tab:
    """The tab, by the words that are on it."""

    def __init__(self, page):
        self.page, self.section = page, page.locator("#study")

    def __getitem__(self, label):
        return self.section.get_by_label(label, exact=True)

    def part(self, name):
        return self.section.locator(f".{name}")

    def button(self, name):
        return self.section.get_by_role("button", name=name, exact=True)

    def open(self, *paths):
        self["Files"].set_input_files(paths)
        expect(self.part("opened")).to_have_text(paths[0].name)
        self.wait_for_check()

    def wait_for_check(self):
        expect(self.part("verdict")).not_to_contain_text("not been checked")

    def enter(self, texts):
        """The cursor is left in the last field."""
        for label, text in texts.items():
            self[label].fill(text)

    def download(self, name):
        with self.page.expect_download() as download:
            self.button(name).click()
        return Path(download.value.path())

    def saved(self, name="Save the project"):
        return tomllib.loads(self.download(name).read_text(encoding="utf-8"))

    def run(self):
        self["Search"].select_option("quick")
        self.button("Run the study").click()
        expect(self.part("progress")).to_be_in_viewport(ratio=1)
        expect(self.button("Cancel")).to_be_hidden(timeout=A_RUN)
        expect(self.part("progress")).to_be_hidden()
        expect(self.part("finding")).to_be_visible()


@pytest.fixture
def tab(server, browser):
    """No script may fail. A request may, since some tests are of refusals and of a server that is down."""
    page, faults = browser.new_page(viewport=LAPTOP), []
    page.set_default_timeout(90_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.goto(f"{server}/web#study")
    expect(page.locator("#study")).to_be_visible()  # a user cannot choose a file before this
    yield Tab(page)
    assert [each for each in faults if "Failed to load resource" not in str(each)] == []


@pytest.fixture
def counts(examples):
    return examples / "main-and-first.csv"


@pytest.fixture
def elm(tab, examples):
    tab.open(*sorted((examples / "corridor").iterdir()))
    return tab


@pytest.fixture
def city(tmp_path):
    """A Synchro model of 24 signals. Node 23 is where the second street meets the third avenue."""
    nodes, links, lanes, plans, phases = [], [], [], [], []
    for row, column in product(range(len(STREETS) + 2), range(len(AVENUES) + 2)):
        id, is_signal = 10 * row + column, 0 < row <= len(STREETS) and column in AVENUES
        nodes.append(f"{id},{0 if is_signal else 1},{1000 * column},{1000 * row}")
        if is_signal:
            street, avenue = STREETS[row - 1], f"Avenue {column}"
            links += [
                f"Up ID,{id},{id - 10},{id + 10},{id - 1},{id + 1}",
                f"Name,{id},{avenue},{avenue},{street},{street}",
                f"Distance,{id},1000,1000,1000,1000",
            ]
            lanes += [f"Lanes,{id},1,1,1,1", f"Volume,{id},90,90,300,300", f"Phase1,{id},4,4,2,2"]
            plans += [f"Control Type,{id},0", f"Reference Phase,{id},2", f"Offset,{id},0"]
            phases += [f"MaxGreen,{id},35,15", f"MinGreen,{id},5,5", f"Yellow,{id},4,4", f"AllRed,{id},1,1"]
    lines = [
        *("[Nodes]", "INTID,TYPE,X,Y", *nodes),
        *("[Links]", "RECORDNAME,INTID,NB,SB,EB,WB", *links),
        *("[Lanes]", "RECORDNAME,INTID,NBT,SBT,EBT,WBT", *lanes),
        *("[Timeplans]", "RECORDNAME,INTID,DATA", *plans),
        *("[Phases]", "RECORDNAME,INTID,D2,D4", *phases),
    ]
    (tmp_path / "city.csv").write_text("\n".join(lines))
    return tmp_path / "city.csv"


def test_from_a_count_file_to_a_plan_whose_finding_never_passes_for_a_later_projects(tab, counts):
    page = tab.page
    tab.open(counts)
    expect(tab.part("cycle")).to_have_text("Timing, with a cycle of 90 s")
    expect(tab.part("sketch .arrow")).to_have_count(16)
    tab.enter({"Northbound lanes": "R T"})
    expect(tab.part("fault")).to_contain_text("At Main & First, Northbound: the lanes 'R T' cross")
    expect(tab.button("Run the study")).to_be_disabled()
    tab.enter({"Northbound lanes": "L(40) T T R(30)", "Northbound street": STREET_NAME})
    tab.enter({"Phases in use": "2 4 5 6 8", "Northbound left protected phase": "5", "Phase 2 split": "60"})
    tab["This is the timing on the street"].check()
    expect(tab.part("cycle")).to_have_text("Timing, with a cycle of 105 s")

    tab.button("Run the study").click()
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        tab.button("Cancel").click()
    expect(tab.part("progress")).to_be_hidden()
    tab.enter({"Shortest cycle, s": "70", "Longest cycle, s": "80"})
    tab["Direction to favour"].select_option("Eastbound")
    tab.section.get_by_text("The report's title and prices").click()
    tab.enter({"Firm": "Oak & Ash"})
    tab.run()
    expect(tab.part("caption")).to_have_text(["Before: existing, PM", "After: optimised, PM"])
    expect(tab.part("finding")).to_contain_text("favoured EB")
    expect(tab.section.get_by_text("Reward this step").locator("visible=true")).to_have_count(0)
    report = tab.download("The report").read_text(encoding="utf-8")
    assert ("Elm &lt;b&gt;&amp; " in report, "Oak &amp; Ash" in report) == (True, True)
    (before,) = tab.saved("The project as it was studied")["junction"]
    (after,) = tab.saved("The plan, as a project")["junction"]
    assert (before["NB"]["street"], before["NB"]["protected"]["L"]) == (STREET_NAME, 5)
    assert before["period"]["PM"]["split"] == [60, 45, 15, 45, 45]
    assert 70 <= after["period"]["PM"]["cycle"] <= 80

    expect(tab.part("stale")).to_be_hidden()
    tab.enter({"Phase 2 split": "61"})
    page.set_viewport_size(PHONE)
    page.reload()
    expect(tab.part("stale")).to_contain_text("You have edited the project since")
    expect(tab.part("picture canvas")).to_have_count(2)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    tab.enter({"Phase 2 split": "60"})
    expect(tab.part("stale")).to_be_hidden()

    finding = tab.part("finding").text_content()
    tab.enter({"Shortest cycle, s": "90"})
    expect(tab.part("stale")).to_contain_text("You have changed the choices since")
    tab.button("Run the study").click()
    expect(page.locator("#problem")).to_contain_text("the shortest and then the longest")
    page.route("**/api/study/runs/*/result", lambda route: route.fulfill(status=404))  # as after an hour
    page.reload()
    expect(tab.part("no-films")).to_be_visible()
    assert tab.part("finding").text_content() == finding
    assert tab.download("The report").read_text(encoding="utf-8") == report

    page.once("dialog", lambda dialog: dialog.accept())
    tab.open(UTDF)
    expect(tab.part("stale")).to_contain_text("from an earlier study of main-and-first.csv")


def test_save_writes_what_is_on_the_screen_at_once(elm):
    elm["Phase 2 yellow"].select_text()
    elm.page.keyboard.type("4.5")
    expect(elm["Phase 2 yellow"]).to_be_focused()
    elm.enter({"Eastbound through volume, AM": "1001", "Eastbound street": STREET_NAME})
    elm.enter({"Eastbound left permitted phase": ""})
    path = elm.download("Save the project")
    first = tomllib.loads(path.read_text(encoding="utf-8"))["junction"][0]
    assert first["period"]["AM"]["yellow"] == [3.2, 4.5, 3.2, 3.2, 3.6, 3.2]
    assert first["period"]["PM"]["yellow"] == [3.2, 3.6, 3.2, 3.2, 3.6, 3.2]
    quarters = first["period"]["AM"]["volumes"]["EBT"]
    assert (len(quarters), sum(quarters)) == (4, pytest.approx(1001, abs=1e-9))
    assert (first["EB"]["street"], "permitted" in first["EB"]) == (STREET_NAME, False)
    assert clearway.audit(project=path, alternative="2035 with dual lefts").signals == 4


def test_an_edit_made_while_the_server_is_down_is_saved_and_is_checked_when_it_is_back(elm):
    elm.page.context.set_offline(True)
    elm.enter({"Phase 2 yellow": "2.5"})
    expect(elm.page.locator("#problem")).to_contain_text("The server is not answering")
    expect(elm.part("verdict")).to_have_text("The project as it is now has not been checked yet.")
    assert elm.saved()["junction"][0]["period"]["AM"]["yellow"][1] == 2.5
    elm.page.context.set_offline(False)
    expect(elm.part("findings")).to_contain_text("AM: At junction First, phase 2 has a yellow of 2.5 s")
    expect(elm.button("Audit: 2 findings")).to_be_visible()
    elm.enter({"Phase 2 yellow": "3.6"})
    expect(elm.part("verdict")).to_have_text("No findings.")


@pytest.mark.parametrize(
    ("label", "typo"),
    [
        ("Eastbound lanes", "K(200) T TR"),
        ("Phases in use", "1 2 45 6 8"),
        ("Eastbound through volume, AM", "0x"),
        ("Phase 4 split", ""),
    ],
)
def test_a_typo_that_is_corrected_changes_nothing(elm, label, typo):
    elm.enter({"Phase 5 yellow": "4", "Phase 4 red clearance": "2"})
    before, text = elm.saved(), elm[label].input_value()
    elm.enter({label: typo})
    expect(elm.part("fault")).to_be_in_viewport()
    expect(elm[label]).to_have_attribute("aria-invalid", "true")
    elm.page.reload()
    expect(elm[label]).to_have_value(typo)
    elm[label].clear()
    elm[label].press_sequentially(text)
    assert elm.saved() == before


def test_a_reload_keeps_the_field_with_the_cursor_the_files_and_the_options(tab, counts):
    tab.section.get_by_text("Options", exact=True).click()
    tab["Units"].select_option("feet")
    tab.open(counts)
    tab.enter({"Day": "2025-0", "Longest cycle, s": "11", "Northbound speed": "3o"})
    tab.page.reload()
    expect(tab.part("drop .chosen")).to_have_text(counts.name)
    for label, text in {"Units": "feet", "Day": "2025-0", "Longest cycle, s": "11"}.items():
        expect(tab[label]).to_have_value(text)
    expect(tab["Northbound speed"]).to_have_value("3o")

    tab.enter({"Day": ""})
    tab["Units"].select_option("metres")
    with tab.page.expect_event("dialog") as asked:
        tab.button("Read again").click()
    asked.value.dismiss()
    expect(tab["Northbound speed"]).to_have_value("3o")
    tab.page.once("dialog", lambda dialog: dialog.accept())
    tab.button("Read again").click()
    expect(tab["Northbound speed"]).to_have_value("50")


def test_a_file_that_cannot_be_read_leaves_the_project_and_a_saved_fault_can_be_mended_later(elm, tmp_path):
    elm["Junction"].first.select_option("Market")
    elm["Period"].select_option("PM")
    elm.enter({"Phase 3 yellow": "4,5"})
    (tmp_path / "empty.csv").touch()
    elm["Files"].set_input_files(tmp_path / "empty.csv")
    expect(elm.page.locator("#problem")).to_contain_text("has no header")
    (tmp_path / "later.toml").write_bytes(elm.download("Save the project").read_bytes())

    elm.open(tmp_path / "later.toml")
    expect(elm.part("fault")).to_contain_text("At Market, PM, phase 3: yellow must be a")
    elm.button("Show me").click()
    expect(elm["Phase 3 yellow"]).to_be_focused()
    expect(elm["Phase 3 yellow"]).to_have_value("4,5")
    elm.enter({"Phase 3 yellow": "4.5"})
    expect(elm.part("cycle")).to_have_text("Timing, with a cycle of 120 s")


def test_a_phase_that_one_period_lacks_is_told_and_can_be_copied_there(elm):
    elm["Junction"].first.select_option("Second")
    elm.enter({"Eastbound left protected phase": "5", "Phases in use": "2 4 5 6 8"})
    elm.enter({"Phase 5 yellow": "3.4", "Phase 6 split": "55"})
    expect(elm.part("fault")).to_contain_text(
        "At Second, PM: the eastbound left protected phase is 5, which is not among the phases in use."
    )
    elm.button("Copy to PM").click()
    elm.wait_for_check()
    expect(elm.part("fault")).to_be_hidden()
    evening = elm.saved()["junction"][1]["period"]["PM"]
    assert (evening["yellow"], evening["split"]) == ([3.6, 3.2, 3.4, 3.6, 3.2], [80, 40, 15, 80, 40])


def test_a_turn_that_loses_its_lane_can_be_banned(tab, tmp_path):
    """The project also has trucks and an observed queue, for which the form has no field."""
    project = tmp_path / "trucks.toml"
    traffic = "volumes = { NBL = 40, NBT = 300, EBT = 300, SBT = 200, WBT = 200 }\nheavy = { NBL = 9 }"
    approaches = [f'{bound} = {{ speed = 50, lanes = "L T TR" }}' for bound in ("NB", "EB", "SB", "WB")]
    periods = [f"[junction.period.{name}]\n{traffic}\nobserved.queues.NBL = 20" for name in ("AM", "PM")]
    project.write_text("\n".join(['units = "metres"', "[[junction]]", 'name = "J"', *approaches, *periods]))
    tab.open(project)
    tab.enter({"Southbound lanes": "T TR"})  # whose left turn has no traffic
    tab.wait_for_check()
    expect(tab.part("fault")).to_be_hidden()
    tab.enter({"Northbound lanes": "T TR"})
    expect(tab.part("fault")).to_contain_text("At J, AM: northbound left has traffic and no lane")
    tab.button("Ban northbound left").click()
    expect(tab.part("cycle")).to_have_text("Timing, with a cycle of 90 s")
    assert "NBL" not in str(tab.saved())
    tab.enter({"Northbound lanes": "L T TR", "Northbound left volume, PM": "40"})
    assert tab.saved()["junction"][0]["period"]["PM"]["heavy"]["NBL"] == 9


def test_a_synchro_models_edits_go_back_into_it_and_one_that_it_cannot_hold_is_named(tab):
    tab.open(UTDF)
    tab.enter({"Northbound lanes": "L(80) T"})
    tab.enter({"Northbound lanes": "LTR"})
    assert tab.download("Save for Synchro").read_bytes() == UTDF.read_bytes()

    tab.enter({"Northbound lanes": "L(80) TR", "Northbound left volume, peak hour": "45"})
    tab.enter({"Phase 4 yellow": "4.5", "Phase 8 yellow": "4.5"})
    tab["Southbound flashing yellow arrow"].check()
    expect(tab.part("lacks li")).to_have_text(["The SB flashing yellow arrow at node 1."])
    tab.page.reload()
    tab["Keep the timing of 2"].check()
    tab.run()
    expect(tab.part("export-note")).to_contain_text("cannot hold the SB flashing yellow arrow at node 1")
    expect(tab.part("finding")).to_contain_text("The timing at 2 is locked")
    first, second = project_tables([read_utdf(tab.download("The plan, for Synchro"))])["junction"]
    timing, planned = first["period"]["peak hour"], tab.saved("The plan, as a project")["junction"][0]
    assert (first["NB"]["lanes"], timing["volumes"]["NBL"], timing["yellow"][2]) == ("L(80) TR", 45, 4.5)
    assert timing["split"] == planned["period"]["peak hour"]["split"]
    assert second == project_tables([read_utdf(UTDF)])["junction"][1]


def test_signals_are_picked_from_a_large_model_on_its_map(tab, city):
    def signal(id):
        return tab.section.locator(f'[data-signal="{id}"]')

    tab["Files"].set_input_files(city)
    expect(tab.part("how-many")).to_contain_text("This model has 24 signals")
    assert set(tab.part("map .name").all_text_contents()) == {*STREETS, *(f"Avenue {k}" for k in AVENUES)}
    tab["Street"].select_option("Birch Street")
    tab["From"].select_option("22: Avenue 2")
    tab["To"].select_option("24: Avenue 4")
    tab.button("Pick this corridor (3 signals)").click()
    tab.button("Whole model").click()
    before = signal(33).bounding_box()
    tab.part("map").drag_to(
        tab.part("map"), source_position={"x": 300, "y": 300}, target_position={"x": 260, "y": 300}
    )
    assert signal(33).bounding_box()["x"] == pytest.approx(before["x"] - 40, abs=1)
    signal(33).click()
    signal(22).click()
    tab.page.reload()
    expect(tab["Nodes"]).to_have_value("23, 24, 33")
    expect(tab.part("map .picked")).to_have_count(3)
    tab.button("Open these signals").click()
    expect(tab["Junction"].locator("option")).to_have_text(
        ["23: Avenue 3 & Birch Street", "24: Avenue 4 & Birch Street", "33: Avenue 3 & Cedar Street"]
    )

    tab.enter({"Phase 2 yellow": "4.4"})
    tab.button("Pick other signals").click()
    tab.button("Remove 33").click()
    tab.button("Open these signals").click()
    expect(tab["Junction"].locator("option")).to_have_count(2)
    expect(tab["Phase 2 yellow"]).to_have_value("4.4")
    tab.run()
    expect(tab.part("finding")).to_contain_text("These neighbours are simulated too")
    exported = project_tables([read_utdf(tab.download("The plan, for Synchro"), "23")])
    assert exported["junction"][0]["period"]["peak hour"]["yellow"] == [4.4, 4]


def test_a_projects_alternatives_can_be_edited(elm):
    future, mitigation = (elm.part("alternative").nth(k) for k in (0, 1))
    expect(mitigation.get_by_label("To", exact=True).first).to_have_value("L(200) L(200) T TR")
    expect(future.get_by_role("button", name="Remove the alternative")).to_be_disabled()
    future.get_by_label("Name").fill("2035 with dual lefts")
    expect(elm.part("fault")).to_contain_text("Two alternatives have the name")
    future.get_by_label("Name").fill("2040")
    mitigation.get_by_role("button", name="Remove the change").last.click()
    mitigation.get_by_label("To", exact=True).fill("T TR")
    expect(elm.part("fault")).to_contain_text("In the alternative '2035 with dual lefts'")
    expect(mitigation.get_by_label("To", exact=True)).to_have_attribute("aria-invalid", "true")
    mitigation.get_by_label("To", exact=True).fill("L(300) T TR")
    assert elm.saved()["alternative"] == {
        "2040": {"growth": 1.3, "retime": False},
        "2035 with dual lefts": {
            "from": "2040",
            "growth": 1,
            "retime": True,
            "junction": {"Market": {"EB": {"lanes": "L(300) T TR"}}},
        },
    }


def test_an_alternative_is_added_and_studied(tab, counts):
    tab.open(counts)
    tab.button("Add an alternative").click()
    tab.button("Add a change").click()
    tab["Change"].select_option("PM: added trips an hour")
    tab.enter({"Name": "New shops", "Growth factor": "1.1", "To": "EBL = 40, NBT 25"})
    tab.page.reload()
    assert tab.saved()["alternative"]["New shops"]["junction"] == {
        "Main & First": {"added": {"PM": {"EBL": 40, "NBT": 25}}}
    }
    tab.run()
    expect(tab.part("finding").get_by_role("cell", name="New shops", exact=True)).to_be_visible()


@pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_no_field_cuts_off_its_text(elm, size):
    elm.page.set_viewport_size(size)
    elm["Junction"].first.select_option("Market")
    elm.enter({"Eastbound lanes": "UL(200) L(200) T T T R(150)", "Phase 2 split": "42.25"})
    elm.enter({"Eastbound street": "Martin Luther King Jr Memorial Boulevard"})
    elm["Phase 2 recall"].select_option("pedestrian")
    fields = elm.section.locator("input[data-group]")
    cut_off = (
        "(all) => all.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.ariaLabel)"
    )
    assert fields.evaluate_all(cut_off) == []
    assert elm.page.evaluate("document.documentElement.scrollWidth") == size["width"]
