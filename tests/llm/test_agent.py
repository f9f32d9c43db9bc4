import json
import re
import threading

import httpx
import pytest

import clearway
from clearway.llm.answer import parse_action

# On these, the rule plays eight steps with no crash, and each step is one request.
ONE_AGENT = sorted(clearway.TASKS.keys() - {"street", "sector", "flight4d_busy", "flight4d_dense"})


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        ('East is long.\n{"light_phase": 1}\n', 1),
        ('So:\n```json\n{"light_phase": 2}\n```', 2),
        ('```\n{\n  "light_phase": 0\n}\n```\n', 0),
        ('`{"light_phase": 1, "why": "cars"}`\r\n', 1),
        *(
            (reply, None)
            for reply in ("", "1", "[0] [1] [2]", '[["light_phase", 1]]', '{"light_phase": 1', '{"phase": 1}')
        ),
        *((f'{{"light_phase": {value}}}', None) for value in ("true", '"1"', "1.0", '0, "light_phase": 1')),
        ('Final answer: {"light_phase": 0}', 0),
        ('**{"light_phase": 1}**\nThat clears the queue.', 1),
        ('So:\n  {\n    "why": "a } and a {",\n    "light_phase": 2\n  }', 2),
        ('Not {"light_phase": 2} but {"light_phase": 1}, given {"cars": 3}', 1),
        ('The form is {"light_phase": N}, so {"light_phase": 1}', 1),
        ('{"light_phase": 1, "rejected": {"light_phase": 2}}', 1),
        ('{"light_phase": 1} or rather {"light_phase": "EW"}', None),
        ('<think>{"light_phase": 2}?</think>{"light_phase": 1}', 1),
        ('{"light_phase": 2}?</think>{"light_phase": 1}', 1),
        ('{"light_phase": 1}<thinking>{"light_phase": 2}</thinking>', 1),
        ('<think>{"light_phase": 2}</think>I pick 1', None),
        ('{"light_phase": 2}</think>', None),
        ('<think>Perhaps {"light_phase": 2}', None),
        ('[THINK]{"light_phase": 2}[/THINK]', None),
        pytest.param('{"a": ' * 2000, None, id="deep"),
    ],
)
def test_the_answer_is_the_last_json_outside_the_thinking(reply, action):
    assert parse_action(reply, "light_phase") == action


@pytest.mark.parametrize("name", ONE_AGENT)
def test_a_parrot_scores_as_the_rules_do_and_is_shown_to_be_one(endpoint, name):
    field = clearway.TASKS[name].action_field
    endpoint.script = lambda prompt: json.dumps({field: int(re.search(r"recommends (\d+)", prompt)[1])})
    board = clearway.score(name, ["rule-based", "llm"], 2, max_steps=8, hint=True)
    assert [row["rank"] for row in board.rows] == [1, 1]
    row = board["llm"]
    assert (row["fallback_share"], row["match_share"], row["prompt_tokens"], row["completion_tokens"]) == (
        0,
        1,
        7 * 16,
        2 * 16,
    )
    system, user = (message["content"] for message in endpoint.requests[-1])
    assert system.endswith(f'{{"{field}": N}}')
    assert all(
        part in user
        for part in ("Step 8 of 8", "Your last actions", "Projected score", "Legal actions: 0 = ")
    )


