"""Serve a small model on this machine, and let it play a few steps: `make llm-trial`."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import clearway

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

with socket.create_server(("127.0.0.1", 0)) as probe:
    port = probe.getsockname()[1]
command = [
    Path(sys.executable).with_name("transformers"),
    "serve",
    MODEL,
    "--host",
    "127.0.0.1",
    "--port",
    str(port),
]
os.environ.update(API_BASE_URL=f"http://127.0.0.1:{port}/v1", MODEL_NAME=MODEL, LLM_MAX_TOKENS="60")

with subprocess.Popen([*command, "--device", "cpu", "--dtype", "float32"]) as server:
    try:
        while server.poll() is None:
            with socket.socket() as caller:
                if caller.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(1)
        print(clearway.score("basic_flow", ["llm", "rule-based"], seeds=1, max_steps=4))
    finally:
        server.terminate()
