"""The terminal as a platform: one person, who is always an admin."""

import asyncio
import atexit
import io
import sys
import threading
import uuid
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import TextIO

from bots.text import split_command
from core.chat.engine import Engine
from core.chat.guard import printable
from core.errors import ChinwagError
from core.events import TERMINAL, TERMINAL_USER, Message, Reply

PROMPT = "you> "
NOTICE_SECONDS = 1.0


class Screen:
    """A port. When input is piped, each reply takes one line."""

    hears_everything = True
    addressing_help = "Type a message and press Enter."

    def __init__(self, *, is_interactive: bool) -> None:
        self._is_interactive = is_interactive

    async def show_typing(self) -> None:
        pass

    async def send(self, reply: Reply) -> str | None:
        lines = printable(reply.text).splitlines()
        if self._is_interactive:
            print("bot> " + "\n     ".join(lines), flush=True)
        else:
            print(" ".join(filter(None, lines)), flush=True)
        return uuid.uuid4().hex

    async def is_admin(self, user_id: str) -> bool:
        return True


class Margin(Screen):
    """A port for news that answers no line, which must stay out of piped output."""

    async def send(self, reply: Reply) -> str | None:
        prompt = PROMPT if self._is_interactive else ""
        print(f"\n{printable(reply.text)}\n{prompt}", end="", file=sys.stderr, flush=True)
        return None


async def run_terminal(engine: Engine) -> None:
    """Chat until the input ends."""
    is_interactive = sys.stdin.isatty()
    if is_interactive:
        print("Say something. /help lists the commands, and /quit leaves.", file=sys.stderr)
    screen = Screen(is_interactive=is_interactive)
    leaving = asyncio.Event()
    margin = Margin(is_interactive=is_interactive)
    announcer = asyncio.create_task(_keep_announcing(engine, margin, leaving))
    has_quit = False
    try:
        async for line in typed_lines(PROMPT if is_interactive else ""):
            text, command, _ = split_command(line.strip())
            if has_quit := is_interactive and command in ("quit", "exit"):
                return
            if is_interactive and not line.strip():
                continue
            message = Message(
                TERMINAL, uuid.uuid4().hex, TERMINAL_USER, text, datetime.now(UTC), True, command
            )
            for event in await engine.accept([message]):
                await engine.respond(event, screen)
    finally:
        if is_interactive and not has_quit:  # Ctrl-C or Ctrl-D left the cursor after the prompt
            print(file=sys.stderr)
        leaving.set()
        await announcer


async def announce(engine: Engine, margin: Margin) -> None:
    for notice in await engine.notices("terminal"):
        await engine.respond(notice, margin)


async def _keep_announcing(engine: Engine, margin: Margin, leaving: asyncio.Event) -> None:
    while not leaving.is_set():
        with suppress(TimeoutError):
            await asyncio.wait_for(leaving.wait(), NOTICE_SECONDS)
        with suppress(ChinwagError):  # the next message will meet the same fault, and say so
            await announce(engine, margin)


async def typed_lines(prompt: str = "") -> AsyncIterator[str]:
    """Read on a daemon thread, since Ctrl-C could not end an executor's blocked read."""
    if isinstance(sys.stdin, io.TextIOWrapper):
        encoding = None if sys.stdin.isatty() else "utf-8-sig"
        sys.stdin.reconfigure(encoding=encoding, errors="replace", newline="\n")
    loop = asyncio.get_running_loop()
    lines: asyncio.Queue[str | None] = asyncio.Queue()
    turn = threading.Semaphore(0)
    can_edit = bool(prompt) and sys.stdout.isatty() and _start_line_editing()

    def read(stdin: TextIO) -> None:
        """Holding `stdin` keeps Python from closing it at exit, which mid-read would abort."""
        with suppress(RuntimeError):  # the loop has closed
            with suppress(OSError, EOFError):
                while turn.acquire() and (
                    line := f"{input(prompt)}\n" if can_edit else stdin.readline()
                ):
                    loop.call_soon_threadsafe(lines.put_nowait, line.removesuffix("\n"))
            loop.call_soon_threadsafe(lines.put_nowait, None)

    threading.Thread(target=read, args=[sys.stdin], daemon=True).start()
    while True:
        print("" if can_edit else prompt, end="", file=sys.stderr, flush=True)
        turn.release()
        if (line := await lines.get()) is None:
            return
        yield line


def _start_line_editing() -> bool:
    """Arrow keys and history for `input`. Windows' console has its own, and no readline."""
    try:
        import readline  # noqa: F401
        import termios
    except ImportError:
        return False
    # Ctrl-C ends the program while readline, on its thread, still has the terminal's echo off.
    atexit.register(termios.tcsetattr, sys.stdin, termios.TCSANOW, termios.tcgetattr(sys.stdin))
    return True
