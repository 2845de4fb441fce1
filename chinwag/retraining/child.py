"""A retrain in a process of its own, which yields to the bot and can be stopped at any moment."""

import asyncio
import ctypes
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from chinwag.retraining.order import carry_out
from chinwag.settings import Settings
from core.errors import ChinwagError
from core.store.jobs import Job
from training.learning.retrain import Outcome

NICENESS = 10
WINDOWS_BELOW_NORMAL = 0x4000
POLL_SECONDS = 0.2


async def retrain_in_child(
    settings: Settings, job: Job, on_progress: Callable[[float], None]
) -> Outcome:
    """When this returns, raises or is cancelled, the child has ended.

    The child reads the log itself, so that the bot's process neither holds it nor grows by it.
    """
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe(duplex=False)
    child = context.Process(target=_main, args=(settings, job, theirs, NICENESS), daemon=True)
    child.start()
    theirs.close()
    try:
        while True:
            if not ours.poll():
                await asyncio.sleep(POLL_SECONDS)
            elif isinstance(news := ours.recv(), float):
                on_progress(news)
            elif isinstance(news, Outcome):
                return news
            else:
                raise ChinwagError(news)
    except (EOFError, OSError):
        raise ChinwagError(
            "The retrain's process was killed. Check that the server has memory to spare."
        ) from None
    finally:
        child.kill()
        child.join()
        ours.close()


def _main(settings: Settings, job: Job, pipe: Connection, niceness: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _give_way(niceness)
    news: Outcome | str
    try:
        news = carry_out(settings, job, pipe.send)
    except ChinwagError as error:
        news = str(error)
    except OSError as error:
        news = f"The new model can't be written: {error.strerror}. Check the disk's space."
    except Exception as error:  # whose own words may quote a message, so they are left out
        frames = "".join(traceback.format_tb(error.__traceback__))
        news = f"The retrain met an unexpected {type(error).__name__}:\n{frames.rstrip()}"
    with suppress(OSError):
        pipe.send(news)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _give_way(niceness: int) -> None:
    """The bot comes first for the processor, and last when memory runs out."""
    if sys.platform == "win32":
        kernel = ctypes.windll.kernel32
        kernel.SetPriorityClass(ctypes.c_void_p(-1), WINDOWS_BELOW_NORMAL)  # -1 is this process
    else:
        os.nice(niceness)
        with suppress(OSError):  # only Linux has it
            Path("/proc/self/oom_score_adj").write_text("1000")
