"""Every command and chat command, on a small input and on a large one."""

import asyncio
import json
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.big_log import GROUPS, MEMBERS, filled_home
from benchmarks.replies import held_out_messages
from benchmarks.shell import chinwag, settings_for
from benchmarks.table import Bench
from bots.text import split_command
from chinwag.retraining.chats import due_groups
from chinwag.wiring import open_engine
from core.chat.commands import COMMANDS
from core.chat.engine import Engine
from core.chat.replying import MAX_MESSAGE_CHARS
from core.events import Deletion, Message, Reply
from core.store.schema import now

SMALL_LOG = 2_000
GROUP = GROUPS[0]
APOLOGIES = ("Something went wrong", "I can't reach my memory")
# In this order, each has something to work on.
CHAT_COMMANDS = (
    "/start", "/help", "/chat How was your day?", "/why", "/good", "/bad", "/headline Crime",
    "/write ROMEO:", "/reset", "/privacy", "/settings temperature 0.8", "/teach ping => pong",
    "/teach list", "/unteach ping", "/neversay marmalade", "/stats", "/retrain", "/rollback 0",
    "/optout", "/optin", "/forgetme confirm", "/forgetchat confirm",
)  # fmt: skip

Times = dict[str, str]


def model_commands(bench: Bench) -> Iterator[str]:
    """Each figure includes the launch."""
    many, longest = held_out_messages(bench, 25 * bench.messages), _longest_message(bench)
    talk = bench.data / "formats/dailydialog/dialogues_validation.txt"
    large_talk = bench.file("personachat_valid")
    films = bench.data / "bench/cornell"
    device = ("--device", bench.device)
    yield "| Command | Input | Time |\n|---|---|---|"
    for arguments, what, lines in (
        (["reply", *device], "1 message", _turns(many[:1])),
        (["reply", *device], f"{len(many):,} messages", _turns(many)),
        (["reply", *device], f"100 of {len(longest):,} characters", _turns([longest] * 100)),
        (["chat", *device], "100 messages", "\n".join(many[:100])),
        (["headline", *device], "1 headline", ""),
        (["headline", "-n", 1_000, *device], "1,000 headlines", ""),
        (["write", *device], "300 characters", ""),
        (["write", "--chars", 10_000, *device], "10,000 characters", ""),
        (["eval", talk, "--sample", 20, *device], "a few conversations, 20 replies", ""),
        (["eval", large_talk, *device], "personachat_valid, 2,000 replies", ""),
        (["data", "show", talk], "a few conversations", ""),
        (["data", "show", films], "Cornell's film dialogue", ""),
    ):
        name = "data show" if arguments[0] == "data" else arguments[0]
        yield f"| `{name}` | {what} | {_command(*arguments, stdin=lines)} |"


def log_commands(bench: Bench) -> Iterator[str]:
    small, large = (_on_log(bench, rows) for rows in (SMALL_LOG, bench.log_rows))
    yield f"| Command | {SMALL_LOG:,} rows | {bench.log_rows:,} rows |\n|---|---|---|"
    yield from (f"| {name} | {small[name]} | {large[name]} |" for name in small)


def _on_log(bench: Bench, rows: int) -> Times:
    with tempfile.TemporaryDirectory() as folder:
        home = Path(shutil.copytree(filled_home(bench, rows), Path(folder, "home")))
        chat, backup = f"--chat {GROUP.key}", "../backup.zip"
        commands = {
            f"`{command}`": _command(*command.split(), home=home)
            for command in (
                "logs show", f"logs show {chat}", "logs stats", "logs export",
                f"logs pairs {chat}", "models list", f"backup {backup}",
                f"restore --replace {backup}",
            )
        }  # fmt: skip
        return commands | asyncio.run(_chat_commands(bench, home))


async def _chat_commands(bench: Bench, home: Path) -> Times:
    assert {split_command(line)[1] for line in CHAT_COMMANDS} == set(COMMANDS)
    longest, times = _longest_message(bench), Times()
    async with open_engine(settings_for(home, bench.device)) as engine:
        for line in ("hello", "/headline", "/write"):  # loads the models, in another group
            await _say(engine, line, group=1)
        with _timed(times, "Looking for chats that are due a retrain"):
            await due_groups(engine.store)
        with _timed(times, "A message is deleted"):
            await engine.accept([Deletion(GROUP, ("1",))])
        with _timed(times, "The first message since the start"):
            await _say(engine, "Good morning, all")
        with _timed(times, f"A message of {len(longest):,} characters"):
            await _say(engine, longest)
        for line in CHAT_COMMANDS:
            with _timed(times, f"`{line}`"):
                await _say(engine, line)
        with _timed(times, "Tidying after those erasures"):
            await engine.tidy()
    return times


class _AdminsPort:
    hears_everything = True
    addressing_help = ""
    reply: Reply

    async def show_typing(self) -> None:
        pass

    async def send(self, reply: Reply) -> str:
        self.reply = reply
        return uuid.uuid4().hex

    async def is_admin(self, user_id: str) -> bool:
        return True


async def _say(engine: Engine, line: str, group: int = 0) -> None:
    text, command, _ = split_command(line)
    message = Message(GROUPS[group], uuid.uuid4().hex, MEMBERS[0], text, now(), True, command)
    (event,) = await engine.accept([message])
    await engine.respond(event, port := _AdminsPort())
    needs_model = command in (None, "chat", "headline", "write")
    if port.reply.text.startswith(APOLOGIES) or (needs_model and port.reply.is_fixed):
        sys.exit(f"{line[:40]} failed, so its time does not count: {port.reply.text}")


@contextmanager
def _timed(times: Times, name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    times[name] = f"{1e3 * (time.perf_counter() - start):,.0f} ms"


def _command(*arguments: object, stdin: str = "", home: Path | None = None) -> str:
    start = time.perf_counter()
    chinwag(*arguments, stdin=stdin, home=home, stdout=subprocess.DEVNULL)
    return f"{time.perf_counter() - start:.2f} s"


def _longest_message(bench: Bench) -> str:
    return " ".join(held_out_messages(bench, 200))[:MAX_MESSAGE_CHARS]


def _turns(messages: list[str]) -> str:
    return "\n".join(json.dumps({"turns": [message]}) for message in messages)
