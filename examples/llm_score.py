"""Serve a model on this machine and score it: `python examples/llm_score.py MODEL`.

It needs `pip install "transformers[serving]"`.
"""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import clearway

model = sys.argv[1]
with socket.create_server(("127.0.0.1", 0)) as probe:
    port = probe.getsockname()[1]
os.environ.update(API_BASE_URL=f"http://127.0.0.1:{port}/v1", LLM_MAX_TOKENS="16")
command = [Path(sys.executable).with_name("transformers"), "serve", model, "--host", "127.0.0.1"]
options = f"--port {port} --device cpu --dtype float32 --log-level error".split()

with subprocess.Popen([*command, *options], stdout=subprocess.DEVNULL) as server:
    try:
        while server.poll() is None:
            with socket.socket() as caller:
                if caller.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(1)
        player = clearway.LanguageModel(model=model, brief=True, reuse_replies=True, concurrency=1)
        print(clearway.score("emergency_priority", [player, "fixed-time", "rule-based"], seeds=8))
    finally:
        server.terminate()
