"""What a client reads: travel times, benefits, the finding at a glance, the sheets and the pictures."""

import re
import shutil

import numpy as np
import pytest
from scenes import STREETS, junction, project, table

import clearway
from clearway.core.batch import Batch
from clearway.retiming.benefits import gallons_burnt
from clearway.retiming.report.maps import round_length
from clearway.roads.network.lights import PERMISSIVE
from clearway.street.model import model_of

STREET = clearway.TASKS["street"]
QUICK = "--seeds 2 --max-steps 24 --agent existing"
EIGHT_PHASES = """
EB = { street = "Broadway", speed = 30, lanes = "L T", protected = { L = 5, T = 2 } }
WB = { street = "Broadway", speed = 30, lanes = "L T", protected = { L = 1, T = 6 } }
NB = { street = "Kosciuszko Boulevard", speed = 30, lanes = "L T", protected = { L = 3, T = 8 } }
SB = { street = "Kosciuszko Boulevard", speed = 30, lanes = "L T", protected = { L = 7, T = 4 } }
[junction.period.AM]
volumes = { EBL = 900, EBT = 900, WBL = 900, WBT = 900, NBL = 900, NBT = 900, SBL = 900, SBT = 900 }
phases = [1, 2, 3, 4, 5, 6, 7, 8]
split = [15, 35, 20, 30, 20, 30, 15, 35]
offset = 7
min_green = 5
yellow = 4
red = 1
"""


def two_signals(folder, offset, more=""):
    """They are 1,320 ft apart, which takes 30 s, and each has 40 s of green in 90."""
    volumes = "EBT = 300, WBT = 300"
    return project(
        folder,
        junction("A", volumes=volumes),
        junction("B", 1320, volumes=volumes, more=f"offset = {offset}\n{more}"),
    )


@pytest.mark.parametrize("engine", ["model", "sumo"])
def test_a_platoon_that_meets_green_drives_at_the_limit_and_one_that_meets_red_waits(run, tmp_path, engine):
    """B turns green 32 s after A. So its westbound platoon reaches A at 62 s, 28 s before the green."""
    found = run(
        f"--seeds 2 --max-steps 360 --engine {engine} --agent existing --project", two_signals(tmp_path, 32)
    )
    east, west = found["progression"]
    assert (east["bound"], east["from"], east["to"], west["bound"]) == ("EB", "A", "B", "WB")
    assert east["distance"] == pytest.approx(1320 * 0.3048, abs=1) and east["free_time"] == pytest.approx(
        30, abs=0.1
    )
    assert 30 < east["travel_time"] < 38 and east["stops"] < 0.1 and east["on_green"] > 0.9
    assert 50 < west["travel_time"] < 60 and 0.7 < west["stops"] < 1 and west["on_green"] < 0.3
    assert east["speed"] == east["distance"] / east["travel_time"]


def test_observed_figures_stand_beside_the_models_and_a_wide_gap_is_named(run, tmp_path):
    observed = "observed = { greens = { 2 = 40 }, queues = { EBT = 900 }, travel_times = { EB = 33 } }"
    found = run("--seeds 2 --agent existing --project", two_signals(tmp_path, 32, observed))
    green, queue, time = found["observed"]
    (movement,) = (row for row in found["movements"] if (row["junction"], row["movement"]) == ("B", "EBT"))
    assert (green["observed"], green["model"]) == (40, 40)
    assert (queue["observed"], queue["model"]) == pytest.approx((900 * 0.3048, movement["queue95"]), abs=0.1)
    assert time["model"] == found["progression"][0]["travel_time"]
    assert "far from what was observed for the EBT queue at B." in found["finding"]


def test_the_fuel_formula_at_30_mph():
    assert gallons_burnt(100, 0, 0, 30) == pytest.approx(4.117, abs=0.001)  # 24 miles to the gallon
    assert gallons_burnt(0, 1, 1000, 30) == pytest.approx(0.7329 + 5.527, abs=0.001)


def test_a_years_benefit_is_the_hours_saved_at_the_stated_value(run, tmp_path):
    path = project(tmp_path, junction(split=(35, 85)))
    found = run(
        "--seeds 4 --agent existing --agent webster --value-of-time 30 --days-a-year 200 --project", path
    )
    after, before = (row["delay"] for row in found["rows"])
    hours = 200 * (before - after) * 600 / 3600
    assert (found["yearly_saving"]["vehicle_hours"], found["yearly_saving"]["worth"]) == pytest.approx(
        (hours, 30 * hours)
    )
    assert f"costs 30 in your currency, they are worth {30 * hours:,.0f}." in found["finding"]
    fuel = {row["agent"]: row["fuel"] for row in found["benefits"]}
    assert found["yearly_saving"]["fuel"] == pytest.approx(200 * (fuel["existing"] - fuel["webster"]))
    assert run(f"{QUICK} --project", path)["yearly_saving"] is None