def test_every_kind_of_bad_reply_falls_back_and_is_counted(endpoint, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("LLM_TIMEOUT", "0.5")
    good = '{"light_phase": 2}'
    script = [good, f"```\n{good}\n```", 429, 500, good]  # the third step succeeds on its third attempt
    script += [
        "",
        f"{endpoint.key} 1",
        (good, "length"),
        '{"light_phase": 7}',
        500,
        500,
        500,
        401,
        None,
        None,
        None,
    ]
    endpoint.script = lambda prompt: script.pop(0)
    result = cli(
        "score basic_flow --agent llm --seeds 1 --max-steps 10 --fallback --json --transcripts", tmp_path
    )
    (row,) = json.loads(result.out)["rows"]
    assert row["fallbacks"] == {"unparsed": 2, "cut_off": 1, "illegal": 1, "endpoint": 2, "timeout": 1}
    assert (row["fallback_share"], row["match_share"]) == (0.7, 0)
    transcript = (tmp_path / "900000.jsonl").read_text()
    assert [json.loads(line)["action"] == 2 for line in transcript.splitlines()] == [True] * 3 + [False] * 7
    assert "recommends" not in transcript
    assert endpoint.key not in transcript + result.out + result.err


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("API_BASE_URL", "", "set API_BASE_URL"),
        ("API_KEY", "", "API_KEY or HF_TOKEN"),
        ("API_KEY", "wrong-key-456", "refused the key"),
        ("MODEL_NAME", "other", "MODEL_NAME=other"),
        ("API_BASE_URL", None, "cannot be reached"),
        ("LLM_TIMEOUT", "soon", "LLM_TIMEOUT"),
    ],
)
def test_a_bad_setting_stops_before_the_first_episode(
    endpoint, cli, monkeypatch, dead_address, name, value, cause
):
    monkeypatch.setenv(name, dead_address if value is None else value)
    result = cli("score basic_flow --agent llm")
    assert (result.status, result.out, endpoint.requests) == (2, "", [])
    assert cause in result.err
    assert "-key-" not in result.err


def test_episodes_run_at_once_up_to_the_cap(endpoint):
    together, waiting = threading.Barrier(3, timeout=20), []

    def script(prompt):
        waiting.append(len(endpoint.requests))
        together.wait()
        return '{"action": 0}'

    endpoint.script = script
    assert clearway.score("fair_easy", "llm", 6, max_steps=1, concurrency=3)["llm"]["fallback_share"] == 0
    assert max(waiting[:3]) == 3


def test_a_recording_keeps_its_share_of_fallbacks(endpoint, tmp_path):
    replies = iter(["no idea", '{"action": 0}', '{"action": 0}', '{"action": 0}'])
    endpoint.script = lambda prompt: next(replies) if "recommends" in prompt else ""
    clearway.score("fair_easy", "llm", 1, max_steps=4, hint=True, record=tmp_path)
    assert clearway.score("fair_easy", tmp_path)["llm"]["fallback_share"] == 0.25


@pytest.mark.parametrize("name", ONE_AGENT)
def test_a_model_with_no_answer_changes_nothing_and_gets_no_hint(endpoint, name):
    endpoint.script = lambda prompt: "I do not know"
    board = clearway.score(name, ["rule-based", "noop", "llm"], 2, max_steps=30)
    row, columns = board["llm"], [column.name for column in clearway.TASKS[name].columns]
    assert [row[column] for column in columns] == [board["noop"][column] for column in columns]
    assert [row[column] for column in columns] != [board["rule-based"][column] for column in columns]
    assert (row["hint"], row["fallback"], row["fallback_share"]) == (False, False, 1)
    assert "recommends" not in json.dumps(endpoint.requests)


@pytest.mark.parametrize("phase", [1, 2])
def test_an_unusable_reply_holds_the_phase_last_asked_for(endpoint, tmp_path, phase):
    endpoint.script = lambda prompt: f'{{"light_phase": {phase}}}' if prompt.startswith("Step 1 ") else "Hm."
    clearway.score("basic_flow", "llm", 1, max_steps=5, record=tmp_path)
    assert json.loads((tmp_path / "llm" / "900000.json").read_text())["actions"] == [phase] * 5


