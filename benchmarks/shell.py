"""Running Chinwag as a user would, out of reach of the operator's settings and data."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from pydantic import SecretStr

from chinwag.settings import Settings
from core.generation.options import Device

RUNS = Path("runs")
KEY = "benchmark"


def isolated(home: Path) -> dict[str, Any]:
    """Arguments for `subprocess`."""
    theirs = ("CHINWAG_", "TELEGRAM_", "DISCORD_", "PYTHONDONTWRITEBYTECODE")
    env = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
    return {"cwd": home, "env": env | {"CHINWAG_HOME": str(home), "CHINWAG_KEY": KEY}}


def settings_for(home: Path, device: Device = "cpu") -> Settings:
    """The same, for this process."""
    return Settings.model_construct(home=home, key=SecretStr(KEY), device=device)


def command_line(*arguments: object) -> list[str]:
    words = (str(it.resolve() if isinstance(it, Path) else it) for it in arguments)
    return [sys.executable, "-m", "chinwag", *words]


def chinwag(
    *arguments: object, stdin: str = "", home: Path | None = None, stdout: int = subprocess.PIPE
) -> str:
    """What a command prints. Without `home` it gets an empty one."""
    command = command_line(*arguments)
    with tempfile.TemporaryDirectory() as empty:
        done = subprocess.run(
            command, input=stdin, stdout=stdout, stderr=subprocess.PIPE, encoding="utf-8",
            **isolated(home or Path(empty)),
        )  # fmt: skip
    if done.returncode:
        sys.exit(f"{done.stderr}\n{' '.join(command)} failed.")
    return done.stdout or ""
