"""The ways in which real endpoints differ, each played by a local one."""

import json
import time
from contextlib import suppress
from email.utils import formatdate

import pytest

import clearway
from clearway.llm.endpoint import Endpoint

GOOD = '{"action": 1}'


def response(status, body, headers=None):
    return lambda handler: handler.send(status, body, headers)


def error(status, message, **fields):
    return response(status, {"error": {"message": message, **fields}})


def completion(message, reason="stop", **fields):
    return response(200, {"choices": [{"message": message, "finish_reason": reason}], **fields})


def play():
    return clearway.score("fair_easy", "llm", 1, max_steps=2)["llm"]


def reasoning_model(request):
    if "max_tokens" in request:
        message = "Unsupported parameter: 'max_tokens' is not supported with this model."
        return error(400, message, param="max_tokens")
    if "temperature" in request:
        return error(400, "Unsupported value: 'temperature' does not support 0 with this model.")
    if request["max_completion_tokens"] < 1000:
        return error(
            400, "Could not finish the message because max_tokens or model output limit was reached."
        )
    return None


def test_an_ordinary_model_gets_temperature_zero_and_a_system_message(endpoint):
    endpoint.script = lambda prompt: GOOD
    assert play()["temperature"] == 0
    request = endpoint.last_request
    assert (request["temperature"], request["max_tokens"], request["messages"][0]["role"]) == (
        0,
        512,
        "system",
    )


def test_a_reasoning_model_plays_and_is_asked_wrongly_only_at_the_start(endpoint, monkeypatch):
    endpoint.screen, endpoint.script = reasoning_model, lambda prompt: GOOD
    row = play()
    assert (row["fallbacks"], row["temperature"], len(endpoint.headers)) == ({}, None, 3 + 2)
    monkeypatch.setenv("LLM_MAX_TOKENS", "100")
    assert play()["fallbacks"] == {"cut_off": 2}


def test_the_form_is_learned_later_if_the_check_met_a_busy_endpoint(endpoint):
    endpoint.screen = lambda request: 503 if len(endpoint.headers) <= 3 else reasoning_model(request)
    endpoint.script = lambda prompt: GOOD
    assert play()["fallbacks"] == {}


def test_an_endpoint_with_a_lowest_limit_passes_the_check(endpoint):
    endpoint.screen = lambda request: request["max_tokens"] < 16 and error(400, "Expected 16 tokens or more")
    endpoint.script = lambda prompt: GOOD
    assert play()["fallbacks"] == {}


@pytest.mark.parametrize(
    "objection",
    [
        error(400, "System role not supported"),
        error(500, "Conversation roles must alternate user/assistant/user/assistant/..."),
        response(400, [{"error": {"message": "Developer instruction is not enabled"}}]),
        response(422, {"detail": [{"loc": ["body"], "msg": "Invalid", "input": {"temperature": 0}}]}),
        500,
    ],
)
def test_a_model_with_no_system_role_still_gets_the_rules(endpoint, objection):
    endpoint.screen = lambda request: request["messages"][0]["role"] == "system" and objection
    endpoint.script = lambda prompt: GOOD
    row = play()
    assert (row["fallbacks"], row["temperature"]) == ({}, 0)
    (message,) = endpoint.requests[-1]
    assert message["content"].startswith("You run the lights")
    assert "Step 2 of 2" in message["content"]


@pytest.mark.parametrize(
    ("objection", "cause"),
    [
        (402, "out of credit"),
        (error(429, "You exceeded your current quota", code="insufficient_quota"), "out of credit"),
        (
            error(400, "This region is closed\n\x1b[2J"),
            "rejected the request: HTTP 400 This region is closed",
        ),
        (response(200, {"status": "ok"}), "did not answer as a chat endpoint does"),
    ],
)
def test_the_check_names_the_true_cause(endpoint, cli, objection, cause):
    endpoint.screen = lambda request: objection
    result = cli("score fair_easy --agent llm")
    assert (result.status, result.err.count("\n"), endpoint.requests) == (2, 1, [])
    assert cause in result.err
    assert not any(text in result.err for text in ("MODEL_NAME", endpoint.key, "\x1b"))


