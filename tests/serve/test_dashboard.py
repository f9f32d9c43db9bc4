import csv
import re
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from pathlib import Path

import gymnasium as gym
import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

import clearway
from clearway.client import SectorAction, SectorClient, StreetAction, StreetClient
from clearway.sector import ProbingController

LABEL = '=1+1<img src="x" onerror="document.title=1">'
expect.set_options(timeout=90_000)  # a worker may have to compile


@pytest.fixture
def page(server, browser_page):
    requests = []
    browser_page.on("request", lambda request: requests.append(request.url))
    yield browser_page
    assert all(url.startswith(server) for url in requests)


def figure(section, name):
    """The value in a row of the score or of the reward."""
    return section.locator(".readout tr", has_text=re.compile(f"^{name}")).locator("td").last


def test_drive_go_back_and_watch(server, page):
    page.goto(f"{server}/web")
    play = page.locator("#play")
    play.get_by_role("button", name="Climb 1 level").click()
    expect(figure(play, "clearances")).to_have_text("1")
    expect(figure(play, "action")).to_have_text("-0.150")
    play.get_by_role("button", name="Back", exact=True).click()
    play.get_by_role("button", name="Wait").click()
    expect(play.locator("output")).to_have_text("step 1 of 50")
    expect(figure(play, "clearances")).to_have_text("0")

    play.get_by_label("Task").select_option("fair_easy")
    play.get_by_label("Driver").select_option("rule-based")
    play.get_by_role("button", name="Start").click()
    play.get_by_role("button", name="Pause").click(timeout=90_000)
    before = play.locator(".picture canvas").screenshot()
    play.get_by_role("slider").fill("99")
    play.get_by_role("button", name="Step").click()
    expected = clearway.score("fair_easy", "rule-based", 1, 42).rows[0]["return"]
    expect(figure(play, "return")).to_have_text(f"{expected:.1f}")
    assert play.locator(".picture canvas").screenshot() != before


def test_arena(server, page):
    page.goto(f"{server}/web#arena")
    arena = page.locator("#arena")
    arena.get_by_role("button", name="Run").click()
    expect(arena.locator("tr td:nth-child(2)")).to_have_text(["rule-based", "random", "noop"])
    arena.get_by_text("What the columns mean").click()
    for heading in arena.locator("th").all_text_contents()[2:]:
        expect(arena.locator("details")).to_contain_text(f"{heading}: ")
    arena.get_by_role("button", name="Replay side by side").click()
    expect(arena.locator(".picture canvas")).to_have_count(3)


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
    expect(analytics.locator(".picture canvas")).to_be_visible()
    with page.expect_download() as download:
        analytics.get_by_role("link", name="Export CSV").click()
    (row,) = csv.DictReader(Path(download.value.path()).read_text("utf-8-sig").splitlines())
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
    click_at_once(play, "Keep the green", 5)
    expect(counter).to_have_text("step 5 of 100")
    play.get_by_role("button", name="Play", exact=True).click()
    play.get_by_role("button", name="Switch the green").click()  # which has to wait for the replay to end
    expect(counter).to_have_text("step 6 of 100")
    score = play.locator(".score").text_content()

    play.get_by_role("slider").fill("2")
    expect(play.locator(".pad h2")).to_have_text("An action here sets aside your 4 later moves")
    play.get_by_role("button", name="Switch the green").click()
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
    click_at_once(play, "Switch the green", 3)
    expect(play.locator("output")).to_have_text("step 3 of 100")
    score = play.locator(".score").text_content()
    page.reload()
    expect(play.locator("output")).to_have_text("step 3 of 100")
    page.goto(f"{server}/docs")
    page.go_back()
    expect(play.locator(".score")).to_have_text(score)
    expect(play.get_by_label("Task")).to_have_value("fair_easy")
    play.get_by_role("button", name="Switch the green").click()
    expect(play.locator("output")).to_have_text("step 4 of 100")