def test_the_finding_has_what_to_do_then_a_table_then_the_cautions(run, tmp_path):
    found = run(
        "--seeds 4 --agent existing --agent webster --project", project(tmp_path, junction(split=(35, 85)))
    )
    advice, figures, cautions, *_ = found["finding"].split("\n\n")
    assert advice.startswith("Use Webster's plan. It retimes the signal, with a cycle of")
    assert len(re.findall(r"\d+(?:\.\d+)?", advice)) == 3
    assert figures.split()[:3] == ["existing", "webster", "Change"]
    assert all(line.startswith("- ") for line in cautions.splitlines())


@pytest.mark.parametrize(("agent", "is_worth_it"), [("actuated", True), ("random", False)])
def test_the_finding_settles_whether_adaptive_control_is_worth_a_look(run, tmp_path, agent, is_worth_it):
    """A fixed plan gives the side street 20 s whether or not anyone is there."""
    path = project(tmp_path, junction(split=(70, 20), volumes="EBT = 600, NBT = 10"))
    found = run(f"--seeds 6 --agent existing --agent {agent} --project", path)
    assert found["periods"][0]["adaptive"] == {"agent": agent, "worth_a_look": is_worth_it}
    assert f"Adaptive control is {'' if is_worth_it else 'not '}worth a look" in found["finding"]


@pytest.mark.parametrize("offset_to", ["first green", "yellow"])
def test_under_full_demand_each_green_ends_at_its_force_off_or_yield_point(run, tmp_path, offset_to):
    path = project(tmp_path, f'[[junction]]\nname = "A"\n{EIGHT_PHASES}offset_to = "{offset_to}"')
    run(f"{QUICK} --project", path)
    rows = table(tmp_path / "timing-sheets.csv")
    assert [row["phase"] for row in rows if row["yield_point"] and not row["force_off"]] == ["2", "6"]
    config = STREET.configure({"project": path, "control": "existing", "decision_interval": 1})
    batch, model, greens = Batch(STREET, config, 1), model_of(config), []
    batch.reset(seeds=[0])
    for _ in range(401):
        batch.step(batch.actions)
        greens.append(batch.state.light[0] >= PERMISSIVE)
    for row in rows:
        shown = np.array(greens)[300:, model.signals.group_of[model.network.turnings["A", row["serves"]][0]]]
        (ends,) = np.flatnonzero(shown[:-1] & ~shown[1:]) + 1
        assert (ends - 7) % 100 == float(row["force_off"] or row["yield_point"])


def test_a_sheet_says_what_changed_and_has_a_title_block(run, tmp_path):
    path = project(tmp_path, 'title = "Elm"\nfirm = "A & B"\n', junction(split=(35, 85)))
    run("--seeds 4 --agent existing --agent webster --date 2030-05-06 --project", path)
    changes = {row["agent"]: row["changes"] for row in table(tmp_path / "timing-sheets.csv")}
    assert changes == {
        "webster": "The cycle was 120 s. The split is new for phases 2, 4, 6, 8.",
        "existing": "",
    }
    sheet = (tmp_path / "study.html").read_text().split('class="sheet')[1]
    assert all(each in sheet for each in ("<dd>A &amp; B<", "<dd>Elm<", "<dd>2030-05-06<", "<small>was 85<"))


def test_the_sheet_and_the_sketch_show_a_leading_walk_a_flashing_arrow_and_traffic_that_keeps_left(
    run, tmp_path
):
    streets = STREETS.replace(
        '"T", protected = { T = 2 }', '"LT R(100)", protected = { T = 2 }, flashing_yellow = true'
    )
    walks = "pedestrians = { E = 30 }\nwalk = 7\npedestrian_clearance = 8\nleading_walk = [0, 4, 0, 4]"
    volumes = "EBL = 50, EBT = 300, EBR = 50, WBT = 300, NBT = 100"
    run(
        f"{QUICK} --project",
        project(tmp_path, 'drives_on = "left"\n', junction(streets=streets, volumes=volumes, more=walks)),
    )
    rows, page = (
        {row["phase"]: row for row in table(tmp_path / "timing-sheets.csv")},
        (tmp_path / "study.html").read_text(),
    )
    assert (rows["2"]["serves"], rows["6"]["serves"]) == ("EBL EBT", "(EBR FYA) WBT")
    assert [row["leading_walk"] for row in rows.values()] == ["", "4.0", "", "4.0"]
    assert "LT R(100)" in page and "Traffic keeps left." in page
    assert page.count('class="flashing"') == 1 and 'class="crossing leading" d="M' in page


