import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from clearway.llm.settings import usable_variables

KEY = "secret-key-123"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request, server = json.loads(self.rfile.read(int(self.headers["content-length"]))), self.server
        server.headers.append(self.headers)
        if server.key and self.headers["authorization"] != f"Bearer {server.key}":
            reply = 401
        elif request["model"] not in server.models:
            reply = 404
        elif objection := server.screen(request):
            reply = objection
        elif request["messages"][-1]["content"].endswith("Hello"):
            reply = "Hi"
        else:
            server.requests.append(request["messages"])
            server.last_request = request
            reply = server.script(request["messages"][-1]["content"])

        if reply is None:
            server.closing.wait()
        elif callable(reply):
            reply(self)
        elif isinstance(reply, int):
            self.send(reply, {"error": {"message": self.headers["authorization"]}}, {"retry-after-ms": "1"})
        else:
            text, reason = reply if isinstance(reply, tuple) else (reply, "stop")
            usage = {"prompt_tokens": 7, "completion_tokens": 2}
            self.send(
                200, {"choices": [{"message": {"content": text}, "finish_reason": reason}], "usage": usage}
            )

    def send(self, status, body, headers=None):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def no_inherited_variables(monkeypatch):
    for name in usable_variables():
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def endpoint(monkeypatch):
    """Set `script` to a function of the prompt. It gives text, (text, finish reason), an HTTP status, None to
    hang, or a function that is handed the `Handler`.

    `screen` sees every request first, the start-up check too, and may give any of those but None instead.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.headers, server.closing, server.key = [], [], threading.Event(), KEY
        server.models, server.screen = ["scripted"], lambda request: None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        settings = {
            "API_BASE_URL": f"http://127.0.0.1:{server.server_port}/v1",
            "API_KEY": KEY,
            "MODEL_NAME": "scripted",
        }
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture
def dead_address():
    """A port that this test holds, and does not listen on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