@pytest.mark.parametrize("hint", [False, True])
@pytest.mark.parametrize("fallback", [False, True])
def test_the_row_and_its_recording_show_the_help_given(endpoint, cli, tmp_path, hint, fallback):
    endpoint.script = lambda prompt: "I do not know"
    options = ["--hint"] * hint + ["--fallback"] * fallback + ["--record", tmp_path]
    result = cli("score basic_flow --agent llm --agent rule-based --seeds 1 --max-steps 30 --json", *options)
    rows = {row["agent"]: row for row in json.loads(result.out)["rows"]}
    assert (rows["llm"]["return"] == rows["rule-based"]["return"]) == fallback
    assert ("recommends" in endpoint.requests[0][-1]["content"]) == hint
    for row in rows["llm"], clearway.score("basic_flow", tmp_path)["llm"]:
        assert (row["hint"], row["fallback"]) == (hint, fallback)
        assert ("rule-based controller took 100.0%" in row["note"]) == fallback
        assert ("was shown" in row["note"]) == hint


def test_the_dashboard_scores_the_model_alone(endpoint, start_server, tmp_path, monkeypatch):
    endpoint.key, endpoint.script = None, lambda prompt: "I do not know"
    monkeypatch.delenv("API_KEY")
    monkeypatch.setenv("HF_TOKEN", "hf_private")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-private")
    contest = {"task": "fair_easy", "agents": ["llm", "rule-based", "noop"], "seeds": 2}
    with (
        start_server(tmp_path / "db", "--allow-llm") as (url, _),
        httpx.Client(base_url=f"{url}/api", timeout=120) as client,
    ):
        ranks = {row["agent"]: row["rank"] for row in client.post("arena", json=contest).json()["rows"]}
        assert ranks == {"rule-based": 1, "llm": 2, "noop": 2}

        endpoint.script = lambda prompt: [{"type": "text", "text": 'Final answer: {"action": 1}'}]
        endpoint.screen = lambda request: (
            "temperature" in request
            and (lambda handler: handler.send(400, {"error": {"message": "No.", "param": "temperature"}}))
        )
        client.post("play", json={"task": "fair_easy", "agent": "llm", "seed": 1}).raise_for_status()
        played = client.get(f"episodes/{client.get('episodes').json()[0]['id']}").json()
        assert (set(played["actions"]), played["fallbacks"], played["hint"]) == ({1}, 0, False)
        assert "private" not in "".join(map(str, endpoint.headers))

        endpoint.screen = lambda request: 402
        refused = client.post("arena", json=contest)
        assert (refused.is_client_error, "out of credit" in refused.text) == (True, True)


HEAD_ON = """\
00:00:00.00>CRE EAST A320 0,-0.5 90 FL370 0.8
00:00:00.00>ADDWPT EAST 0,0.5
00:00:00.00>CRE WEST A320 0,0.5 270 FL370 0.8
00:00:00.00>ADDWPT WEST 0,-0.5
00:00:00.00>CRE CLEAR A320 0,0.5 270 FL390 0.8
00:00:00.00>ADDWPT CLEAR 0,-0.5
"""


@pytest.mark.parametrize("brief", [False, True])
def test_in_a_sector_it_answers_in_phrases_and_is_asked_only_where_there_is_work(endpoint, tmp_path, brief):
    def controller(prompt):
        phrase = "no clearance"
        if "CONFLICT" in prompt:
            phrase = "Turn right 10 degrees."
        elif re.search(r"exit is \d\d? NM (2[5-9]|[3-9]\d) degrees", prompt):
            phrase = "proceed direct to exit"
        return json.dumps({"action": phrase})

    (tmp_path / "a.scn").write_text(HEAD_ON)
    endpoint.script = controller
    board = clearway.score("sector", ["llm", "noop"], 1, scn=tmp_path / "a.scn", max_steps=60, brief=brief)
    row = board["llm"]
    assert (row["losses_per_hour"], row["missed_exits"], row["fallback_share"]) == (0, 0, 0)
    assert board["noop"]["losses_per_hour"] > 0
    assert not any("CLEAR:" in messages[-1]["content"] for messages in endpoint.requests)
