"""From a model folder to a model at work, and the few of those that are kept in memory."""

import threading
from collections import OrderedDict
from pathlib import Path
from typing import Literal, overload

from core.allocator import return_freed_memory
from core.generation.replier import Replier
from core.generation.runtime import open_runtime
from core.generation.writer import Writer
from core.model_folder import read_model
from core.shapes import Kind

CACHED_MODELS = 8


@overload
def load_model(folder: Path, device: str, kind: Literal["chat"]) -> Replier: ...
@overload
def load_model(folder: Path, device: str, kind: Literal["headline", "text"]) -> Writer: ...
@overload
def load_model(folder: Path, device: str, kind: Kind | None = None) -> Replier | Writer: ...
def load_model(folder: Path, device: str, kind: Kind | None = None) -> Replier | Writer:
    model = read_model(folder, kind)
    return (Replier if model.info.kind == "chat" else Writer)(model, open_runtime(model, device))


class ModelCache:
    """The models last used. They load one at a time, which holds up no user of a loaded one."""

    def __init__(self, device: str) -> None:
        self._device = device
        self._models: OrderedDict[tuple[Path, Kind], Replier | Writer] = OrderedDict()
        self._lock, self._loading = threading.Lock(), threading.Lock()

    @overload
    def get(self, folder: Path, kind: Literal["chat"]) -> Replier: ...
    @overload
    def get(self, folder: Path, kind: Literal["headline", "text"]) -> Writer: ...
    def get(self, folder: Path, kind: Kind) -> Replier | Writer:
        if model := self._loaded(folder, kind):
            return model
        with self._loading:
            model = self._loaded(folder, kind) or load_model(folder, self._device, kind)
            with self._lock:
                self._models[folder, kind] = model
                if len(self._models) > CACHED_MODELS:
                    self._models.popitem(last=False)
        return_freed_memory()
        return model

    def drop(self, folder: Path) -> None:
        with self._loading, self._lock:
            for key in [key for key in self._models if key[0] == folder]:
                del self._models[key]

    def _loaded(self, folder: Path, kind: Kind) -> Replier | Writer | None:
        with self._lock:
            if model := self._models.get((folder, kind)):
                self._models.move_to_end((folder, kind))
            return model
