"""The episode store loses nothing, counts nothing twice, and opens what earlier releases wrote."""

import csv
import shutil
import sqlite3
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import pytest
from openenv.core.generic_client import GenericEnvClient

import clearway
from clearway import InputError
from clearway.serve import work, writer
from clearway.serve.store import Filter, Store, StoreError, entry_of

DATA = Path(__file__).parents[1] / "data"
MAINTAIN = {"action": 0}


@pytest.fixture(scope="module")
def own_server(start_server, tmp_path_factory):
    db = tmp_path_factory.mktemp("store") / "episodes.db"
    with start_server(db) as (url, process):
        yield url, process, db


@contextmanager
def all_but_the_last_step(url, **reset):
    with httpx.Client(base_url=f"{url}/fair", timeout=60) as http:
        http.post("/reset", json={"task_id": "fair_easy", **reset}).raise_for_status()
        for _ in range(99):
            http.post("/step", json=MAINTAIN).raise_for_status()
        yield http


def play(url, **reset):
    with all_but_the_last_step(url, **reset) as http:
        assert http.post("/step", json=MAINTAIN).json()["done"]


def get(url, route, **wanted):
    return httpx.get(f"{url}/api/{route}", params=wanted).raise_for_status().json()


def post(url, route, **wanted):
    return httpx.post(f"{url}/api/{route}", json=wanted, timeout=120).raise_for_status().json()


@contextmanager
def locked(process, db):
    with closing(sqlite3.connect(db)) as other:
        other.execute("BEGIN EXCLUSIVE")
        yield "locked"


@contextmanager
def full(process, db):
    """Every write of the server's fails, as on a full disk."""
    resource = pytest.importorskip("resource", reason="needs Linux")
    if not hasattr(resource, "prlimit"):
        pytest.skip("needs Linux")
    before = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, before[1]))
    try:
        yield "disk"
    finally:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("fault", [locked, full])
def test_an_episode_is_kept_until_it_can_be_stored(own_server, fault):
    url, process, db = own_server
    with all_but_the_last_step(url, agent=fault.__name__) as http, ThreadPoolExecutor() as pool:
        with fault(process, db) as cause, httpx.Client(base_url=url) as other:
            last = pool.submit(http.post, "/step", json=MAINTAIN)
            while not last.done():
                assert other.post("/reset", timeout=1.5).status_code == 200
                time.sleep(0.05)
            assert (last.result().status_code, cause in last.result().json()["detail"]) == (503, True)
            assert (http.get("/state").json()["done"], http.get("/state").json()["stored"]) == (True, False)
        deadline = time.monotonic() + 30
        while not http.get("/state").json()["stored"]:  # with no help from the caller
            assert time.monotonic() < deadline
        assert http.post("/step", json={"action": 1}).status_code == 409
        reply = http.post("/step", json=MAINTAIN).json()
        assert http.post("/step", json=MAINTAIN).json()["episode_id"] == reply["episode_id"]
    (stored,) = get(url, "episodes", agent=fault.__name__)
    assert (reply["done"], stored["episode_id"], stored["steps"]) == (True, reply["episode_id"], 100)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot ask a process to stop")
def test_a_websocket_can_repeat_its_last_step_and_a_stop_loses_nothing(start_server, tmp_path):
    db = tmp_path / "db"
    with start_server(db) as (url, process), GenericEnvClient(base_url=f"{url}/fair").sync() as env:
        env.reset(seed=1)
        for _ in range(99):
            env.step(MAINTAIN)
        with locked(process, db), pytest.raises(RuntimeError, match="locked"):
            env.step(MAINTAIN)
        assert env.step(MAINTAIN).done
        with all_but_the_last_step(url, seed=2) as http, locked(process, db):
            assert http.post("/step", json=MAINTAIN).status_code == 503
            process.terminate(), process.wait()
    with start_server(db) as (url, _):
        assert [each["seed"] for each in get(url, "episodes")] == [2, 1]
    assert not list(tmp_path.glob("*.json"))


