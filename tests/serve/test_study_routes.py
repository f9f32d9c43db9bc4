"""The routes behind the Study tab: what they give, and what they refuse."""

import base64
import tempfile
import time
from pathlib import Path

import httpx
import pytest

from clearway.formats.project.reader import periods_of
from clearway.formats.project.writer import project_tables, project_text
from clearway.formats.utdf import read_utdf
from clearway.serve.study.requests import Upload
from clearway.serve.study.synchro import Model

pytestmark = pytest.mark.slow
UTDF = Path(__file__).parents[1] / "data/utdf/two-signals.csv"


def upload(*paths, **renamed):
    named = {path.name: path.read_bytes() for path in paths} | renamed
    return {
        "files": [{"name": name, "content": base64.b64encode(each).decode()} for name, each in named.items()]
    }


def read(server, body):
    return httpx.post(f"{server}/api/study/read", json=body, timeout=300)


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


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"cycle_range": [120, 60]}, "the shortest and then the longest"),
        ({"favour": "up"}, "NB"),
        ({"report": {"days_a_year": 400}}, "at most 366"),
    ],
    ids=["cycles", "direction", "days"],
)
def test_a_wrong_choice_is_refused_before_any_run(server, choices, cause):
    refused = httpx.post(f"{server}/api/study/runs", json={"project": {}, **choices})
    assert (refused.status_code, cause in refused.json()["detail"]) == (422, True), refused.text


def test_an_edit_that_utdf_lacks_is_studied_with_the_neighbours_and_the_plan_still_goes_back(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    project = project_tables([read_utdf(UTDF, "1")])
    project["junction"][0]["NB"] |= {"flashing_yellow": True, "speed": 30}
    model = Model.of(Upload(**upload(UTDF), nodes="1"), periods_of(project)[0])
    assert model.lacks == ["the NB flashing yellow arrow at node 1"]

    (wider,) = periods_of(tables := model.with_neighbours(project))
    assert {each.id: each.is_outer for each in wider.controllers} == {"1": False, "2": True}
    assert wider.nodes["1"].approaches["NB"].flashing_yellow
    assert wider.nodes["1"].approaches["WB"].neighbour == "2"
    assert (model.left_out(with_neighbours=True), model.left_out(with_neighbours=False)) == ([], ["2"])

    tables["junction"][0]["period"]["peak hour"]["offset"] = 33
    Path("plan.toml").write_text(project_text(periods_of(tables)), encoding="utf-8")
    Path("back.csv").write_bytes(model.with_plan(Path("plan.toml")))
    first, second = project_tables([read_utdf(Path("back.csv"))])["junction"]
    assert (first["NB"]["speed"], first["period"]["peak hour"]["offset"]) == (30, 33)
    assert second == project_tables([read_utdf(UTDF)])["junction"][1]
