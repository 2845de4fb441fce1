import hashlib
import ipaddress
import logging
import os
import sys
from contextlib import closing
from dataclasses import dataclass

import pytest
from typer.testing import CliRunner

from chinwag.cli import build_app
from core.errors import ChinwagError
from tests import tiny
from training.conversation import Conversation


def pytest_configure():
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # tiny models only lose by more
    sys.addaudithook(refuse_other_hosts)
    logging.getLogger("torch.__trace").disabled = True  # thousands of empty records an export


def refuse_other_hosts(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    host = host.decode() if isinstance(host, bytes) else host
    if host not in (None, "localhost") and not is_loopback(host):
        raise RuntimeError(f"A test tried to reach {host}.")


def is_loopback(host):
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test has its own state, key and working folder, and none of the developer's settings."""
    for name in list(os.environ):
        if name.startswith("CHINWAG_") and not name.startswith("CHINWAG_TEST_"):
            monkeypatch.delenv(name)
    for name in ("TELEGRAM_BOT_TOKEN", "DISCORD_BOT_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("CHINWAG_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("CHINWAG_KEY_FILE", str(tmp_path / "config" / "key"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


@dataclass
class Outcome:
    exit_code: int
    stdout: str
    stderr: str


@pytest.fixture
def cli():
    """Run the command line in this process. Any error but a worded one fails the test."""

    def run(*arguments, input=None):
        result = CliRunner().invoke(build_app(), list(map(str, arguments)), input=input)
        if isinstance(result.exception, ChinwagError):
            return Outcome(1, result.stdout, f"{result.stderr}chinwag: {result.exception}\n")
        if not isinstance(result.exception, SystemExit | None):
            raise result.exception
        return Outcome(result.exit_code, result.stdout, result.stderr)

    return run


def tiny_model(config, kind, items, sizes):
    """Train a model, or reuse the one in pytest's cache if no code that shapes it has changed."""
    patterns = (
        "core/*.py",
        "core/nets/*.py",
        "training/*.py",
        "tests/tiny.py",
        "tests/conftest.py",
    )
    files = sorted(file for pattern in patterns for file in config.rootpath.glob(pattern))
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]
    out = config.cache.mkdir("models") / digest / kind
    if not out.exists():
        from training.corpus import Corpus
        from training.run import train_model
        from training.setup import Options

        plan = {"steps": 150, "learning_rate": 0.015}
        with closing(Corpus(kind, items)) as corpus:
            train_model(corpus, out, Options(device="cpu", sizes=sizes, plan=plan))
    return out


@pytest.fixture(scope="session")
def chat_model(pytestconfig):
    sizes = {"embedding": 48, "encoder": 24, "hidden": 48, "matcher": 16}
    return tiny_model(pytestconfig, "chat", map(Conversation, tiny.PAIRS), sizes)


@pytest.fixture(scope="session")
def headline_model(pytestconfig):
    return tiny_model(pytestconfig, "headline", tiny.HEADLINES, {"embedding": 48, "hidden": 48})


@pytest.fixture(scope="session")
def text_model(pytestconfig):
    sizes = {"embedding": 32, "hidden": 48, "window": 24}
    return tiny_model(pytestconfig, "text", [tiny.TEXT], sizes)