def test_a_failure_during_play_is_explained_once(endpoint, caplog):
    endpoint.script = lambda prompt: 402
    assert play()["fallbacks"] == {"endpoint": 2}
    assert (caplog.text.count("out of credit"), endpoint.key in caplog.text) == (1, False)


THOUGHT = {"type": "thinking", "thinking": [{"type": "text", "text": GOOD}], "text": GOOD}


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        ([{"type": "text", "text": '{"act'}, {"type": "text", "text": 'ion": 1}'}], None),
        (completion({"content": GOOD, "refusal": None}, usage=None), None),
        (completion({"content": GOOD}, usage={"prompt_tokens": "many"}), None),
        ([THOUGHT, {"type": "text", "text": "Hm."}], "unparsed"),
        (completion({"content": None, "reasoning_content": GOOD}), "unparsed"),
        (completion({"content": None, "refusal": "I cannot help."}), "refused"),
        ([{"type": "refusal", "refusal": "I cannot help."}], "refused"),
        (completion(None, "content_filter"), "refused"),
        (error(400, "The prompt was filtered", code="content_filter"), "refused"),
    ],
)
def test_each_shape_of_reply_is_read(endpoint, reply, fault):
    endpoint.script = lambda prompt: reply
    assert play()["fallbacks"] == ({fault: 2} if fault else {})


def test_a_null_token_count_leaves_the_other(endpoint):
    usage = {"prompt_tokens": None, "completion_tokens": 3}
    endpoint.script = lambda prompt: completion({"content": GOOD}, usage=usage)
    row = play()
    assert (row["fallbacks"], row["prompt_tokens"], row["completion_tokens"]) == ({}, 0, 6)


def trickle(start):
    """Sends `start`, and then a space so often that no single read times out."""

    def send(handler):
        with suppress(OSError):
            handler.wfile.write(start)
            while not handler.server.closing.wait(0.05):
                handler.wfile.write(b" ")

    return send


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        (None, "timeout"),
        (trickle(b"HTTP/1.0 200 OK\r\n\r\n"), "timeout"),
        (trickle(b"HTTP/1.0 500 Error\r\n\r\n"), "timeout"),
        (trickle(b"HTTP/1.0 200 OK\r\nPadding: x"), "timeout"),
        (response(429, {}, {"Retry-After": "30"}), "endpoint"),
        (response(503, {}, {"Retry-After": formatdate(time.time() + 86_400, usegmt=True)}), "endpoint"),
        (lambda handler: handler.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 9\r\n\r\n{"), "endpoint"),
    ],
)
@pytest.mark.parametrize(("timeout", "seconds"), [("0.3", 100), ("60", 0.9)])
def test_no_reply_outlasts_its_deadline(endpoint, monkeypatch, reply, fault, timeout, seconds):
    monkeypatch.setenv("LLM_TIMEOUT", timeout)
    endpoint.script = lambda prompt: reply
    model, started = Endpoint(), time.monotonic()
    assert model.ask("Rules", "State", seconds).fault == fault
    assert time.monotonic() - started < 3


@pytest.mark.parametrize(("headers", "wait"), [({"Retry-After": "1"}, 1), ({"Retry-After": "soon"}, 0.5)])
def test_a_rate_limit_is_waited_out_when_there_is_time(endpoint, headers, wait):
    replies = [response(429, {}, headers), GOOD]
    endpoint.script = lambda prompt: replies.pop(0)
    model, started = Endpoint(), time.monotonic()
    assert json.loads(model.ask("Rules", "State", 100).text) == {"action": 1}
    assert time.monotonic() - started >= wait
