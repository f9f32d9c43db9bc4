"""The OpenEnv hackathon's entry point. It is `clearway infer`."""

import sys

from clearway.cli import main

if __name__ == "__main__":
    main(["infer", *sys.argv[1:]])
