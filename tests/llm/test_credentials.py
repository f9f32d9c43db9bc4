"""Which credentials reach which host. Nothing leaves this machine."""

import socket

import httpx2
import pytest

import clearway
from clearway.llm.endpoint import Endpoint
from clearway.llm.settings import usable_variables

AMBIENT = {
    "HF_TOKEN": "hf_private",
    "OPENAI_API_KEY": "sk-private",
    "OPENAI_ADMIN_KEY": "admin-private",
    "OPENAI_ORG_ID": "org-private",
    "OPENAI_PROJECT_ID": "project-private",
    "OPENAI_CUSTOM_HEADERS": "authorization: Bearer private\nX-Gateway: private\nUser-Agent: private é",
}


@pytest.fixture(autouse=True)
def ambient(monkeypatch, no_inherited_variables):
    for name, value in AMBIENT.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def headers_for(monkeypatch):
    """Gives the headers of the request that the client builds for an address, from a mock transport."""
    sent = []

    def answer(transport, request):
        sent.append(request)
        return httpx2.Response(200, json={"choices": [{"message": {"content": "Hi"}}]})

    def check(url):
        monkeypatch.setenv("API_BASE_URL", url)
        Endpoint().check()
        return sent.pop().headers

    monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", answer)
    monkeypatch.delattr(socket, "getaddrinfo")  # so that no host can be reached, should the mock be missed
    return check


def private(headers):
    return {name.lower(): value for name, value in headers.items() if "private" in value}


@pytest.mark.parametrize(
    "url",
    [
        "https://router.huggingface.co/v1",
        "https://Router.HuggingFace.co:443/v1/",
        "https://abc.us-east-1.aws.endpoints.huggingface.cloud/v1",
    ],
)
def test_the_token_goes_to_hugging_face_unless_there_is_a_key(headers_for, monkeypatch, url):
    assert private(headers_for(url)) == {"authorization": "Bearer hf_private"}
    monkeypatch.setenv("API_KEY", "ours")
    assert headers_for(url)["authorization"] == "Bearer ours"


@pytest.mark.parametrize(
    "url",
    [
        "http://router.huggingface.co/v1",
        "https://huggingface.co.example.com/v1",
        "https://nothuggingface.co/v1",
        "https://huggingface.co@example.com/v1",
        "https://huggingface.co:443@example.com/v1",
        "https://example.com/huggingface.co/v1",
        "https://example.com?.huggingface.co/",
        "https://someone-app.hf.space/v1",
        "http://api.openai.com/v1",
    ],
)
def test_no_other_address_gets_anything(headers_for, url):
    assert private(headers_for(url)) == {}
    assert private(usable_variables()) == {}  # which is what Ray's workers are sent


def test_openai_gets_its_organisation_and_project_with_our_key(headers_for, monkeypatch):
    monkeypatch.setenv("API_KEY", "ours")
    headers = headers_for("https://api.openai.com/v1")
    assert private(headers) == {"openai-organization": "org-private", "openai-project": "project-private"}
    assert headers["authorization"] == "Bearer ours"


@pytest.mark.parametrize("key", ["", "ours"])
def test_a_local_server_gets_api_key_or_none(endpoint, monkeypatch, key):
    monkeypatch.setenv("API_KEY", key)
    endpoint.key, endpoint.script = key, lambda prompt: '{"action": 1}'
    assert clearway.score("fair_easy", "llm", 1, max_steps=1)["llm"]["fallback_share"] == 0
    expected = [f"Bearer {key}"] if key else None
    assert [(each.get_all("authorization"), private(each)) for each in endpoint.headers] == [
        (expected, {})
    ] * 2


def test_a_server_that_wants_a_key_is_not_given_the_token(endpoint, cli, monkeypatch):
    monkeypatch.delenv("API_KEY")
    result = cli("score fair_easy --agent llm")
    assert (result.status, result.err.count("\n"), "set API_KEY" in result.err) == (2, 1, True)
    assert [private(each) for each in endpoint.headers] == [{}]