@pytest.fixture
def released(tmp_path):
    """A store that release 0.1.0 wrote."""
    return shutil.copy(DATA / "store-format-1/clearway.db", tmp_path / "clearway.db")


def test_no_episode_starts_while_too_many_wait(released, monkeypatch):
    monkeypatch.setattr(writer, "MAX_WAITING", 2)
    store = Store(released)
    entries = [entry_of(store.recording(1), "client", name) for name in "ab"]
    with closing(writer.Writer(store)) as waiting:
        with locked(None, released):
            receipt = waiting.submit(entries)
            with pytest.raises(StoreError, match="2 episodes are waiting"):
                for _ in range(300):
                    waiting.require_room(), time.sleep(0.1)
        assert receipt.result(30) == [7, 8]
        waiting.require_room()


def test_a_store_that_is_removed_is_made_again(released):
    with closing(Store(released)) as store:
        entry = entry_of(store.recording(1), "client", "a")
        released.unlink()
        store.add([entry])
        assert [each["episode_id"] for each in store.page(Filter())] == ["a"]


def test_each_commit_is_flushed(released):
    with closing(Store(released)) as store:
        assert store._writer.execute("PRAGMA synchronous").fetchone() == (2,)  # FULL


def test_what_cannot_be_written_is_refused_at_the_start(released, tmp_path, cli):
    read_only = tmp_path / "read-only"
    content = bytearray(released.read_bytes())
    content[18] = 3  # SQLite only reads a file with this write version. Permissions would not stop root
    read_only.write_bytes(content)
    with locked(None, released):
        for path, cause in (
            (read_only, "readonly"),
            (released, "locked"),
            (tmp_path / "no/db", "unable to open"),
        ):
            result = cli("serve --port 0 --db", path)
            assert (result.status, result.err.count("\n"), cause in result.err) == (2, 1, True)


def test_a_client_is_not_averaged_with_the_agent_it_is_named_after(own_server):
    url, *_ = own_server
    post(url, "arena", task="fair_easy", agents=["rule-based"], seeds=3)
    post(url, "play", task="fair_easy", seed=1, actions=[1] * 100)
    for label in "rule-based", "you":
        play(url, agent=label, seed=900_000)
    groups = {each["agent"]: each for each in get(url, "summary", task="fair_easy")}
    names = "rule-based", "rule-based (client)", "you", "you (client)"
    assert [groups[name]["episodes"] for name in names] == [3, 1, 1, 1]
    expected = clearway.score("fair_easy", "rule-based", 3).rows[0]["return"]
    assert groups["rule-based"]["means"]["return"] == pytest.approx(expected)
    assert {each["source"] for each in get(url, "episodes", agent="rule-based")} == {"arena"}
    (episode,) = get(url, "episodes", agent="rule-based", source="client")
    assert episode["agent"] == get(url, f"episodes/{episode['id']}")["agent"] == "rule-based (client)"


def test_a_repeated_run_or_last_move_is_stored_once(own_server):
    url, *_ = own_server
    first = post(url, "arena", task="fair_medium", agents=["random"], seeds=2)
    second = post(url, "arena", task="fair_medium", agents=["random"], seeds=3)
    assert second["episodes"]["random"][:2] == first["episodes"]["random"]
    post(url, "play", task="fair_medium", seed=900_000, agent="random")
    for last in 0, 0, 1:
        post(url, "play", task="fair_medium", seed=5, actions=[0] * 99 + [last])
    listed = [(each["agent"], each["source"]) for each in get(url, "episodes", task="fair_medium")]
    assert listed == [("you", "play")] * 2 + [("random", "play")] + [("random", "arena")] * 3
    (group,) = get(url, "summary", task="fair_medium", agent="random")
    assert group["episodes"] == 3


