"""The peers' own Python environment, made on first use, and a way to run a peer in it."""

import json
import subprocess
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from benchmarks.shell import RUNS

HOME = RUNS / "peers"
REQUIREMENTS = Path(__file__).with_name("requirements.txt")
SPACY_MODEL = "en_core_web_sm"


def run_peer(name: str, **job: object) -> dict[str, Any]:
    """Call `run(**job)` in the module benchmarks.peers.NAME."""
    done = subprocess.run(
        [python(), "-m", "benchmarks.peers", name],
        input=json.dumps(job, default=str),
        capture_output=True,
        encoding="utf-8",
    )
    if done.returncode:
        sys.exit(f"{done.stderr}\nThe peer {name} failed.")
    return json.loads(done.stdout)


@cache
def python() -> Path:
    folder = HOME / "venv"
    program = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    stamp, torch = folder / "installed.txt", f"torch=={version('torch')}"
    wanted = f"{torch}\n{REQUIREMENTS.read_text()}"
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing the peers into {folder}.", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        install = [program, "-m", "pip", "install", "--quiet"]
        if subprocess.run([*install, torch], capture_output=True).returncode:
            index = f"https://download.pytorch.org/whl/{torch.partition('+')[2]}"
            subprocess.run([*install, torch, "--index-url", index], check=True)
        subprocess.run([*install, torch, "--requirement", REQUIREMENTS], check=True)
        if subprocess.run([program, "-c", f"import {SPACY_MODEL}"], capture_output=True).returncode:
            subprocess.run([program, "-m", "spacy", "download", SPACY_MODEL], check=True)
        stamp.write_text(wanted)
    return program
