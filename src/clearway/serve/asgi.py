"""The server as `uvicorn clearway.serve.asgi:app`, which is how OpenEnv's launchers start it."""

import os
import sys
from argparse import ArgumentParser
from pathlib import Path

from clearway.core.errors import InputError
from clearway.serve.app import ServerOptions, create_app
from clearway.serve.guard import is_loopback


def _host() -> str:
    """The address that uvicorn was asked to listen on, which it does not tell an app."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--host", default=os.environ.get("UVICORN_HOST", "127.0.0.1"))
    return str(parser.parse_known_args()[0].host)


try:
    app = create_app(ServerOptions(Path("clearway.db")), local=is_loopback(_host()))
except InputError as error:
    print("clearway:", error, file=sys.stderr)
    sys.exit(2)