def test_a_mirrored_count_gives_the_same_delays(tmp_path):
    """North and south change places, and so do left and right."""

    def delay(header, **settings):
        rows = (f"07:{15 * k:02},40,90,10,20,150,5,30,120,15,80" for k in range(4))
        (tmp_path / "counts.csv").write_text("\n".join([f"Time,{header}", *rows]))
        return clearway.score("street", "webster", 2, counts=tmp_path / "counts.csv", **settings).rows[0][
            "delay"
        ]

    right, left = "NBL,NBT,NBR,EBL,EBT,EBU,WBL,WBT,WBR,SBT", "SBR,SBT,SBL,EBR,EBT,EBU,WBR,WBT,WBL,NBT"
    assert delay(left, drives_on="left") == delay(right) != delay(left)


@pytest.mark.parametrize(
    ("volumes", "heading", "direction"),
    [
        ("EBT = 500, WBT = 500, NBT = 700", "Along Broadway", "Eastbound"),
        ("EBT = 300, WBT = 300, NBT = 700", "Along Kosciuszko Boulevard", "Northbound"),
    ],
)
def test_the_time_space_diagram_follows_the_busier_street(run, tmp_path, volumes, heading, direction):
    streets = re.sub("volumes = {.*}", f"volumes = {{ {volumes} }}", EIGHT_PHASES)
    run(f"{QUICK} --project", project(tmp_path, f'[[junction]]\nname = "A"\n{streets}'))
    page = (tmp_path / "study.html").read_text()
    assert f"<h2>5. {heading}</h2>" in page and f"{direction}</span> goes up the page" in page


def test_a_scale_bar_has_a_round_length():
    assert [round_length(each) for each in (1000, 1999, 480, 73)] == [1000, 1000, 200, 50]


def test_on_a_phone_every_phase_shows_no_word_is_broken_and_the_map_is_true(run, browser, examples, tmp_path):
    shutil.copytree(examples / "corridor", tmp_path / "in")
    run("--seeds 2 --max-steps 60 --effort 0.05 --period PM --project", tmp_path / "in/elm.toml")
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto((tmp_path / "study.html").as_uri())
    assert page.locator(".sheet thead th").filter(has_text="8").count() > 0
    assert (
        page.locator("th, td").evaluate_all(
            "all => Math.max(...all.map(e => e.getBoundingClientRect().right))"
        )
        <= 390
    )
    broken_words = """() => {
        const broken = [], range = new Range();
        const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
        while (texts.nextNode()) for (const word of texts.currentNode.data.matchAll(/[\\w\\u00ad]{2,}/g)) {
            range.setStart(texts.currentNode, word.index);
            range.setEnd(texts.currentNode, word.index + word[0].length);
            if (range.getClientRects().length > 1) broken.push(word[0]);
        }
        return broken;
    }"""
    assert page.evaluate(broken_words) == []
    assert set(page.locator(".map .street").all_text_contents()) == {
        "Elm Street", "First Avenue", "Second Avenue", "Market Street", "Fourth Avenue",
    }  # fmt: skip
    first, *_, last = page.locator(".map circle").evaluate_all("all => all.map(e => e.cx.baseVal.value)")
    bar, feet = (
        page.locator(".map .scale").evaluate("e => e.getBBox().width"),
        page.locator(".map text").last.text_content(),
    )
    assert (last - first) / bar * float(feet.removesuffix(" ft").replace(",", "")) == pytest.approx(
        3200, rel=0.01
    )
    page.close()


def test_a_new_plan_is_exported_without_what_was_observed_under_the_old_one(run, tmp_path):
    path = project(tmp_path, junction(split=(35, 85), more="observed.greens = { 4 = 80 }"))
    run(f"{QUICK} --project", path)
    assert "observed" in (tmp_path / "timing.toml").read_text()
    assert run("--seeds 4 --agent existing --agent webster --project", path)["recommended"] == "webster"
    assert "observed" not in (tmp_path / "timing.toml").read_text()
