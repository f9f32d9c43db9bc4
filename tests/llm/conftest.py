import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

KEY = "secret-key-123"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        prompt, server = request["messages"][-1]["content"], self.server
        if self.headers["authorization"] != f"Bearer {KEY}":
            reply = 401
        elif request["model"] != "scripted":
            reply = 404
        elif request["max_tokens"] == 1:
            reply = "Hi"
        else:
            server.requests.append(request["messages"])
            reply = server.script(prompt)
        if reply is None:
            server.closing.wait()
            return
        text, reason = reply if isinstance(reply, tuple) else (reply, "stop")
        body = {
            "choices": [{"message": {"content": text}, "finish_reason": reason}],
            "usage": {"prompt_tokens": 7, "completion_tokens": 2},
        }
        failed = isinstance(reply, int)
        self.send_response(reply if failed else 200)
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(
            json.dumps({"error": {"message": self.headers["authorization"]}} if failed else body).encode()
        )

    def log_message(self, *arguments):
        pass


@pytest.fixture
def endpoint(monkeypatch):
    """Set `script` to a function of the prompt that gives text, (text, finish reason), an HTTP status, or
    None to hang.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.closing, server.key = [], threading.Event(), KEY
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        settings = {
            "API_BASE_URL": f"http://127.0.0.1:{server.server_port}/v1",
            "API_KEY": KEY,
            "MODEL_NAME": "scripted",
        }
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        monkeypatch.delenv("HF_TOKEN", raising=False)
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture
def dead_address():
    """A port that this test holds, and does not listen on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