def test_clicks_do_not_wait_for_agents_in_other_tabs(server, page):
    play = start_by_hand(page, server)
    slow = {"task": "dynamic_scenarios", "seed": 1, "agent": "planner"}
    with ThreadPoolExecutor(15) as pool:
        others = [pool.submit(httpx.post, f"{server}/api/play", json=slow, timeout=300) for _ in range(15)]
        wait(others, return_when=FIRST_COMPLETED)
        click_at_once(play, "Keep the green", 8)
        expect(play.locator("output")).to_have_text("step 8 of 100")
        assert not all(each.done() for each in others)
    assert [each.result().status_code for each in others] == [200] * 15


def test_the_largest_seeds_are_exact(server, page):
    seeds = [str(2**63 - 2), str(2**63 - 1)]
    start_by_hand(page, server, "fair_medium", seeds[0])
    with page.expect_request("**/api/play") as sent:
        page.get_by_role("button", name="Switch the green").click()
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


@pytest.mark.parametrize("size", [(390, 844), (1024, 700)])
@pytest.mark.parametrize("task", ["flight4d", "flight4d_dense", "emergency_priority", "street", "sector"])
def test_a_game_fits_the_screen(server, page, task, size):
    page.set_viewport_size({"width": size[0], "height": size[1]})
    page.goto(f"{server}/web")
    play = page.locator("#play")
    play.get_by_label("Task").select_option(task)  # with no Start: the picture follows the form
    expect(play.locator(".caption")).to_contain_text(f"{task},")
    expect(play.locator(".aim")).to_contain_text(
        clearway.TASKS[task].guide(clearway.TASKS[task].defaults).aim()
    )
    assert page.evaluate("document.documentElement.scrollWidth") == size[0]
    if size == (1024, 700):
        expect(play.locator(".choices button").last).to_be_in_viewport(ratio=1)
        expect(play.locator(".picture canvas").first).to_be_in_viewport(ratio=1)


def test_a_flight_is_played_by_keys_and_says_why(server, page):
    play = start_by_hand(page, server, "flight4d", "900000")
    page.keyboard.press("d")
    page.keyboard.press("3")  # climb 2, then return
    expect(play.locator("output")).to_have_text("step 1 of 50")
    expect(play.locator(".pad")).to_contain_text("Aircraft 1.")
    expect(play.get_by_role("button", name="Climb 1 level")).to_contain_text("Busy; free again in 4 steps")
    while not play.locator(".ending").text_content():
        step = int(play.locator("output").text_content().split()[1])
        page.keyboard.press("0")
        expect(play.locator("output")).to_have_text(f"step {step + 1} of 50")
    expect(play.locator(".ending")).to_have_text(re.compile(r"Failed: aircraft \d and \d.* collided in step"))
    assert "fl_inc" not in play.get_by_label("Driver").text_content()


@pytest.mark.slow
def test_a_spent_budget_is_named_as_the_cause(server):
    """A level change at every step, on the first seed where that ends in no collision."""
    for seed in range(50):
        game = {"task": "flight4d", "seed": seed, "actions": []}
        (frame,) = httpx.post(f"{server}/api/play", json=game, timeout=120).json()
        while not frame["ending"]:
            level_changes = [each for each in frame["legal"] if each and (each - 1) % 7 < 2]
            game["actions"].append(
                level_changes[frame["step"] * 3 % len(level_changes)] if level_changes else 0
            )
            (frame,) = httpx.post(f"{server}/api/play", json=game).json()
        if frame["score"]["clearances"] == 40:
            break
    assert frame["ending"].startswith("Failed: all 40 clearances were spent by step 4")


def test_an_action_on_yellow_is_refused_in_words(server, page):
    play = start_by_hand(page, server, "basic_flow")
    play.get_by_role("button", name="East-west green").click()
    expect(play.locator(".pad")).to_contain_text("North-south yellow. East-west green follows.")
    expect(play.get_by_role("button", name="All red")).to_be_disabled()
    expect(play.get_by_role("button", name="All red")).to_contain_text("Not during a yellow")


