"""Play, Arena and Analytics lose nothing, and show what their forms say."""

import re

import httpx
import pytest
from playwright.sync_api import expect

expect.set_options(timeout=90_000)  # a worker may have to compile
PHONE = {"width": 390, "height": 664}


def open_tab(page, url, name):
    page.goto(f"{url}/web#{name}")
    expect(page.locator(f"#{name}")).to_be_visible()
    return page.locator(f"#{name}")


def run_quickly(arena, task="fair_easy"):
    arena.get_by_label("Task").select_option(task)
    arena.get_by_label("Seeds", exact=True).fill("2")
    arena.get_by_role("button", name="Run").click()
    expect(arena.locator(".board h2")).to_contain_text(task)


def start_a_long_run(arena):
    arena.get_by_label("Task").select_option("flight4d_dense")
    arena.get_by_label("Seeds", exact=True).fill("200")
    arena.get_by_label("planner").check()
    arena.get_by_role("button", name="Run").click()
    expect(arena.locator(".progress")).to_contain_text("playing")


def test_the_keys_play_after_any_field_has_been_used(server, browser_page):
    page, play = browser_page, open_tab(browser_page, server, "play")
    play.get_by_label("Task").focus()
    play.get_by_label("Task").select_option("fair_easy")
    expect(play.locator(".caption")).to_contain_text("fair_easy")

    def press_and_expect(key, step):
        page.keyboard.press(key)
        expect(play.locator("output")).to_have_text(f"step {step} of 100")

    press_and_expect("0", 1)
    press_and_expect("ArrowLeft", 0)
    play.get_by_role("slider").fill("1")
    press_and_expect("0", 2)
    play.get_by_label("Speed").focus()
    play.get_by_label("Speed").select_option("15")
    press_and_expect("0", 3)
    play.get_by_label("Seed").fill("8")
    page.keyboard.press("Enter")
    expect(play.locator(".caption")).to_contain_text("fair_easy, seed 8")
    press_and_expect("0", 1)
    expect(play.get_by_label("Seed")).to_have_value("8")


def test_leaving_play_while_an_agent_loads_comes_back_to_that_agent(server, browser_page):
    page, play = browser_page, open_tab(browser_page, server, "play")
    play.get_by_role("button", name="Wait").click()
    expect(play.locator("output")).to_have_text("step 1 of 50")
    held = []
    page.route("**/api/play", lambda route: held.append(route), times=1)
    play.get_by_label("Driver").select_option("rule-based")
    with page.expect_request("**/api/play"):
        play.get_by_role("button", name="Start").click()
    page.get_by_role("link", name="Arena").click()
    page.get_by_role("link", name="Play").click()
    expect(play.locator(".stage")).to_contain_text("Loading flight4d")
    held[0].continue_()
    expect(play.locator(".caption")).to_have_text("flight4d, seed 42, driven by rule-based")
    expect(play.locator(".shelf button")).to_have_text("Resume flight4d, seed 42, after move 1")


def test_a_junction_is_shown_large_with_the_traffic_that_waits(server, browser_page):
    page, play = browser_page, open_tab(browser_page, server, "play")
    play.get_by_label("Task").select_option("street")
    play.locator("[name=scenario]").select_option("arterial")
    expect(play.locator(".caption")).to_contain_text("arterial")
    hold = play.get_by_role("button", name="Hold every light")
    hold.evaluate("(button) => { for (let k = 0; k < 12; k++) button.click(); }")
    expect(play.locator("output")).to_have_text("step 12 of 720")
    expect(play.locator(".choices")).to_contain_text(re.compile(r"[1-9]\d* waiting"))
    first = play.locator(".close-up").screenshot()
    with page.expect_response(lambda reply: '"close_up":1' in (reply.request.post_data or "")):
        page.keyboard.press("d")
    hold.click()
    expect(play.locator("output")).to_have_text("step 13 of 720")
    assert play.locator(".close-up").screenshot() != first

    play.get_by_label("Driver").select_option("actuated")
    play.get_by_role("button", name="Start").click()
    play.get_by_role("button", name="Pause").click(timeout=90_000)
    expect(play.locator(".close-up")).to_have_count(0)
    play.locator(".picture canvas").click()
    play.locator(".close-up").click()
    expect(play.locator(".close-up")).to_have_count(0)


