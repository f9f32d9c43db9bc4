"""The Study tab, as an engineer uses it, and what its routes refuse."""

import base64
import tempfile
import time
import tomllib
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

STREET_NAME = "Elm <b>& Co</b>"
UTDF = Path(__file__).parents[1] / "data/utdf/two-signals.csv"
expect.set_options(timeout=90_000)


def upload(*paths, **renamed):
    named = {path.name: path.read_bytes() for path in paths} | renamed
    return {
        "files": [{"name": name, "content": base64.b64encode(each).decode()} for name, each in named.items()]
    }


def read(server, body):
    return httpx.post(f"{server}/api/study/read", json=body, timeout=300)


def edit(study, label, value):
    field = study.get_by_label(label, exact=True)
    with study.page.expect_response("**/api/study/check"):
        field.fill(value)
        field.press("Tab")


def downloaded(study, name):
    with study.page.expect_download() as download:
        study.get_by_role("link", name=name, exact=True).click()
    return Path(download.value.path()).read_text()


def test_from_a_count_file_to_a_plan(server, browser_page, examples):
    page, study = browser_page, browser_page.locator("#study")
    page.set_viewport_size({"width": 1024, "height": 700})
    page.goto(f"{server}/web#study")
    expect(study).to_be_visible()  # a user cannot choose a file before this, but Playwright can
    study.get_by_label("Files").set_input_files(examples / "main-and-first.csv")
    expect(study.locator(".cycle")).to_have_text("Timing, with a cycle of 90 s")
    expect(study.locator(".sketch .arrow")).to_have_count(16)

    edit(study, "Northbound lanes", "R T")
    expect(study.locator(".fault")).to_contain_text("At Main & First, Northbound: the lanes 'R T' cross")
    expect(study.get_by_role("button", name="Run the study")).to_be_disabled()
    edit(study, "Northbound lanes", "L(40) T T R(30)")
    edit(study, "Northbound street", STREET_NAME)
    edit(study, "Phases in use", "2 4 5 6 8")
    edit(study, "Northbound left protected phase", "5")
    edit(study, "Phase 2 split", "60")
    with page.expect_response("**/api/study/check"):
        study.get_by_label("This is the timing on the street").check()
    expect(study.locator(".cycle")).to_have_text("Timing, with a cycle of 105 s")

    page.reload()
    expect(study.get_by_label("Northbound lanes")).to_have_value("L(40) T T R(30)")
    study.get_by_label("Search").select_option("quick")
    study.get_by_role("button", name="Run the study").click()
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        study.get_by_role("button", name="Cancel").click()
    study.get_by_role("button", name="Run the study").click()
    expect(study.locator(".progress")).to_contain_text("SUMO", timeout=600_000)
    expect(study.locator(".caption")).to_have_text(
        ["Before: existing, PM", "After: optimised, PM"], timeout=600_000
    )

    assert "Elm &lt;b&gt;&amp; Co&lt;/b&gt;" in downloaded(study, "The report")
    (before,), (after,) = (
        tomllib.loads(downloaded(study, name))["junction"]
        for name in ("The project file", "The plan, as a project")
    )
    assert (before["NB"]["street"], before["NB"]["protected"]["L"]) == (STREET_NAME, 5)
    assert before["period"]["PM"]["split"] == [60, 45, 15, 45, 45] != after["period"]["PM"]["split"]
    page.set_viewport_size({"width": 390, "height": 844})
    page.reload()
    expect(study.locator(".picture canvas")).to_have_count(2)
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_project_is_read_with_the_counts_that_come_with_it_and_no_others(server, examples):
    files = sorted((examples / "corridor").iterdir())
    found = read(server, upload(*files)).json()
    assert found["cycles"]["AM"]["First"] == 110
    assert list(found["sketches"]) == [each["name"] for each in found["project"]["junction"]]

    on_the_server = str(examples / "corridor/first.csv")
    text = (examples / "corridor/elm.toml").read_text().replace("first.csv", on_the_server)
    refused = read(server, upload(**{"elm.toml": text.encode()}))
    assert "'elm.toml', line 9: it needs the count file 'first.csv'" in refused.json()["detail"]
    found["project"]["junction"][0]["counts"] = on_the_server
    checked = httpx.post(f"{server}/api/study/check", json={"project": found["project"]}, timeout=300).json()
    assert "it needs the count file" in checked["fault"]["cause"]


def test_a_files_name_is_no_path(server, examples, tmp_path):
    counts = (examples / "main-and-first.csv").read_bytes()
    assert read(server, upload(**{str(tmp_path / "counts.csv"): counts})).status_code == 200
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("files", "status", "cause"),
    [
        ({"big.csv": bytes(11 * 10**6)}, 422, "10 MB"),
        ({"photo.xlsx": b"\x89PNG"}, 422, "photo.xlsx is not a readable workbook"),
        ({"empty.csv": b""}, 422, "empty.csv has no header"),
        ({"..": b"1"}, 422, "rename it"),
        ({"a.csv": b"1", "b.csv": b"2"}, 422, "one count or UTDF file"),
    ],
    ids=["large", "damaged", "empty", "nameless", "two"],
)
def test_a_bad_upload_gets_its_cause(server, files, status, cause):
    refused = read(server, upload(**files))
    assert (refused.status_code, cause in refused.json()["detail"]) == (status, True), refused.text
    assert tempfile.gettempdir() not in refused.text


def test_a_synchro_model_gets_its_plan_back_and_only_its_sender_sees_that(server):
    sent, folders = upload(UTDF), set(Path(tempfile.gettempdir()).glob("clearway-study-*"))
    order = {"project": read(server, sent).json()["project"], "upload": sent, "effort": 0.1}
    run = httpx.post(f"{server}/api/study/runs", json=order).json()
    address = f"{server}/api/study/runs/{run['id']}"
    with httpx.Client(headers={"X-Run-Token": run["token"]}) as sender:
        while (state := sender.get(address).json())["state"] == "running":
            time.sleep(0.5)
        assert state == {"state": "done"}
        assert b"[Timeplans]" in base64.b64decode(
            sender.get(f"{address}/result").json()["files"]["timing.csv"]
        )
        assert httpx.get(f"{address}/result").status_code == httpx.delete(address).status_code == 404
        assert set(Path(tempfile.gettempdir()).glob("clearway-study-*")) == folders
        sender.delete(address).raise_for_status()
        assert sender.get(f"{address}/result").status_code == 404
