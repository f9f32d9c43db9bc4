import csv
import shutil
import sqlite3
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

import clearway
from clearway import InputError
from clearway.serve.store import Filter, Store

LABEL = '=1+1<img src="x" onerror="document.title=1">'
expect.set_options(timeout=90_000)  # a worker may have to compile


@pytest.fixture
def page(server):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        page, faults, requests = playwright.chromium.launch(executable_path=chromium).new_page(), [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda request: requests.append(request.url))
        yield page
    assert faults == []
    assert all(url.startswith(server) for url in requests)


def test_drive_go_back_and_watch(server, page):
    page.goto(f"{server}/web")
    play = page.locator("#play")
    play.get_by_role("button", name="aircraft 0: FL_INC", exact=True).click()
    expect(play.locator(".score")).to_contain_text("clearances1")
    expect(play.locator(".terms")).to_contain_text("action-0.150")
    play.get_by_role("button", name="Back").click()
    play.get_by_role("button", name="IDLE").click()
    expect(play.locator("output")).to_have_text("step 1 of 1")
    expect(play.locator(".score")).to_contain_text("clearances0")

    play.get_by_label("Task").select_option("fair_easy")
    play.get_by_label("Driver").select_option("rule-based")
    play.get_by_role("button", name="Start").click()
    play.get_by_role("button", name="Pause").click(timeout=90_000)
    before = play.locator("canvas").screenshot()
    play.get_by_role("slider").fill("99")
    play.get_by_role("button", name="Step").click()
    expected = clearway.score("fair_easy", "rule-based", 1, 42).rows[0]["return"]
    expect(play.locator(".score")).to_contain_text(f"return{expected:.1f}")
    assert play.locator("canvas").screenshot() != before


def test_arena(server, page):
    page.goto(f"{server}/web#arena")
    arena = page.locator("#arena")
    arena.get_by_role("button", name="Run").click()
    expect(arena.locator("tr td:nth-child(2)")).to_have_text(["rule-based", "random", "noop"])
    arena.get_by_role("button", name="Replay side by side").click()
    expect(arena.locator("canvas")).to_have_count(3)


def test_analytics_keeps_a_label_as_text(server, page):
    with httpx.Client(base_url=f"{server}/flight4d", headers={"X-Session-Id": "labelled"}) as http:
        http.post("/reset", json={"seed": 3, "agent": LABEL})
        while not http.post("/step", json={"action": 0}).json()["done"]:
            pass
    page.goto(f"{server}/web#analytics")
    analytics = page.locator("#analytics")
    analytics.get_by_label("Agent").select_option(LABEL)
    expect(analytics.locator(".episodes td:nth-child(3)")).to_have_text([LABEL])
    expect(analytics.locator(".chart circle")).to_have_count(1)
    analytics.get_by_role("button", name="Replay").click()
    expect(analytics.locator("canvas")).to_be_visible()
    with page.expect_download() as download:
        analytics.get_by_role("link", name="Export CSV").click()
    (row,) = csv.DictReader(Path(download.value.path()).read_text().splitlines())
    assert (row["agent"], row["failed"], page.locator("img").count()) == (f"'{LABEL}", "1.0", 0)


def test_the_arenas_board_is_the_local_one(server):
    wanted = {"task": "basic_flow", "agents": ["random", "planner"], "seeds": 3}
    board = httpx.post(f"{server}/api/arena", json=wanted, timeout=120).json()
    assert board["rows"] == clearway.score(**wanted).rows
    assert httpx.get(f"{server}/api/episodes/{board['episodes']['planner'][2]}").json()["seed"] == 900_002


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"agents": ["examples/my_agent.py:Climber"]}, "unknown agent"),
        ({"agents": ["."]}, "unknown agent"),
        ({"agents": ["llm"]}, "--allow-llm"),
        ({"agents": ["noop"] * 9}, "at most 8"),
        ({"seeds": 201}, "200"),
        ({"task": "chess"}, "unknown task"),
    ],
)
def test_arena_refusals(server, change, cause):
    response = httpx.post(f"{server}/api/arena", json={"task": "flight4d", "agents": ["noop"]} | change)
    assert (response.status_code, cause in response.json()["detail"]) == (422, True)


def test_a_store_of_format_1_opens(tmp_path):
    with sqlite3.connect(tmp_path / "db") as database:
        database.executescript((Path(__file__).parents[1] / "data/store-format-1.sql").read_text())
    store = Store(tmp_path / "db")
    (episode,) = store.page(Filter(task="flight4d"))
    assert (episode["outcome"]["clearances"], len(store.recording(episode["id"]).actions)) == (4, 50)


def test_another_file_is_left_alone(tmp_path):
    sqlite3.connect(tmp_path / "other").execute("CREATE TABLE mine (x)")
    (tmp_path / "text").write_text("not a database, but long enough to be read as one" * 9)
    for path in tmp_path / "other", tmp_path / "text":
        before = path.read_bytes()
        with pytest.raises(InputError, match="episode store"):
            Store(path)
        assert path.read_bytes() == before
