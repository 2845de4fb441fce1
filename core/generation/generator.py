"""The one door to the models: worker threads that keep them off the event loop."""

import asyncio
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from core.allocator import keep_the_heap_small, return_freed_memory
from core.generation.hardware import resolve_device, usable_cores
from core.generation.headlines import write_headlines
from core.generation.options import Decoding, Device
from core.generation.replier import Replier, Request
from core.generation.results import Choice
from core.generation.runtime import open_runtime
from core.generation.writer import Writer
from core.model_folder import Kind, read_model

MOST_WORKERS = 2  # the runtime frees the interpreter lock for about half of the time
CACHED_MODELS = 8
LARGEST_BATCH = 4  # more is hardly faster: it shares one memory, so attention grows with its square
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
        self._queue_lock, self._cache_lock = threading.Lock(), threading.Lock()
        self._waiting: list[_Waiting] = []
        self._models: OrderedDict[tuple[Path, Kind], Replier | Writer] = OrderedDict()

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
        self._workers.submit(self._answer_batch)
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
            writer = self._load(model, "headline")
            assert isinstance(writer, Writer)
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
            writer = self._load(model, "text")
            assert isinstance(writer, Writer)
            return writer.write(start, chars, decoding, allow)

        return await asyncio.wrap_future(self._workers.submit(work))

    def warm_up(self, model: Path, kind: Kind = "chat") -> None:
        """Begin loading a model that will soon be wanted. Its first use reports any fault."""
        self._workers.submit(self._load, model, kind)

    def forget(self, model: Path) -> None:
        """Drop a model from memory."""
        self._workers.submit(self._unload, model)

    def close(self) -> None:
        self._workers.shutdown()
        self._models.clear()

    def _answer_batch(self) -> None:
        batch = [w for w in self._next_batch() if w.future.set_running_or_notify_cancel()]
        if not batch:
            return
        try:
            replier, decoding = self._load(batch[0].model, "chat"), batch[0].decoding
            assert isinstance(replier, Replier)
            rng = np.random.default_rng(decoding.seed)
            choices = replier.reply([waiting.request for waiting in batch], decoding, rng)
        except Exception as error:
            for waiting in batch:
                waiting.future.set_exception(error)
        else:
            for waiting, choice in zip(batch, choices, strict=True):
                waiting.future.set_result(choice)

    def _next_batch(self) -> list[_Waiting]:
        """The oldest request and those like it. A seeded one goes alone, so that it repeats."""
        with self._queue_lock:
            if not self._waiting:
                return []
            oldest = self._waiting[0]
            alike = [
                w for w in self._waiting if (w.model, w.decoding) == (oldest.model, oldest.decoding)
            ]
            batch = alike[: LARGEST_BATCH if oldest.decoding.seed is None else 1]
            self._waiting = [waiting for waiting in self._waiting if waiting not in batch]
            return batch

    def _load(self, folder: Path, kind: Kind) -> Replier | Writer:
        with self._cache_lock:
            if (folder, kind) not in self._models:
                self._models[folder, kind] = load_model(folder, self.device, kind)
                if len(self._models) > CACHED_MODELS:
                    self._models.popitem(last=False)
                return_freed_memory()
            self._models.move_to_end((folder, kind))
            return self._models[folder, kind]

    def _unload(self, folder: Path) -> None:
        with self._cache_lock:
            for key in [key for key in self._models if key[0] == folder]:
                del self._models[key]


def load_model(folder: Path, device: str, kind: Kind | None = None) -> Replier | Writer:
    model = read_model(folder, kind)
    return (Replier if model.info.kind == "chat" else Writer)(model, open_runtime(model, device))