def test_a_street_is_played_by_hand_and_watched_to_its_end(server, page):
    page.goto(f"{server}/web")
    play = page.locator("#play")
    play.get_by_label("Task").select_option("street")
    expect(play.locator(".choices")).to_contain_text("The minimum green is not over")
    click_at_once(play, "Hold every light", 3)
    expect(play.locator("output")).to_have_text("step 3 of 720")
    play.locator(".choices button").last.click()
    expect(play.locator(".pad")).to_contain_text("Changing to")
    play.get_by_label("Driver").select_option("actuated")
    play.get_by_role("button", name="Start").click()
    play.get_by_role("button", name="Pause").click(timeout=90_000)
    play.get_by_role("slider").fill("720")
    expected = clearway.score("street", "actuated", 1, 42, scenario="easy").rows[0]["delay"]
    expect(play.locator(".ending")).to_have_text("All 720 steps were played.")
    assert float(play.locator(".score td").nth(1).text_content()) == pytest.approx(expected, abs=0.05)


def test_a_long_run_shows_progress_lasts_through_a_reload_and_can_be_cancelled(server, page):
    page.goto(f"{server}/web#arena")
    arena = page.locator("#arena")
    arena.get_by_label("Task").select_option("fair_easy")
    arena.get_by_role("button", name="Run").click()
    expect(arena.locator(".board td.text").last).to_be_visible()
    assert arena.locator(".board td.text").last.bounding_box()["height"] < 60  # and not a letter to a line

    arena.get_by_label("Task").select_option("flight4d_dense")
    arena.get_by_label("Seeds", exact=True).fill("200")
    arena.get_by_label("planner").check()
    arena.get_by_role("button", name="Run").click()
    expect(arena.locator(".progress")).to_contain_text("playing")
    expect(arena.locator(".board h2")).to_contain_text("fair_easy")
    page.reload()
    expect(arena.locator(".progress")).to_contain_text("playing")
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        arena.get_by_role("button", name="Cancel").click()
    expect(arena.locator(".progress")).to_be_hidden()
    expect(arena.locator(".board h2")).to_contain_text("fair_easy")

    arena.get_by_label("Task").select_option("street")
    arena.get_by_label("Seeds", exact=True).fill("2")
    arena.get_by_role("button", name="Run").click()
    expect(arena.locator(".progress")).to_be_visible()
    page.reload()
    expect(arena.locator(".board h2")).to_have_text("street, easy 0, 2 seeds from 900000")


