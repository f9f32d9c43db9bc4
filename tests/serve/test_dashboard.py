import csv
import re
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

import clearway

LABEL = '=1+1<img src="x" onerror="document.title=1">'
expect.set_options(timeout=90_000)  # a worker may have to compile


@pytest.fixture
def page(server, browser_page):
    requests = []
    browser_page.on("request", lambda request: requests.append(request.url))
    yield browser_page
    assert all(url.startswith(server) for url in requests)


def test_drive_go_back_and_watch(server, page):
    page.goto(f"{server}/web")
    play = page.locator("#play")
    play.get_by_role("button", name="aircraft 0: FL_INC", exact=True).click()
    expect(play.locator(".score")).to_contain_text("clearances1")
    expect(play.locator(".terms")).to_contain_text("action-0.150")
    play.get_by_role("button", name="Back").click()
    play.get_by_role("button", name="IDLE").click()
    expect(play.locator("output")).to_have_text("step 1 of 50")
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


def start_by_hand(page, url, task="fair_easy", seed="7"):
    page.goto(f"{url}/web")
    play = page.locator("#play")
    play.get_by_label("Task").select_option(task)
    play.get_by_label("Seed").fill(seed)
    play.get_by_role("button", name="Start").click()  # while the first game may still be loading
    expect(play.locator(".caption")).to_have_text(f"{task}, seed {seed}, driven by you")
    return play


def click_at_once(play, name, times):
    button = play.get_by_role("button", name=name, exact=True)
    button.evaluate("(button, times) => { while (times--) button.click(); }", times)


def test_later_moves_are_never_lost(server, page):
    play = start_by_hand(page, server)
    counter = play.locator("output")
    click_at_once(play, "MAINTAIN", 5)
    expect(counter).to_have_text("step 5 of 100")
    play.get_by_role("button", name="Play", exact=True).click()
    play.get_by_role("button", name="SWITCH").click()  # which has to wait for the replay to end
    expect(counter).to_have_text("step 6 of 100")
    score = play.locator(".score").text_content()

    play.get_by_role("slider").fill("2")
    expect(play.locator(".pad h2")).to_have_text("An action here sets aside your 4 later moves")
    play.get_by_role("button", name="SWITCH").click()
    expect(counter).to_have_text("step 3 of 100")
    play.get_by_label("Task").select_option("basic_flow")
    play.get_by_role("button", name="Start").click()
    expect(counter).to_have_text("step 0 of 200")
    expect(play.locator(".shelf button")).to_have_text(
        [f"Resume fair_easy, seed 7, after move {moves}" for moves in (3, 6)]
    )
    page.reload()
    play.get_by_role("button", name="after move 6").click()
    expect(counter).to_have_text("step 6 of 100")
    expect(play.locator(".score")).to_have_text(score)


def test_a_game_lasts_through_a_reload_and_back(server, page):
    play = start_by_hand(page, server)
    click_at_once(play, "SWITCH", 3)
    expect(play.locator("output")).to_have_text("step 3 of 100")
    score = play.locator(".score").text_content()
    page.reload()
    expect(play.locator("output")).to_have_text("step 3 of 100")
    page.goto(f"{server}/docs")
    page.go_back()
    expect(play.locator(".score")).to_have_text(score)
    expect(play.get_by_label("Task")).to_have_value("fair_easy")
    play.get_by_role("button", name="SWITCH").click()
    expect(play.locator("output")).to_have_text("step 4 of 100")


def test_clicks_do_not_wait_for_agents_in_other_tabs(server, page):
    play = start_by_hand(page, server)
    slow = {"task": "dynamic_scenarios", "seed": 1, "agent": "planner"}
    with ThreadPoolExecutor(15) as pool:
        others = [pool.submit(httpx.post, f"{server}/api/play", json=slow, timeout=300) for _ in range(15)]
        wait(others, return_when=FIRST_COMPLETED)
        click_at_once(play, "MAINTAIN", 8)
        expect(play.locator("output")).to_have_text("step 8 of 100")
        assert not all(each.done() for each in others)
    assert [each.result().status_code for each in others] == [200] * 15


def test_the_largest_seeds_are_exact(server, page):
    seeds = [str(2**63 - 2), str(2**63 - 1)]
    start_by_hand(page, server, "fair_medium", seeds[0])
    with page.expect_request("**/api/play") as sent:
        page.get_by_role("button", name="SWITCH").click()
    assert sent.value.post_data_json["seed"] == int(seeds[0])

    page.get_by_role("link", name="Arena").click()
    arena = page.locator("#arena")
    arena.get_by_label("Task").select_option("fair_medium")
    arena.get_by_label("First seed").fill(seeds[0])
    arena.get_by_label("Seeds", exact=True).fill("2")
    arena.get_by_role("button", name="Run").click()
    expect(arena.locator(".board h2")).to_have_text(f"fair_medium, 2 seeds from {seeds[0]}")
    expect(arena.locator(".replay option")).to_have_text(seeds)

    page.get_by_role("link", name="Analytics").click()
    page.locator("#analytics").get_by_label("Agent").select_option("noop")
    expect(page.locator(".episodes td:nth-child(5)")).to_have_text(seeds[::-1])


@pytest.mark.parametrize("name", ["flight4d", "emergency_priority"])
def test_the_arena_shows_the_commands_figures(server, page, cli, monkeypatch, name):
    page.goto(f"{server}/web#arena")
    arena = page.locator("#arena")
    arena.get_by_label("Task").select_option(name)
    arena.get_by_label("Seeds", exact=True).fill("5")
    arena.get_by_role("button", name="Run").click()
    expect(arena.locator(".board h2")).to_contain_text(name)
    page.reload()
    expect(arena.locator(".board h2")).to_contain_text(name)
    shown = [text for text in arena.locator("td:not(:last-child) small").all_text_contents() if text]
    monkeypatch.setenv("COLUMNS", "300")
    table = cli(f"score {name} --seeds 5").out
    printed = re.findall(r"-?[\d.]+\.\.-?[\d.]+", table)
    assert shown == printed[1:] != []  # the first is the range of seeds
    assert re.findall(r"p[=<][\d.]+", arena.locator(".board").text_content()) == re.findall(
        r"p[=<][\d.]+", table
    )


def test_the_agent_filter_holds_for_the_means(server, page):
    wanted = {"task": "fair_hard", "agents": ["noop", "random"], "seeds": 2}
    for task in "fair_hard", "fair_easy":
        httpx.post(f"{server}/api/arena", json=wanted | {"task": task}, timeout=120).raise_for_status()
    page.goto(f"{server}/web#analytics")
    analytics = page.locator("#analytics")
    analytics.get_by_label("Task").select_option("fair_hard")
    analytics.get_by_label("Agent").select_option("random")
    expect(analytics.locator(".summary td:first-child")).to_have_text(["random"])
    page.get_by_role("link", name="Arena").click()
    with page.expect_response("**/api/summary*") as again:
        page.get_by_role("link", name="Analytics").click()
    assert "task=fair_hard" in again.value.url


@pytest.mark.parametrize("path", ["", "/fair"])
def test_the_api_page_needs_no_internet(server, page, path):
    page.route(lambda url: not url.startswith(server), lambda route: route.abort())
    page.goto(f"{server}{path}/docs")
    expect(page.locator('[data-path="/step"]')).to_be_visible()
    assert (page.locator('[data-path="/api/arena"]').count() == 1) == (path == "")