def test_the_arenas_means_are_the_boards_though_an_episode_was_first_watched(own_server):
    url, *_ = own_server
    post(url, "play", task="fair_hard", seed=900_001, agent="random")
    (row,) = post(url, "arena", task="fair_hard", agents=["random"], seeds=3)["rows"]
    (group,) = get(url, "summary", task="fair_hard", source="arena")
    assert (group["episodes"], group["means"]["return"]) == (3, pytest.approx(row["return"]))


def test_no_exported_column_has_both_steps_and_seconds(own_server):
    url, *_ = own_server
    for task, more in ("emergency_priority", {}), ("street", {"max_steps": 200}):
        post(url, "arena", task=task, agents=["random"], seeds=1, **more)
    street, control = (each["outcome"]["emergency_delay"] for each in get(url, "episodes", limit=2))
    exported = list(csv.DictReader(httpx.get(f"{url}/api/episodes.csv").text.splitlines()))[:2]
    assert [(row["emergency_delay"], row["street_emergency_delay"]) for row in exported] == [
        ("", str(street)),
        (str(control), ""),
    ]


def test_a_clients_repeats_count_once_in_the_means(own_server):
    url, *_ = own_server
    for seed, name in (900_000, "a"), (900_000, "a"), (900_000, "b"), (900_001, "c"):
        play(url, agent="again", seed=seed, episode_id=name)
    assert [each["episode_id"] for each in get(url, "episodes", agent="again")] == ["c", "b", "a"]
    (group,) = get(url, "summary", agent="again")
    expected = clearway.score("fair_easy", "noop", 2).rows[0]["return"]
    assert (group["episodes"], group["means"]["return"]) == (2, pytest.approx(expected))


def test_a_released_store_opens_whole(start_server, released):
    exported = list(csv.DictReader((DATA / "store-format-1/episodes.csv").read_text().splitlines()))
    with start_server(released) as (url, _):
        download = httpx.get(f"{url}/api/episodes.csv").text
        assert (download[0], list(csv.DictReader(download[1:].splitlines()))) == ("\ufeff", exported)
        for row in exported:
            frames = httpx.get(f"{url}/api/episodes/{row['id']}/frames", timeout=120).json()
            assert len(frames) == int(row["steps"]) + 1
        board = post(url, "arena", task="basic_flow", agents=["rule-based"], seeds=3)
        assert board["episodes"] == {"rule-based": [3, 4, 7]}


def test_a_store_of_format_1_opens(tmp_path):
    with sqlite3.connect(tmp_path / "db") as database:
        database.executescript((DATA / "store-format-1.sql").read_text())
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


def test_a_street_of_an_earlier_revision_is_kept_apart_and_not_replayed(tmp_path):
    _, today = work.watch(
        "street", {"scenario": "easy", "max_steps": 5}, "actuated", 1, work.Wanted(range(1))
    )
    entry = entry_of(today, "play")
    earlier = entry._replace(recording=today.model_dump_json(exclude={"revision"}))
    with closing(Store(tmp_path / "episodes.db")) as store:
        assert store.add([earlier, entry, entry]) == [1, 2, 2]  # though their actions are the same
        groups = {group["scenario"]: group["episodes"] for group in store.summary(Filter())}
        assert groups == {"easy 0, 5 steps": 1, "easy 0, 5 steps, revision 1": 1}
        assert work.replay(store.recording(2), work.Wanted(range(1)))
        with pytest.raises(InputError, match=r"revision 1, which .* cannot play again"):
            work.replay(store.recording(1), work.Wanted(range(1)))


def test_a_recording_that_names_no_revision_is_of_the_first(tmp_path):
    _, recording = work.watch("fair_easy", {}, "noop", 1, work.Wanted(range(1)))
    entry = entry_of(recording, "play")
    unnamed = entry._replace(recording=recording.model_dump_json(exclude={"revision"}))
    with closing(Store(tmp_path / "episodes.db")) as store:
        assert store.add([unnamed, entry]) == [1, 1]