def test_analytics_shows_all_tasks_and_a_replay_can_be_closed(server, page):
    for task in "fair_hard", "basic_flow":
        wanted = {"task": task, "agents": ["noop"], "seeds": 1}
        httpx.post(f"{server}/api/arena", json=wanted, timeout=120).raise_for_status()
    page.set_viewport_size({"width": 390, "height": 844})
    page.goto(f"{server}/web#analytics")
    analytics = page.locator("#analytics")
    expect(analytics.locator(".summary h3")).to_have_count(1)
    analytics.get_by_label("Task").select_option(label="all tasks")
    expect(analytics.locator(".summary")).to_contain_text(re.compile("basic_flow.*fair_hard"))
    analytics.get_by_role("button", name="Replay").first.click()
    expect(analytics.locator(".picture canvas")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    analytics.get_by_role("button", name="Close").click()
    expect(analytics.locator(".picture canvas")).to_have_count(0)


def test_a_stopped_server_is_named_and_the_game_goes_on_once_it_is_back(start_server, browser, tmp_path):
    page = browser.new_page()
    with start_server(tmp_path / "episodes.db") as first:
        play = start_by_hand(page, first.url)
        play.get_by_role("button", name="Keep the green").click()
        expect(play.locator("output")).to_have_text("step 1 of 100")
    play.get_by_role("button", name="Keep the green").click()
    expect(page.locator("#problem")).to_contain_text("The server is not answering")
    with start_server(tmp_path / "episodes.db", "--port", first.url.rpartition(":")[2]):
        expect(page.locator("#problem")).to_be_hidden()
        play.get_by_role("button", name="Keep the green").click()
        expect(play.locator("output")).to_have_text("step 2 of 100")


def test_a_street_over_openenv_is_the_local_one(server):
    local = gym.make("clearway/Street-v1", scenario="town", network_seed=3, max_steps=20)
    expected, _ = local.reset(seed=5)
    with StreetClient(base_url=server).sync() as env:
        result = env.reset(scenario="town", network_seed=3, max_steps=20, seed=5)
        while not result.done:
            assert np.array_equal(result.observation.vector, expected)
            action = np.cumsum(result.observation.action_mask, axis=1).argmax(axis=1).tolist()
            result, (expected, *_, info) = env.step(StreetAction(action=action)), local.step(action)
        assert (env.state().score["delay"], env.state().stored) == (info["delay"], True)
    refused = httpx.post(f"{server}/street/reset", json={"sumo": "city.sumocfg"})
    assert (refused.status_code, "sumo is not a field" in refused.json()["detail"]) == (422, True)


def test_a_sector_over_openenv_is_the_local_one_and_is_stored(server):
    local, rule = gym.make("clearway/Sector-v0", scenario="one-level", max_steps=20), ProbingController()
    expected, _ = local.reset(seed=5)
    with SectorClient(base_url=server).sync() as env:
        result = env.reset(scenario="one-level", max_steps=20, seed=5)
        with pytest.raises(RuntimeError, match="a clearance for each of the 45 rows, not 1"):
            env.step(SectorAction(action=[0]))
        while not result.done:
            assert np.array_equal(result.observation.vector, expected)
            action = rule.predict(expected)[0].tolist()
            result, (expected, *_, info) = env.step(SectorAction(action=action)), local.step(action)
        state = env.state()
    assert state.score["clearances_per_flight"] == info["clearances"] / info["flights"] > 0
    assert (state.stored, state.clearances_by_number[1]) == (True, "proceed direct to exit")
    (group,) = httpx.get(f"{server}/api/summary?task=sector&source=client").json()
    assert group["scenario"] == "one-level, 20 steps"
    refused = httpx.post(f"{server}/sector/reset", json={"tracks": "day.csv"})
    assert (refused.status_code, "tracks is not a field" in refused.json()["detail"]) == (422, True)


def test_a_sector_is_played_by_hand_and_mvp_is_watched_and_ranked(server, page):
    page.goto(f"{server}/web")
    play = page.locator("#play")
    play.get_by_label("Task").select_option("sector")
    play.get_by_role("button", name="Turn right 10 degrees").click()
    expect(play.locator("output")).to_have_text("step 1 of 360")
    expect(play.locator(".pad")).to_contain_text("10 degrees to the left")
    play.get_by_label("Driver").select_option("mvp")
    play.get_by_role("button", name="Start").click()
    play.get_by_role("button", name="Pause").click(timeout=90_000)
    play.get_by_role("slider").fill("360")
    expect(play.locator(".ending")).to_have_text("All 360 steps were played.")
    page.get_by_role("link", name="Arena").click()
    arena = page.locator("#arena")
    arena.get_by_label("Task").select_option("sector")
    arena.get_by_label("Seeds", exact=True).fill("2")
    arena.get_by_label("mvp").check()
    arena.get_by_role("button", name="Run").click()
    expect(arena.locator(".board")).to_contain_text("mvp", timeout=90_000)


@pytest.mark.parametrize("path", ["", "/fair"])
def test_the_api_page_needs_no_internet(server, page, path):
    page.route(lambda url: not url.startswith(server), lambda route: route.abort())
    page.goto(f"{server}{path}/docs")
    expect(page.locator('[data-path="/step"]')).to_be_visible()
    assert (page.locator('[data-path="/api/arena"]').count() == 1) == (path == "")
