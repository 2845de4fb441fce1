"""Runs in the peers' environment: a job as JSON on standard input, its result on output."""

import json
import sys
from contextlib import redirect_stdout
from importlib import import_module

if __name__ == "__main__":
    with redirect_stdout(sys.stderr):
        result = import_module(f"benchmarks.peers.{sys.argv[1]}").run(**json.load(sys.stdin))
    print(json.dumps(result))
