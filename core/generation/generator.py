"""The one door to the models: worker threads that keep them off the event loop."""

import asyncio
import itertools
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from core.allocator import keep_the_heap_small, return_freed_memory
from core.generation.hardware import resolve_device, usable_cores
from core.generation.headlines import write_headlines
from core.generation.loading import ModelCache
from core.generation.options import Decoding, Device
from core.generation.replier import Request
from core.generation.results import Choice

MOST_WORKERS = 2  # the runtime frees the interpreter lock for about half of the time
LARGEST_BATCH = 8  # more is no faster: it shares one memory, so attention grows with its square
BATCHES_BETWEEN_TRIMS = 32
DEFAULTS = Decoding()


@dataclass(frozen=True, eq=False)
class _Waiting:
    model: Path
    decoding: Decoding
    request: Request
    future: Future[Choice] = field(default_factory=Future)


class Generator:
    """Requests that pile up while the workers are busy go in one batch. None waits for more."""

    def __init__(self, device: Device = "auto") -> None:
        self.device = resolve_device(device)
        keep_the_heap_small()
        self._workers = ThreadPoolExecutor(min(MOST_WORKERS, usable_cores()), "generator")
        self._queue_lock = threading.Lock()
        self._waiting: list[_Waiting] = []
        self._models = ModelCache(self.device)
        self._batches = itertools.count(1)

    async def reply(
        self,
        model: Path,
        turns: Sequence[str],
        decoding: Decoding = DEFAULTS,
        allow: Callable[[str], bool] = bool,
        said: Sequence[str] = (),
    ) -> Choice:
        """Answer the last turn. `allow` runs on a worker; `said` is what not to say again."""
        waiting = _Waiting(model, decoding, Request(turns, allow, said))
        with self._queue_lock:
            self._waiting.append(waiting)
        self._workers.submit(self._answer_batch, waiting)
        return await asyncio.wrap_future(waiting.future)

    async def headlines(
        self,
        model: Path,
        start: str = "",
        *,
        words: int | None = None,
        count: int = 1,
        decoding: Decoding = DEFAULTS,
        allow: Callable[[str], bool] = bool,
    ) -> list[str]:
        def work() -> list[str]:
            writer = self._models.get(model, "headline")
            return write_headlines(writer, start, words, count, decoding, allow)

        return await asyncio.wrap_future(self._workers.submit(work))

    async def write(
        self,
        model: Path,
        start: str = "",
        *,
        chars: int = 300,
        decoding: Decoding = DEFAULTS,
        allow: Callable[[str], bool] = bool,
    ) -> str:
        def work() -> str:
            return self._models.get(model, "text").write(start, chars, decoding, allow)

        return await asyncio.wrap_future(self._workers.submit(work))

    def warm_up(self, model: Path) -> None:
        """Begin loading a chat model that will soon be wanted. Its first use reports any fault."""
        self._workers.submit(self._models.get, model, "chat")

    def forget(self, model: Path) -> None:
        """Drop a model from memory."""
        self._workers.submit(self._models.drop, model)

    def close(self) -> None:
        self._workers.shutdown()

    def _answer_batch(self, oldest: _Waiting) -> None:
        batch = [w for w in self._take_batch(oldest) if w.future.set_running_or_notify_cancel()]
        if not batch:
            return
        try:
            replier, decoding = self._models.get(batch[0].model, "chat"), batch[0].decoding
            rng = np.random.default_rng(decoding.seed)
            choices = replier.reply([waiting.request for waiting in batch], decoding, rng)
        except Exception as error:
            for waiting in batch:
                waiting.future.set_exception(error)
        else:
            for waiting, choice in zip(batch, choices, strict=True):
                waiting.future.set_result(choice)
        if next(self._batches) % BATCHES_BETWEEN_TRIMS == 0:
            return_freed_memory()

    def _take_batch(self, oldest: _Waiting) -> list[_Waiting]:
        """A request and those like it, unless it went with an earlier one already.

        A seeded request goes alone, so that it repeats.
        """
        with self._queue_lock:
            if oldest not in self._waiting:
                return []
            self._waiting.remove(oldest)
            alike = [
                w for w in self._waiting if (w.model, w.decoding) == (oldest.model, oldest.decoding)
            ]
            batch = [oldest, *alike[: LARGEST_BATCH - 1 if oldest.decoding.seed is None else 0]]
            self._waiting = [waiting for waiting in self._waiting if waiting not in batch]
            return batch