@pytest.mark.slow
def test_a_close_up_counts_the_cars_that_it_draws_as_stopped(server):
    game = {"task": "street", "scenario": "rush-hour", "seed": 1, "actions": [[0] * 12] * 12, "close_up": 5}
    (frame,) = httpx.post(f"{server}/api/play", json=game, timeout=120).json()
    shapes = frame["close_up"]["shapes"]
    texts = [shape[3] for shape in shapes if shape[0] == "text"]
    waiting = sum(int(text.split()[0]) for text in texts if text.endswith("waiting"))
    stopped = [shape[1] for shape in shapes if shape[2] == frame["key"]["stopped"][0][2]]
    assert waiting == len(stopped) > 0
    assert min(abs(complex(x2 - x1, y2 - y1)) for x1, y1, x2, y2 in stopped) > 12  # pixels
    assert {frame["panels"][5]["name"], "northbound", "westbound"} <= set(texts)
    on_buttons = [int(each["note"].split()[0]) for each in frame["panels"][5]["choices"]]
    assert max(on_buttons) <= waiting <= sum(on_buttons)
    for change, cause in (
        ({"close_up": 12}, "11"),
        ({"task": "flight4d", "scenario": None, "actions": []}, "street"),
    ):
        refused = httpx.post(f"{server}/api/play", json=game | change, timeout=120)
        assert (refused.status_code, cause in refused.json()["detail"]) == (422, True)


def test_a_refused_run_leaves_the_board_and_a_reload_the_form(server, browser):
    page = browser.new_page()
    arena = open_tab(page, server, "arena")
    run_quickly(arena)
    arena.get_by_label("First seed").fill(str(2**63))
    arena.get_by_role("button", name="Run").click()
    expect(page.locator("#problem")).to_be_visible()
    arena.get_by_label("noop").uncheck()
    arena.get_by_label("Seeds", exact=True).fill("17")
    page.reload()
    expect(arena.locator(".board h2")).to_have_text("fair_easy, 2 seeds from 900000")
    expect(arena.get_by_label("Seeds", exact=True)).to_have_value("17")
    expect(arena.get_by_label("noop")).not_to_be_checked()
    expect(arena.get_by_label("random")).to_be_checked()


def test_a_duplicated_tab_leaves_the_run_to_the_first(server, browser_page):
    page, arena = browser_page, open_tab(browser_page, server, "arena")
    start_a_long_run(arena)
    with page.expect_popup() as opened:  # which copies the tab's storage, as duplicating it does
        page.evaluate("window.open(location.href)")
    copy = opened.value
    expect(copy.locator("#arena").get_by_label("Task")).to_have_value("flight4d_dense")
    expect(copy.locator("#arena .progress")).to_be_hidden()
    copy.locator("#arena").get_by_role("button", name="Run").click()
    expect(copy.locator("#problem")).to_be_visible()
    with page.expect_response("**/api/arena/runs/*") as followed:
        copy.close()
    assert followed.value.json()["state"] == "running"
    arena.get_by_role("button", name="Cancel").click()
    expect(arena.locator(".progress")).to_be_hidden()


def test_a_run_that_is_lost_in_a_restart_says_so(start_server, browser, tmp_path):
    page = browser.new_page()
    with start_server(tmp_path / "episodes.db") as first:
        arena = open_tab(page, first.url, "arena")
        run_quickly(arena)
        start_a_long_run(arena)
    with start_server(tmp_path / "episodes.db", "--port", first.url.rpartition(":")[2]):
        expect(arena.locator(".progress")).to_contain_text("The run has no result")
        page.reload()
        expect(arena.locator(".progress")).to_contain_text("The run has no result")
        expect(arena.locator(".board h2")).to_contain_text("fair_easy")
    page.close()


def test_on_a_phone_a_replay_plays_on_the_screen(server, browser_page):
    page = browser_page
    page.set_viewport_size(PHONE)
    arena = open_tab(page, server, "arena")
    run_quickly(arena, "flight4d")
    arena.get_by_role("button", name="Replay side by side").click()
    for agent in 0, 1:
        expect(arena.locator(".picture canvas").nth(agent)).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

    analytics = open_tab(page, server, "analytics")
    analytics.get_by_role("button", name="Replay").last.click()
    expect(analytics.locator(".picture canvas")).to_be_in_viewport(ratio=1)

    play = open_tab(page, server, "play")
    play.get_by_label("Driver").select_option("rule-based")
    play.get_by_role("button", name="Start").click()
    expect(play.locator(".caption")).to_contain_text("rule-based")
    expect(play.locator(".picture canvas")).to_be_in_viewport(ratio=1)
